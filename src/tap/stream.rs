//! One direction of a connection: what every kind of tap does with the bytes that pass.

use std::fmt;
use std::io::{self, ErrorKind, IoSlice};
use std::ops::Deref;
use std::task::Poll;

use super::Pipe;
use super::lookahead::Lookahead;
use crate::frame::{Direction, Framer};

pub(super) struct Stream {
    pipe: Pipe,
    direction: Direction,
    framer: Framer,
    /// How many bytes have really passed.
    position: u64,
    lookahead: Lookahead,
}

impl Stream {
    pub(super) fn new(pipe: Pipe, direction: Direction) -> Self {
        let framer = Framer::new(pipe.inspection_cap);
        let lookahead = Lookahead::new(pipe.pairing.clone());
        Self { pipe, direction, framer, position: 0, lookahead }
    }

    /// Takes the outcome of a read that put `len` bytes into `buffers`.
    pub(super) fn read(&mut self, buffers: &[impl Deref<Target = [u8]>], len: usize) {
        if len > 0 {
            self.pass(buffers, len);
        } else if buffers.iter().any(|buffer| !buffer.is_empty()) {
            self.end();
        }
    }

    /// Runs one attempt to write `buffers`, and takes what it wrote.
    pub(super) fn write<T: Attempt>(
        &mut self,
        buffers: &[IoSlice<'_>],
        attempt: impl FnOnce() -> T,
    ) -> T {
        self.lookahead.offer(buffers, self.position, &mut self.framer);
        let outcome = attempt();
        match outcome.written() {
            Some(len) => {
                self.pass(buffers, len);
                self.lookahead.expect_the_rest(buffers, len);
            }
            None => self.lookahead.withdraw(),
        }
        outcome
    }

    /// An unterminated tail is a frame.
    pub(super) fn end(&mut self) {
        self.lookahead.withdraw();
        self.framer.finish(|frame| self.pipe.take_unexpected(self.direction, frame));
    }

    fn pass(&mut self, buffers: &[impl Deref<Target = [u8]>], mut len: usize) {
        for buffer in buffers {
            let chunk = &buffer[..len.min(buffer.len())];
            self.framer.push(chunk, |frame, line_feed| {
                let end = self.position + line_feed as u64;
                self.pipe
                    .take(self.direction, frame, |found| self.lookahead.settle(frame, end, found));
            });
            self.position += chunk.len() as u64;
            len -= chunk.len();
        }
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        self.end();
    }
}

impl fmt::Debug for Stream {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.pipe.fmt(f)
    }
}

/// What a blocking or a polled write returns.
pub(super) trait Attempt {
    /// How many bytes went out, or `None` if the rest will not be offered again.
    fn written(&self) -> Option<usize>;
}

impl Attempt for io::Result<usize> {
    fn written(&self) -> Option<usize> {
        match self {
            Ok(len) => Some(*len).filter(|&len| len > 0),
            Err(error) => {
                matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted).then_some(0)
            }
        }
    }
}

impl Attempt for Poll<io::Result<usize>> {
    fn written(&self) -> Option<usize> {
        match self {
            Poll::Ready(result) => result.written(),
            Poll::Pending => Some(0),
        }
    }
}
