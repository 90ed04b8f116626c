//! Notes requests before they are written.
//!
//! A reply can be read on another thread before the write of its request returns, and a tap may not
//! make that reader wait. So requests are noted when they are offered, and taken back if other
//! bytes go out in their place. Counting is not involved: it follows the bytes really written.

use std::collections::VecDeque;
use std::io::IoSlice;
use std::sync::{Arc, Mutex};

use memchr::memchr_iter;

use super::pipe::PAIRING_CAPACITY;
use crate::frame::{Direction, Frame, Framer, Links, Pairing, Ticket, links};
use crate::sync::lock;

/// Looking further would push out requests that are still to be answered.
const MAX_FRAMES: usize = PAIRING_CAPACITY / 2;

pub(super) struct Lookahead {
    pairing: Option<Arc<Mutex<Pairing>>>,
    offers: u64,
    /// The stream position up to which offered bytes have been searched. What a short write leaves
    /// is offered again, and searching it each time would be quadratic.
    searched_to: u64,
    line_start: u64,
    frames: VecDeque<Offered>,
    /// The length and the ends of what the last attempt left unwritten.
    left: Option<(usize, Ends)>,
}

type Ends = [[u8; 64]; 2];

struct Offered {
    /// The stream position of its line feed.
    end: u64,
    bytes: u64,
    offer: u64,
    links: Links,
    ticket: Option<Ticket>,
}

impl Lookahead {
    pub(super) fn new(pairing: Option<Arc<Mutex<Pairing>>>) -> Self {
        Self {
            pairing,
            offers: 0,
            searched_to: 0,
            line_start: 0,
            frames: VecDeque::new(),
            left: None,
        }
    }

    /// Looks at `buffers`, which are about to be written at `position`, where `framer` stands.
    #[inline]
    pub(super) fn offer(&mut self, buffers: &[IoSlice<'_>], position: u64, framer: &mut Framer) {
        // The caller may have given up on the last write, as at a timeout.
        if self.left.take().is_some_and(|(len, expected)| ends(buffers, 0, len) != expected) {
            self.withdraw();
        }
        let Some(pairing) = &self.pairing else { return };
        self.offers += 1;
        // The buffer in which the open line starts, and that buffer's stream position.
        let (mut first, mut first_position) = (0, position);
        let mut base = position;
        for (index, buffer) in buffers.iter().enumerate() {
            let skipped = offset(self.searched_to, base, buffer);
            for line_feed in memchr_iter(b'\n', &buffer[skipped..]) {
                if self.frames.len() >= MAX_FRAMES {
                    return;
                }
                let end = base + (skipped + line_feed) as u64;
                let mut at = first_position;
                let pieces = buffers[first..=index].iter().map(|buffer| {
                    let range = offset(self.line_start, at, buffer)..offset(end, at, buffer);
                    at += buffer.len() as u64;
                    &buffer[range]
                });
                let look = |frame: Frame<'_>| (frame.bytes, links(frame));
                let seen = if self.line_start <= position {
                    framer.preview(pieces, look)
                } else {
                    framer.empty_twin().preview(pieces, look)
                };
                if let Some((bytes, links)) = seen {
                    let request = links.is_request().then(|| links.clone().take_exchange());
                    let ticket = request
                        .and_then(|request| lock(pairing).pair(Direction::Outbound, request, None));
                    self.frames.push_back(Offered {
                        end,
                        bytes,
                        offer: self.offers,
                        links,
                        ticket,
                    });
                }
                (first, first_position) = (index, base);
                (self.line_start, self.searched_to) = (end + 1, end + 1);
            }
            base += buffer.len() as u64;
            self.searched_to = self.searched_to.max(base);
        }
    }

    /// Notes that only the first `written` bytes of the `buffers` just offered went out.
    #[inline]
    pub(super) fn expect_the_rest(&mut self, buffers: &[IoSlice<'_>], written: usize) {
        let len = buffers.iter().map(|buffer| buffer.len()).sum::<usize>().saturating_sub(written);
        if len > 0 {
            self.left = Some((len, ends(buffers, written, len)));
        }
    }

    /// Gives the links still to be paired for a frame that really passed and ended at `end`.
    /// `found` are its links, if they have been read already.
    #[inline(always)]
    pub(super) fn settle(&mut self, frame: Frame<'_>, end: u64, found: Option<Links>) -> Links {
        let read = || found.unwrap_or_else(|| links(frame));
        while self.frames.front().is_some_and(|offered| offered.end < end) {
            self.retract_first();
        }
        let Some(offered) = self.frames.front_mut().filter(|offered| offered.end == end) else {
            return read();
        };
        // An earlier offer is known only by its ends, and the caller may have changed the rest.
        let is_certain = offered.offer == self.offers && offered.bytes == frame.bytes;
        let expected = std::mem::take(&mut offered.links);
        let actual = (!is_certain).then(read);
        let as_expected = actual.as_ref().is_none_or(|links| links.has_same_exchange(&expected));
        let mut links = actual.unwrap_or(expected);
        if as_expected && offered.ticket.take().is_some() {
            links.take_exchange();
        }
        self.retract_first();
        links
    }

    /// Takes back all that was offered and not written.
    pub(super) fn withdraw(&mut self) {
        while !self.frames.is_empty() {
            self.retract_first();
        }
        (self.searched_to, self.line_start) = (0, 0);
    }

    #[inline]
    fn retract_first(&mut self) {
        let ticket = self.frames.pop_front().and_then(|offered| offered.ticket);
        if let (Some(ticket), Some(pairing)) = (ticket, &self.pairing) {
            lock(pairing).retract(Direction::Outbound, ticket);
        }
    }
}

/// Where a stream position falls in a buffer that starts at `base`, held to the buffer's bounds.
fn offset(position: u64, base: u64, buffer: &[u8]) -> usize {
    position.saturating_sub(base).min(buffer.len() as u64) as usize
}

/// The first and the last bytes of the `len` that start at `start`.
fn ends(buffers: &[IoSlice<'_>], start: usize, len: usize) -> Ends {
    let mut ends: Ends = [[0; _]; _];
    let taken = len.min(ends[0].len());
    for (end, from) in ends.iter_mut().zip([start, start + len - taken]) {
        let bytes = buffers.iter().flat_map(|buffer| buffer.iter()).skip(from).take(taken);
        end.iter_mut().zip(bytes).for_each(|(slot, byte)| *slot = *byte);
    }
    ends
}
