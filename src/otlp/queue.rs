//! Measured records, waiting to be packed into requests. Pure: no thread, clock or socket.

use std::collections::VecDeque;

#[derive(Clone, Copy)]
pub(super) struct Bound {
    pub(super) records: usize,
    pub(super) bytes: usize,
}

pub(super) struct Queue<T> {
    capacity: Bound,
    request: Bound,
    records: VecDeque<(T, usize)>,
    bytes: usize,
}

impl<T> Queue<T> {
    pub(super) fn new(capacity: Bound, request: Bound) -> Self {
        Self { capacity, request, records: VecDeque::new(), bytes: 0 }
    }

    pub(super) fn oldest(&self) -> Option<&T> {
        self.records.front().map(|(record, _)| record)
    }

    pub(super) fn has_room_for(&self, bytes: usize) -> bool {
        self.records.is_empty()
            || self.records.len() < self.capacity.records
                && self.bytes + bytes <= self.capacity.bytes
    }

    pub(super) fn push(&mut self, record: T, bytes: usize) {
        self.bytes += bytes;
        self.records.push_back((record, bytes));
    }

    /// Whether there is a request's worth, or so much that waiting longer risks refusals.
    pub(super) fn is_ripe(&self) -> bool {
        self.records.len() >= self.request.records.min(self.capacity.records.div_ceil(2))
            || self.bytes >= self.request.bytes.min(self.capacity.bytes.div_ceil(2))
    }

    /// Takes the longest run of the oldest records that fits in one request.
    pub(super) fn take_request(&mut self) -> Vec<T> {
        let mut room = self.request.bytes;
        let fits =
            |(_, bytes): &&(T, usize)| room.checked_sub(*bytes).map(|left| room = left).is_some();
        let count = self.records.iter().take(self.request.records).take_while(fits).count();
        self.bytes -= self.request.bytes - room;
        self.records.drain(..count).map(|(record, _)| record).collect()
    }

    pub(super) fn clear(&mut self) {
        (self.records, self.bytes) = (VecDeque::new(), 0);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn queue(sizes: &[usize]) -> Queue<usize> {
        let mut queue =
            Queue::new(Bound { records: 9, bytes: 30 }, Bound { records: 3, bytes: 10 });
        sizes.iter().for_each(|&size| queue.push(size, size));
        queue
    }

    #[test]
    fn packs_greedily_and_in_order() {
        let mut queue = queue(&[4, 6, 9, 2, 1, 1, 1]);
        let requests = [(); 5].map(|()| queue.take_request());
        assert_eq!(requests, [&[4, 6][..], &[9], &[2, 1, 1], &[1], &[]]);
        assert_eq!(queue.bytes, 0);
    }

    #[test]
    fn is_bounded_by_count_and_by_bytes() {
        assert!(queue(&[1; 8]).has_room_for(1) && !queue(&[1; 9]).has_room_for(1));
        assert!(queue(&[10, 10, 5]).has_room_for(5) && !queue(&[10, 10, 5]).has_room_for(6));
    }
}
