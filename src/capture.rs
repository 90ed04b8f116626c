//! Explains saved traffic.

use std::collections::VecDeque;
use std::fmt;
use std::io::{self, BufRead, ErrorKind};

use crate::frame::{Direction, Explainer, Frame, FrameRecord, Framer, Links, Pairing};
use crate::{Pipe, PipeLayer};

/// How many requests past the last answered one are searched for a response's request.
const MAX_LEAD: u64 = 32_768;
/// How many records may wait behind a response whose request has not been read yet.
const MAX_WAITING: usize = 8192;
/// How much is read at a time, which bounds how far either limit is overshot.
const STEP: usize = 8 * 1024;

/// Gives a record for every frame in the saved streams of one connection, with no subscriber.
///
/// Each direction's records come in its stream's order. Two streams share no order, so the nth
/// response with an id answers the nth request with it. Memory stays flat: a response is left
/// unpaired if its request is more than 32,768 requests past the last answered one.
///
/// ```
/// use tracing_pipe::{Capture, Direction};
///
/// let responses = &br#"{"result":{"content":"..."},"id":1}"#[..];
/// let requests = &br#"{"method":"fs/read_text_file","id":1}"#[..];
/// for record in Capture::new(responses, requests) {
///     let record = record?;
///     if record.direction == Direction::Inbound {
///         assert_eq!(record.request_method.as_deref(), Some("fs/read_text_file"));
///         assert_eq!(record.largest_path.as_deref(), Some("result.content"));
///     }
/// }
/// # Ok::<(), std::io::Error>(())
/// ```
pub struct Capture<'a> {
    sides: [Side<'a>; 2],
    explainer: Explainer,
    pairing: Pairing,
    last_released: Direction,
}

struct Side<'a> {
    /// `None` once it has ended.
    input: Option<Box<dyn BufRead + 'a>>,
    framer: Framer,
    /// Records in order, each with the response in it that is still to be paired, if any.
    waiting: VecDeque<(FrameRecord, Links)>,
}

impl<'a> Capture<'a> {
    /// Reads these streams. Give [`io::empty`] for a direction that was not saved.
    pub fn new(inbound: impl BufRead + 'a, outbound: impl BufRead + 'a) -> Self {
        let inputs: [Box<dyn BufRead + 'a>; 2] = [Box::new(inbound), Box::new(outbound)];
        Self {
            sides: inputs.map(|input| Side {
                input: Some(input),
                framer: Framer::new(Pipe::DEFAULT_INSPECTION_CAP),
                waiting: VecDeque::new(),
            }),
            explainer: Explainer::new(Default::default()),
            pairing: Pairing::new(2 * MAX_LEAD as usize),
            last_released: Direction::Outbound,
        }
    }

    fn side(&self, direction: Direction) -> &Side<'a> {
        &self.sides[direction as usize]
    }

    /// Whether this direction's next record has its request, needs none, or will never find it.
    fn is_ready(&self, direction: Direction) -> bool {
        let other = direction.opposite();
        self.side(direction).waiting.front().is_some_and(|(_, links)| {
            !self.pairing.lacks_request(direction, links)
                || self.side(other).input.is_none()
                || self.pairing.lead(other) >= MAX_LEAD
        })
    }

    fn release(&mut self) -> Option<FrameRecord> {
        // If each side waits for the other in vain, one has no request: the one that stood longer.
        let is_stuck = self.sides.iter().all(|side| side.waiting.len() >= MAX_WAITING);
        let direction = (Direction::BOTH.into_iter().find(|&side| self.is_ready(side)))
            .or(is_stuck.then_some(self.last_released.opposite()))?;
        self.last_released = direction;
        let (mut record, links) = self.sides[direction as usize].waiting.pop_front()?;
        self.pairing.pair(direction, links, Some(&mut record));
        Some(record)
    }

    /// The side that the other waits for or, failing that, the one that is less far ahead.
    fn next_to_read(&self) -> Option<Direction> {
        let open = Direction::BOTH.into_iter().filter(|&side| self.side(side).input.is_some());
        open.min_by_key(|&side| (self.side(side).waiting.len(), self.pairing.lead(side)))
    }

    fn read(&mut self, direction: Direction) -> io::Result<()> {
        let other = self.side(direction.opposite());
        let can_be_answered = other.input.is_some() || !other.waiting.is_empty();
        let Side { input, framer, waiting } = &mut self.sides[direction as usize];
        let mut take = |frame: Frame<'_>| {
            let (mut record, mut links) =
                self.explainer.explain(direction, frame, PipeLayer::DEFAULT_THRESHOLD);
            let later = if links.is_response() { links.take_exchange() } else { Links::default() };
            if !can_be_answered {
                links.take_exchange();
            }
            self.pairing.pair(direction, links, Some(&mut record));
            waiting.push_back((record, later));
        };
        // An error ends this side, so that iteration ends too.
        let Some(mut reader) = input.take() else { return Ok(()) };
        match reader.fill_buf() {
            Ok([]) => {
                framer.finish(take);
                return Ok(());
            }
            Ok(buffer) => {
                let len = buffer.len().min(STEP);
                framer.push(&buffer[..len], |frame, _| take(frame));
                reader.consume(len);
            }
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
        *input = Some(reader);
        Ok(())
    }
}

impl Iterator for Capture<'_> {
    type Item = io::Result<FrameRecord>;

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            if let Some(record) = self.release() {
                return Some(Ok(record));
            }
            if let Err(error) = self.read(self.next_to_read()?) {
                return Some(Err(error));
            }
        }
    }
}

impl fmt::Debug for Capture<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Capture").finish_non_exhaustive()
    }
}
