//! Replacements in a text, gathered in any order and made in one copy.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::ops::Range;

#[derive(Default)]
pub(super) struct Edits(Vec<(Range<usize>, Cow<'static, str>)>);

impl Edits {
    /// The range must lie on character boundaries.
    pub(super) fn replace(&mut self, range: Range<usize>, with: impl Into<Cow<'static, str>>) {
        self.0.push((range, with.into()));
    }

    /// `None` if there are no edits. Of two on one range the later wins, and one that starts inside
    /// another only extends it.
    pub(super) fn apply(mut self, text: &str) -> Option<String> {
        if self.0.is_empty() {
            return None;
        }
        self.0.reverse();
        self.0.sort_by_key(|(range, _)| (range.start, Reverse(range.end)));
        let (mut edited, mut copied) = (String::with_capacity(text.len()), 0);
        for (range, with) in self.0 {
            if range.start >= copied {
                edited.extend([&text[copied..range.start], &with]);
            }
            copied = copied.max(range.end);
        }
        edited.push_str(&text[copied..]);
        Some(edited)
    }
}
