//! Reading and writing descriptors that may be non-blocking. Inherited ones are shared with other
//! processes, so their flags are left alone.

use std::io::{self, Read, Write};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd};

use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::unistd;

/// Waits until one of the descriptors has one of its events, an error or a hang-up, and says which.
fn wait<const N: usize>(watched: [(BorrowedFd<'_>, PollFlags); N]) -> io::Result<[bool; N]> {
    let mut fds = watched.map(|(fd, events)| PollFd::new(fd, events));
    match poll(&mut fds, PollTimeout::NONE) {
        Ok(_) | Err(Errno::EINTR) => Ok(fds.map(|fd| fd.any().unwrap_or(true))),
        Err(error) => Err(error.into()),
    }
}

/// Lets a pipe hold `len` bytes, where the system can. Nothing depends on it.
#[cfg_attr(not(target_os = "linux"), expect(unused_variables))]
pub(super) fn widen(pipe: impl AsFd, len: usize) {
    #[cfg(target_os = "linux")]
    {
        _ = nix::fcntl::fcntl(pipe, nix::fcntl::FcntlArg::F_SETPIPE_SZ(len as i32));
    }
}

/// Writes as if the descriptor were blocking, until `stop` becomes readable.
pub(super) struct Destination<'a, F> {
    pub(super) fd: F,
    pub(super) stop: Option<BorrowedFd<'a>>,
}

impl<F: AsFd> Write for Destination<'_, F> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let room = (self.fd.as_fd(), PollFlags::POLLOUT);
        loop {
            match (unistd::write(&self.fd, bytes), self.stop) {
                (Err(Errno::EAGAIN), None) => _ = wait([room])?,
                (Err(Errno::EAGAIN), Some(stop)) => {
                    if let [_, true] = wait([room, (stop, PollFlags::POLLIN)])? {
                        return Err(Errno::EPIPE.into());
                    }
                }
                (result, _) => return Ok(result?),
            }
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Reads as if the descriptor were blocking. It ends early when nobody is left to read from
/// `destination`, or when `stop` becomes readable.
pub(super) struct Source<'a> {
    pub(super) fd: BorrowedFd<'a>,
    pub(super) destination: BorrowedFd<'a>,
    pub(super) stop: BorrowedFd<'a>,
    pub(super) at_stop: AtStop,
}

pub(super) enum AtStop {
    /// Reads what the pipe holds at that moment. A grandchild could keep it open, or full, forever.
    Drain,
    /// Reads this many bytes more.
    Read(usize),
}

impl Read for Source<'_> {
    fn read(&mut self, mut buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let [is_ready, is_unwanted, is_stopped] = wait([
                (self.fd, PollFlags::POLLIN),
                (self.destination, PollFlags::empty()),
                (self.stop, PollFlags::POLLIN),
            ])?;
            if is_stopped {
                let left = match self.at_stop {
                    AtStop::Drain => unread(self.fd)?,
                    AtStop::Read(left) => left,
                };
                let len = left.min(buffer.len());
                buffer = &mut buffer[..len];
                let len = if len == 0 { 0 } else { unistd::read(self.fd, buffer)? };
                self.at_stop = AtStop::Read(left - len);
                return Ok(len);
            }
            if is_unwanted {
                return Ok(0);
            }
            match is_ready.then(|| unistd::read(self.fd, buffer)) {
                None | Some(Err(Errno::EAGAIN)) => {}
                Some(result) => return Ok(result?),
            }
        }
    }
}

#[expect(unsafe_code, reason = "the ioctl has no safe interface")]
fn unread(pipe: BorrowedFd<'_>) -> io::Result<usize> {
    let mut len: nix::libc::c_int = 0;
    // SAFETY: FIONREAD writes one `c_int` through the pointer.
    Errno::result(unsafe { nix::libc::ioctl(pipe.as_raw_fd(), nix::libc::FIONREAD, &mut len) })?;
    Ok(len as usize)
}
