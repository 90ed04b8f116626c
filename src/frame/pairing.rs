//! One connection's memory of open requests and of tool calls' names.

use std::collections::VecDeque;
use std::hash::{BuildHasher, Hash};
use std::sync::LazyLock;

use foldhash::{fast, quality};
use hashlink::LinkedHashMap;
use hashlink::linked_hash_map::Entry;

use super::{Direction, FrameRecord};

/// A hash stands in for an id, so no id is kept and a long one costs no more than a short one.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Key(u64);

impl Key {
    pub(super) fn of(id: impl Hash) -> Self {
        static HASHER: LazyLock<quality::RandomState> = LazyLock::new(Default::default);
        Self(HASHER.hash_one(id))
    }
}

/// What ties a frame to other frames.
#[derive(Clone, Default, PartialEq)]
pub(crate) struct Links {
    pub(super) exchange: Option<Exchange>,
    pub(super) tool_call: Option<ToolCall>,
}

#[derive(Clone, PartialEq)]
pub(super) enum Exchange {
    Request(Key, Request),
    Response(Key),
}

#[derive(Clone, PartialEq)]
pub(super) struct Request {
    pub(super) method: String,
    pub(super) tool_name: Option<String>,
}

#[derive(Clone, PartialEq)]
pub(super) struct ToolCall {
    pub(super) key: Key,
    pub(super) name: Option<String>,
}

impl Links {
    pub(crate) fn is_empty(&self) -> bool {
        self.exchange.is_none() && self.tool_call.is_none()
    }

    pub(crate) fn is_request(&self) -> bool {
        matches!(self.exchange, Some(Exchange::Request(..)))
    }

    pub(crate) fn is_response(&self) -> bool {
        matches!(self.exchange, Some(Exchange::Response(_)))
    }

    /// Splits off the request or response, leaving the tool call.
    pub(crate) fn take_exchange(&mut self) -> Self {
        Self { exchange: self.exchange.take(), tool_call: None }
    }

    pub(crate) fn has_same_exchange(&self, other: &Self) -> bool {
        self.exchange == other.exchange
    }
}

/// Names one noted request.
#[derive(Clone, Copy)]
pub(crate) struct Ticket {
    id: Key,
    serial: u64,
}

/// The unanswered requests of one direction. Those that share an id are answered in order.
#[derive(Default)]
struct OpenRequests {
    by_id: LinkedHashMap<Key, VecDeque<(u64, Request)>, fast::RandomState>,
    len: usize,
    noted: u64,
    newest_answered: u64,
}

impl OpenRequests {
    fn note(&mut self, id: Key, request: Request, capacity: usize) -> Ticket {
        if self.len >= capacity
            && let Some((&oldest, _)) = self.by_id.front()
        {
            self.remove(oldest, VecDeque::pop_front);
        }
        self.len += 1;
        self.noted += 1;
        let same_id = self.by_id.entry(id).or_insert_with(|| VecDeque::with_capacity(1));
        same_id.push_back((self.noted, request));
        Ticket { id, serial: self.noted }
    }

    fn answer(&mut self, id: Key) -> Option<Request> {
        let (serial, request) = self.remove(id, VecDeque::pop_front)?;
        self.newest_answered = self.newest_answered.max(serial);
        Some(request)
    }

    fn remove(
        &mut self,
        id: Key,
        pick: impl FnOnce(&mut VecDeque<(u64, Request)>) -> Option<(u64, Request)>,
    ) -> Option<(u64, Request)> {
        let Entry::Occupied(mut same_id) = self.by_id.entry(id) else { return None };
        let removed = pick(same_id.get_mut())?;
        if same_id.get().is_empty() {
            same_id.remove();
        }
        self.len -= 1;
        Some(removed)
    }
}

pub(crate) struct Pairing {
    capacity: usize,
    requests: [OpenRequests; 2],
    tool_names: LinkedHashMap<Key, String, fast::RandomState>,
}

impl Pairing {
    /// Keeps `capacity` requests for each direction and as many tool names, oldest out first.
    pub(crate) fn new(capacity: usize) -> Self {
        Self { capacity, requests: Default::default(), tool_names: LinkedHashMap::default() }
    }

    /// Remembers what a frame teaches, and adds what earlier frames taught to its record, if any.
    pub(crate) fn pair(
        &mut self,
        direction: Direction,
        links: Links,
        mut record: Option<&mut FrameRecord>,
    ) -> Option<Ticket> {
        match (links.tool_call, record.as_deref_mut()) {
            (Some(ToolCall { key, name: Some(name) }), _) => {
                self.tool_names.insert(key, name);
                if self.tool_names.len() > self.capacity {
                    self.tool_names.pop_front();
                }
            }
            (Some(ToolCall { key, name: None }), Some(record)) => {
                record.tool_name = self.tool_names.get(&key).cloned();
            }
            _ => {}
        }
        match links.exchange? {
            Exchange::Request(id, request) => {
                Some(self.requests[direction as usize].note(id, request, self.capacity))
            }
            Exchange::Response(id) => {
                let request = self.requests[direction.opposite() as usize].answer(id);
                if let (Some(request), Some(record)) = (request, record) {
                    record.request_method = Some(request.method);
                    record.tool_name = request.tool_name.or(record.tool_name.take());
                }
                None
            }
        }
    }

    /// Forgets a request that was noted and then never sent.
    pub(crate) fn retract(&mut self, direction: Direction, ticket: Ticket) {
        self.requests[direction as usize].remove(ticket.id, |same_id| {
            same_id.remove(same_id.binary_search_by_key(&ticket.serial, |open| open.0).ok()?)
        });
    }

    /// Whether `links` are those of a response whose request has not been noted.
    pub(crate) fn lacks_request(&self, direction: Direction, links: &Links) -> bool {
        let open = &self.requests[direction.opposite() as usize].by_id;
        matches!(links.exchange, Some(Exchange::Response(id)) if !open.contains_key(&id))
    }

    /// How many requests of this direction were noted after the newest one that has an answer.
    pub(crate) fn lead(&self, direction: Direction) -> u64 {
        let requests = &self.requests[direction as usize];
        requests.noted - requests.newest_answered
    }
}
