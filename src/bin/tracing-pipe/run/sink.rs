//! An output that never makes its caller wait. Lines queue for a thread of its own, and those that
//! cannot be queued or written are counted.

use std::io::{self, Write};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::Duration;

const MAX_QUEUED_BYTES: usize = 8 * 1024 * 1024;
/// The thread gathers lines until it has this much or has waited [`LINGER`].
const BATCH_BYTES: usize = 128 * 1024;
const LINGER: Duration = Duration::from_millis(50);

#[derive(Default)]
pub(super) struct Sink {
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    queued: Vec<u8>,
    taken: u64,
    written: u64,
    lost: u64,
    error: Option<io::Error>,
    is_closing: bool,
    has_ended: bool,
}

impl Sink {
    /// `open` runs on the thread, since it too may hang or fail. `note_loss` gives a line that tells
    /// the output's readers how many lines it lacks.
    pub(super) fn start<W: Write>(
        open: impl FnOnce() -> io::Result<W> + Send + 'static,
        note_loss: Option<fn(u64) -> String>,
    ) -> io::Result<Arc<Self>> {
        let sink = Arc::new(Self::default());
        let shared = Arc::clone(&sink);
        thread::Builder::new().spawn(move || {
            let failure = open().map(|out| shared.write_until_closed(out, note_loss)).err();
            let mut state = shared.lock();
            state.error = failure.or(state.error.take());
            state.has_ended = true;
            shared.changed.notify_all();
        })?;
        Ok(sink)
    }

    /// Queues one line, which ends in its line feed.
    pub(super) fn push(&self, line: &[u8]) {
        let mut state = self.lock();
        let before = state.queued.len();
        state.taken += 1;
        if before >= MAX_QUEUED_BYTES || state.has_ended {
            state.lost += 1;
            return;
        }
        state.queued.extend_from_slice(line);
        if before == 0 || (before..state.queued.len()).contains(&(BATCH_BYTES - 1)) {
            drop(state);
            self.changed.notify_all();
        }
    }

    pub(super) fn lost(&self) -> u64 {
        self.lock().lost
    }

    /// Waits at most `patience` for the queue to empty, and says what was not written and why.
    pub(super) fn close(&self, patience: Duration) -> Option<(u64, String)> {
        let mut state = self.lock();
        state.is_closing = true;
        self.changed.notify_all();
        let waited = self.changed.wait_timeout_while(state, patience, |state| !state.has_ended);
        let (state, _) = waited.unwrap_or_else(PoisonError::into_inner);
        let cause = state.error.as_ref().map_or("it was too slow".to_owned(), io::Error::to_string);
        (state.written < state.taken).then(|| (state.taken - state.written, cause))
    }

    fn write_until_closed(&self, mut out: impl Write, note_loss: Option<fn(u64) -> String>) {
        let (mut batch, mut noted) = (Vec::new(), 0);
        while self.next_batch(&mut batch) {
            // Whole lines in one write, so that wrappers can append to one file.
            let mut rest = batch.as_slice();
            let error = write_counting(&mut out, &mut rest).err();
            let lines = |bytes| memchr::memchr_iter(b'\n', bytes).count() as u64;
            let (all, unwritten) = (lines(&batch), lines(rest));
            let lost = {
                let mut state = self.lock();
                state.written += all - unwritten;
                state.lost += unwritten;
                state.error = error.or(state.error.take());
                state.lost
            };
            if let Some(note) = note_loss.filter(|_| lost > noted)
                && out.write_all(note(lost - noted).as_bytes()).is_ok()
            {
                noted = lost;
            }
        }
    }

    fn next_batch(&self, batch: &mut Vec<u8>) -> bool {
        let is_short_of =
            |len| move |state: &mut State| state.queued.len() < len && !state.is_closing;
        let state = self.changed.wait_while(self.lock(), is_short_of(1));
        let state = state.unwrap_or_else(PoisonError::into_inner);
        let waited = self.changed.wait_timeout_while(state, LINGER, is_short_of(BATCH_BYTES));
        batch.clear();
        std::mem::swap(batch, &mut waited.unwrap_or_else(PoisonError::into_inner).0.queued);
        !batch.is_empty()
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// `write_all` that leaves in `rest` what was not written.
fn write_counting(out: &mut impl Write, rest: &mut &[u8]) -> io::Result<()> {
    while !rest.is_empty() {
        match out.write(rest)? {
            0 => return Err(io::ErrorKind::WriteZero.into()),
            len => *rest = &rest[len..],
        }
    }
    Ok(())
}

/// For `fmt`, which writes each event as one whole line.
impl Write for &Sink {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        self.push(line);
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
