//! The keys that may be printed in a path. Any other key could be user data.

use foldhash::HashSet;

use super::name::is_printable;

/// The keys of the ACP and MCP schemas, and known vendor keys.
const BUILT_IN: &str = include_str!("vocabulary.txt");

#[derive(Clone)]
pub(crate) struct Vocabulary {
    words: HashSet<Box<[u8]>>,
}

impl Default for Vocabulary {
    fn default() -> Self {
        Self { words: BUILT_IN.lines().map(|word| word.as_bytes().into()).collect() }
    }
}

impl Vocabulary {
    pub(crate) const MAX_WORD_LEN: usize = 128;

    /// Adds a word, unless it would make `topPaths` ambiguous or unsafe to print.
    pub(crate) fn add(&mut self, word: &str) -> bool {
        let plain = |c: char| is_printable(c) && !c.is_whitespace() && !matches!(c, '"' | '\\');
        let valid = (1..=Self::MAX_WORD_LEN).contains(&word.len()) && word.chars().all(plain);
        if valid {
            self.words.insert(word.as_bytes().into());
        }
        valid
    }

    pub(super) fn contains(&self, key: &[u8]) -> bool {
        self.words.contains(key)
    }
}
