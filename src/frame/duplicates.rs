//! Long strings that a frame carries more than once.

use std::ops::Range;

use foldhash::HashSet;

pub(super) const MIN_LEN: usize = 4096;

/// The bytes of those `strings`, ranges of `frame`, that repeat another.
pub(super) fn duplicate_bytes(frame: &[u8], strings: &mut [Range<usize>]) -> u64 {
    // Most long strings differ in length, and those are never read again.
    strings.sort_unstable_by_key(Range::len);
    let repeated = |same_length: &[Range<usize>]| {
        let text = |range: &Range<usize>| &frame[range.clone()];
        let distinct = match same_length {
            [_] => 1,
            [first, second] => 1 + usize::from(text(first) != text(second)),
            many => many.iter().map(text).collect::<HashSet<_>>().len(),
        };
        ((same_length.len() - distinct) * same_length[0].len()) as u64
    };
    strings.chunk_by(|a, b| a.len() == b.len()).map(repeated).sum()
}
