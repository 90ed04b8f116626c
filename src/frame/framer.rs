//! Cuts a byte stream into frames, the same way however it is chunked.

use memchr::memchr_iter;

use crate::json::without_bom;

/// A buffer that grew past this is freed when its frame ends.
const KEPT_CAPACITY: usize = 64 * 1024;
/// Doubling through these sizes leaves copies that allocators keep. Unused room is not resident.
const LEAP_FROM: usize = 4 * 1024 * 1024;
const LEAP_TO: usize = 64 * 1024 * 1024;
/// Enough to tell a byte order mark from text, whatever the cap.
const MIN_HELD: usize = 3;

/// One line that is not blank.
#[derive(Clone, Copy)]
pub(crate) struct Frame<'a> {
    /// The frame, or its start if it is over the inspection cap.
    pub(crate) seen: &'a [u8],
    /// The exact size, without the line ending.
    pub(crate) bytes: u64,
}

impl<'a> Frame<'a> {
    /// The frame in a whole line, with or without its ending.
    #[inline]
    pub(crate) fn of_line(line: &'a [u8]) -> Option<Self> {
        let line = line.strip_suffix(b"\n").unwrap_or(line);
        let seen = line.strip_suffix(b"\r").unwrap_or(line);
        (!is_blank(without_bom(seen))).then_some(Self { seen, bytes: seen.len() as u64 })
    }

    pub(crate) fn unseen(self) -> u64 {
        self.bytes - self.seen.len() as u64
    }

    fn capped(self, cap: usize) -> Self {
        Self { seen: &self.seen[..self.seen.len().min(cap)], ..self }
    }
}

fn is_blank(bytes: &[u8]) -> bool {
    bytes.iter().all(u8::is_ascii_whitespace)
}

/// What is known of the unfinished line, besides the bytes held.
#[derive(Clone, Copy, Default)]
struct Line {
    len: u64,
    ends_in_cr: bool,
    has_text_past_held: bool,
}

pub(crate) struct Framer {
    cap: usize,
    held: Vec<u8>,
    line: Line,
}

impl Framer {
    /// Holds at most `cap` bytes of a frame. The rest is only counted.
    pub(crate) fn new(cap: usize) -> Self {
        Self { cap, held: Vec::new(), line: Line::default() }
    }

    /// A framer with the same cap, at the start of a line.
    pub(crate) fn empty_twin(&self) -> Self {
        Self::new(self.cap)
    }

    /// Calls `on_frame` with each frame that ends in `chunk`, and the index of its line feed.
    #[inline]
    pub(crate) fn push(&mut self, chunk: &[u8], mut on_frame: impl FnMut(Frame<'_>, usize)) {
        let mut start = 0;
        for end in memchr_iter(b'\n', chunk) {
            let piece = &chunk[start..end];
            start = end + 1;
            let frame = if self.line.len == 0 {
                Frame::of_line(piece).map(|frame| frame.capped(self.cap))
            } else {
                self.hold(piece);
                self.held_frame(true)
            };
            if let Some(frame) = frame {
                on_frame(frame, end);
            }
            self.clear();
        }
        self.hold(&chunk[start..]);
    }

    /// Ends the stream. An unterminated tail is a frame.
    pub(crate) fn finish(&mut self, on_frame: impl FnOnce(Frame<'_>)) {
        if let Some(frame) = self.held_frame(false) {
            on_frame(frame);
        }
        self.clear();
    }

    /// Shows the frame that `pieces` and then a line feed would give, and changes nothing.
    #[inline(always)]
    pub(crate) fn preview<'p, T>(
        &mut self,
        mut pieces: impl ExactSizeIterator<Item = &'p [u8]>,
        look: impl FnOnce(Frame<'_>) -> T,
    ) -> Option<T> {
        if self.line.len == 0 && pieces.len() == 1 {
            return Frame::of_line(pieces.next()?).map(|frame| look(frame.capped(self.cap)));
        }
        let (line, held) = (self.line, self.held.len());
        pieces.for_each(|piece| self.hold(piece));
        let seen = self.held_frame(true).map(look);
        self.line = line;
        self.held.truncate(held);
        seen
    }

    #[inline]
    fn hold(&mut self, piece: &[u8]) {
        let Some(&last) = piece.last() else { return };
        let limit = self.cap.max(MIN_HELD);
        let (kept, dropped) = piece.split_at(piece.len().min(limit - self.held.len()));
        let needed = self.held.len() + kept.len();
        if needed > self.held.capacity() {
            // Doubles as `Vec` would, but not past the cap.
            let leap = if needed > LEAP_FROM { LEAP_TO } else { 0 };
            let capacity = needed.max(2 * self.held.capacity()).max(leap).min(limit);
            self.held.reserve_exact(capacity - self.held.len());
        }
        self.held.extend_from_slice(kept);
        self.line = Line {
            len: self.line.len + piece.len() as u64,
            ends_in_cr: last == b'\r',
            has_text_past_held: self.line.has_text_past_held || !is_blank(dropped),
        };
    }

    fn held_frame(&self, terminated: bool) -> Option<Frame<'_>> {
        let bytes = self.line.len - u64::from(terminated && self.line.ends_in_cr);
        let seen = &self.held[..bytes.min(self.held.len() as u64) as usize];
        let has_text = self.line.has_text_past_held || !is_blank(without_bom(seen));
        has_text.then(|| Frame { seen, bytes }.capped(self.cap))
    }

    #[inline]
    fn clear(&mut self) {
        self.line = Line::default();
        self.held.clear();
        if self.held.capacity() > KEPT_CAPACITY {
            self.held = Vec::new();
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::seeded;

    fn frames(stream: &[u8], chunk: usize, cap: usize) -> Vec<(Vec<u8>, u64)> {
        let mut framer = Framer::new(cap);
        let mut frames = Vec::new();
        for chunk in stream.chunks(chunk) {
            framer.preview([b"not sent".as_slice()].into_iter(), |_| ());
            framer.push(chunk, |frame, _| frames.push((frame.seen.to_vec(), frame.bytes)));
        }
        framer.finish(|frame| frames.push((frame.seen.to_vec(), frame.bytes)));
        frames
    }

    #[test]
    fn sizes_leave_out_one_line_ending_and_blank_lines_are_no_frames() {
        let stream = "\u{FEFF}\r\nab\r\n \t\n\nabc\r\r\n\u{FEFF}a\n      x\ntail\r";
        let sizes: Vec<u64> = frames(stream.as_bytes(), 99, 4).iter().map(|f| f.1).collect();
        assert_eq!(sizes, [2, 4, 4, 7, 5]);
    }

    #[test]
    fn holds_no_more_than_the_cap_and_frees_it() {
        let mut framer = Framer::new(100_000);
        for _ in 0..100 {
            framer.push(&[b'x'; 7000], |_, _| unreachable!());
        }
        assert_eq!(framer.held.capacity(), 100_000);
        let mut ended = None;
        framer.push(b"\n", |frame, _| ended = Some((frame.seen.len(), frame.bytes)));
        assert_eq!((ended, framer.held.capacity()), (Some((100_000, 700_000)), 0));
    }

    proptest! {
        #![proptest_config(seeded(2000))]

        #[test]
        fn chunking_changes_nothing(
            stream in "[ab \r\n\u{FEFF}]{0,60}", chunk in 1..9_usize, cap in 0..12_usize,
        ) {
            let stream = stream.as_bytes();
            prop_assert_eq!(frames(stream, chunk, cap), frames(stream, usize::MAX, cap));
        }
    }
}
