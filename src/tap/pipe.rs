//! One connection.

use std::fmt;
use std::sync::{Arc, Mutex};

use tracing::subscriber::NoSubscriber;
use tracing::{Dispatch, Span};

use super::stream::Stream;
use super::{TapReader, TapWriter};
use crate::frame::{Direction, Frame, Links, Pairing, links};
use crate::layer::measure;
use crate::sync::lock;

/// How many open requests a direction, and how many tool names, a connection remembers.
pub(super) const PAIRING_CAPACITY: usize = 8192;

/// Taps the two streams of one connection, and pairs its responses with its requests.
///
/// Its records are logged inside the span in which it was made, which it and its taps keep open.
/// It reports to the subscriber under which it was made, from any thread; if there was none, it
/// reports to whichever is current. Clones are the same connection.
///
/// ```
/// use std::io::{Read, Write};
/// use std::process::{Command, Stdio};
///
/// let mut child = Command::new("cat").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
/// let pipe = tracing::warn_span!("agent", name = "cat").in_scope(tracing_pipe::Pipe::new);
/// let mut stdin = pipe.writer(child.stdin.take().unwrap());
/// let mut stdout = pipe.reader(child.stdout.take().unwrap());
///
/// stdin.write_all(b"{\"method\":\"ping\"}\n")?;
/// drop(stdin);
/// stdout.read_to_end(&mut Vec::new())?;
/// child.wait()?;
/// # Ok::<(), std::io::Error>(())
/// ```
#[derive(Clone)]
pub struct Pipe {
    span: Span,
    dispatch: Option<Dispatch>,
    pub(super) pairing: Option<Arc<Mutex<Pairing>>>,
    pub(super) inspection_cap: usize,
}

impl Pipe {
    /// How much of one frame a tap keeps for inspection: 64 MiB.
    pub const DEFAULT_INSPECTION_CAP: usize = 64 * 1024 * 1024;

    /// A connection with pairing on and the default inspection cap.
    pub fn new() -> Self {
        Self {
            span: Span::current(),
            dispatch: Some(Dispatch::default()).filter(|dispatch| !dispatch.is::<NoSubscriber>()),
            pairing: Some(Arc::new(Mutex::new(Pairing::new(PAIRING_CAPACITY)))),
            inspection_cap: Self::DEFAULT_INSPECTION_CAP,
        }
    }

    /// Turns pairing off, so that only the frames that get a record are read.
    ///
    /// Records then have no `requestMethod`, and no `toolName` from an earlier frame.
    #[must_use]
    pub fn without_pairing(self) -> Self {
        Self { pairing: None, ..self }
    }

    /// Sets how much of one frame each tap keeps. The default is [`Self::DEFAULT_INSPECTION_CAP`].
    ///
    /// A larger frame still passes whole and is counted exactly. Its record describes the part that
    /// was kept, and has the defect `over_cap`.
    #[must_use]
    pub fn with_inspection_cap(self, bytes: usize) -> Self {
        Self { inspection_cap: bytes, ..self }
    }

    /// Taps what is read from the peer, such as a child's stdout.
    pub fn reader<R>(&self, inner: R) -> TapReader<R> {
        TapReader::new(inner, Stream::new(self.clone(), Direction::Inbound))
    }

    /// Taps what is written to the peer, such as a child's stdin.
    pub fn writer<W>(&self, inner: W) -> TapWriter<W> {
        TapWriter::new(inner, Stream::new(self.clone(), Direction::Outbound))
    }

    /// Measures one whole frame of this connection, for hosts that have a line hook.
    ///
    /// A line ending is ignored. Pass a request before writing it, or its reply may come first.
    pub fn observe(&self, direction: Direction, line: impl AsRef<[u8]>) {
        if let Some(frame) = Frame::of_line(line.as_ref()) {
            self.take_unexpected(direction, frame);
        }
    }

    /// Takes a frame that no lookahead has seen.
    pub(super) fn take_unexpected(&self, direction: Direction, frame: Frame<'_>) {
        self.take(direction, frame, |found| found.unwrap_or_else(|| links(frame)));
    }

    /// Measures and pairs a frame. `links` gets those found by explaining it, if it was explained,
    /// and gives those still to be paired.
    #[inline]
    pub(super) fn take(
        &self,
        direction: Direction,
        frame: Frame<'_>,
        links: impl FnOnce(Option<Links>) -> Links,
    ) {
        measure(self.dispatch.as_ref(), Some(&self.span), direction, frame, |explained| {
            let Some(pairing) = &self.pairing else { return };
            let (found, record) = explained.unzip();
            let links = links(found);
            if !links.is_empty() {
                lock(pairing).pair(direction, links, record);
            }
        });
    }
}

impl Default for Pipe {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for Pipe {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Pipe")
            .field("pairing", &self.pairing.is_some())
            .field("inspection_cap", &self.inspection_cap)
            .finish_non_exhaustive()
    }
}
