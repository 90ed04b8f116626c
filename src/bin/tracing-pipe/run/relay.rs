//! Two threads that carry bytes between the client and the child, through taps.

use std::fs::File;
use std::io::{self, BufReader, PipeReader, PipeWriter, Read, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use nix::fcntl::{FcntlArg, OFlag, fcntl};
use nix::unistd::{dup2_stdin, dup2_stdout};
use tracing_pipe::Pipe;

use super::descriptor::{AtStop, Destination, Source, widen};

const BUFFER_LEN: usize = 256 * 1024;
/// Once we have been told to stop, how long the client may go without taking any of the last output.
const GRACE: Duration = Duration::from_secs(1);

/// How many writes the client has taken, by which a slow one is told from one that has stopped.
static WRITES_TO_CLIENT: AtomicU64 = AtomicU64::new(0);

pub(super) struct Relay {
    /// Closing it tells both threads that the child has ended.
    child_lives: PipeWriter,
    /// Each disconnects when its thread ends.
    inbound: Receiver<()>,
    outbound: Receiver<()>,
}

impl Relay {
    pub(super) fn start(pipe: &Pipe, stdin: OwnedFd, stdout: OwnedFd) -> io::Result<Self> {
        // Ours alone. A grandchild that holds it open must not keep a write waiting.
        fcntl(&stdin, FcntlArg::F_SETFL(OFlag::O_NONBLOCK))?;
        // Fewer switches between processes.
        widen(&stdin, BUFFER_LEN);
        widen(&stdout, BUFFER_LEN);
        let (stop, child_lives) = io::pipe()?;
        let spawn = |child: OwnedFd, carry: fn(&Pipe, OwnedFd, &PipeReader) -> io::Result<()>| {
            let (pipe, stop, (running, ended)) = (pipe.clone(), stop.try_clone()?, mpsc::channel());
            thread::Builder::new().spawn(move || {
                let _running = running;
                carry(&pipe, child, &stop)
            })?;
            io::Result::Ok(ended)
        };
        Ok(Self {
            child_lives,
            inbound: spawn(stdout, inbound)?,
            outbound: spawn(stdin, outbound)?,
        })
    }

    /// Once the child has ended, waits until all that it wrote has been taken.
    pub(super) fn finish(self, mut is_told_to_stop: impl FnMut() -> bool) {
        drop(self.child_lives);
        let is_stuck_for = |time| self.inbound.recv_timeout(time) == Err(RecvTimeoutError::Timeout);
        if is_stuck_for(Duration::from_millis(10)) {
            // With room for all that we hold, a client that waits before it reads is not deadlocked.
            widen(io::stdout(), 4 * BUFFER_LEN);
        }
        let mut writes = WRITES_TO_CLIENT.load(Relaxed);
        while is_stuck_for(GRACE) {
            let before = std::mem::replace(&mut writes, WRITES_TO_CLIENT.load(Relaxed));
            if writes == before && is_told_to_stop() {
                tracing::warn!(
                    "stopping, though the client has not read all of the child's output"
                );
                break;
            }
        }
        _ = self.outbound.recv_timeout(GRACE);
    }
}

fn inbound(pipe: &Pipe, child: OwnedFd, stop: &PipeReader) -> io::Result<()> {
    let (client, stop) = (io::stdout(), stop.as_fd());
    let source =
        Source { fd: child.as_fd(), destination: client.as_fd(), stop, at_stop: AtStop::Drain };
    copy(pipe.reader(source), ToClient(Destination { fd: &client, stop: None }), "stdout");
    // The client sees the end now, though the child may live on.
    Ok(dup2_stdout(File::create("/dev/null")?)?)
}

fn outbound(pipe: &Pipe, child: OwnedFd, stop: &PipeReader) -> io::Result<()> {
    let (client, stop) = (io::stdin(), stop.as_fd());
    let source =
        Source { fd: client.as_fd(), destination: child.as_fd(), stop, at_stop: AtStop::Read(0) };
    copy(source, pipe.writer(Destination { fd: &child, stop: Some(stop) }), "stdin");
    // The client's next write fails, as it would have without us.
    Ok(dup2_stdin(File::open("/dev/null")?)?)
}

/// Keeps [`WRITES_TO_CLIENT`].
struct ToClient<W>(W);

impl<W: Write> Write for ToClient<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        // A blocking write shows no progress until all of it is taken, so none is long.
        let written = self.0.write(&bytes[..bytes.len().min(64 * 1024)]);
        WRITES_TO_CLIENT.fetch_add(1, Relaxed);
        written
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

/// An error ends the direction as a closed pipe would, which is how both sides learn of it.
fn copy(from: impl Read, mut to: impl Write, stream: &str) {
    if let Err(error) = io::copy(&mut BufReader::with_capacity(BUFFER_LEN, from), &mut to)
        && error.kind() != io::ErrorKind::BrokenPipe
    {
        tracing::warn!("{stream} failed: {error}");
    }
}
