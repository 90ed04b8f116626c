//! Credentials inside free text, as a tool prints it.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::Regex;

use super::edits::Edits;
use super::{REDACTED, named, shapes};

/// The text with its credentials replaced, or `None` if it has none.
pub(super) fn redact(text: &str) -> Option<String> {
    // Most strings are keys and single words, and all other rules need one of these bytes.
    if text.len() < shapes::SHORTEST_KEY_LEN && !text.bytes().any(|byte| b":= \t".contains(&byte)) {
        return None;
    }
    let plain = Plain::of(text.as_bytes());
    let mut edits = Edits::default();
    let mut found = |secret: Range<usize>| edits.replace(plain.locate(secret), REDACTED);
    shapes::find(&plain.text, &mut found);
    named::after_signs(&plain.text, &mut found);
    named::after_flags(&plain.text, &mut found);
    edits.apply(text)
}

/// A text without what would hide the edges of its words: colour codes, and the escaped white space
/// of JSON that lies inside a string.
struct Plain<'a> {
    text: Cow<'a, [u8]>,
    /// From each of these positions on, the original is so many bytes ahead.
    shifts: Vec<(usize, usize)>,
}

impl<'a> Plain<'a> {
    fn of(original: &'a [u8]) -> Self {
        static NOISE: LazyLock<Regex> = LazyLock::new(|| {
            let pattern =
                r"(?-u)(?:\x1B|\\{1,4}(?:u001[bB]|x1[bB]))\[[0-9;]{0,40}[A-Za-z]|\\{1,4}[nrt]";
            Regex::new(pattern).expect("the pattern is valid")
        });
        let (mut text, mut shifts, mut copied) = (Vec::new(), Vec::new(), 0);
        for noise in NOISE.find_iter(original) {
            text.extend_from_slice(&original[copied..noise.start()]);
            match noise.as_bytes() {
                [.., b'\\', b't'] => text.push(b'\t'),
                [.., b'\\', _] => text.push(named::ESCAPED_BREAK),
                _ => {}
            }
            copied = noise.end();
            shifts.push((text.len(), copied - text.len()));
        }
        if shifts.is_empty() {
            return Self { text: Cow::Borrowed(original), shifts };
        }
        text.extend_from_slice(&original[copied..]);
        Self { text: Cow::Owned(text), shifts }
    }

    /// Where a range that is not empty lies in the original, without the colour codes around it.
    fn locate(&self, range: Range<usize>) -> Range<usize> {
        let shift_at = |position| {
            let before = self.shifts.partition_point(|&(from, _)| from <= position);
            self.shifts[..before].last().map_or(0, |&(_, shift)| shift)
        };
        range.start + shift_at(range.start)..range.end + shift_at(range.end - 1)
    }
}
