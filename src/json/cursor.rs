//! A position in JSON text that steps over one token at a time.

use super::Text;

pub(crate) struct Cursor<'a> {
    bytes: &'a [u8],
    position: usize,
    /// Bytes passed so far that compact, decoded JSON would not have: white space and escaping.
    padding: usize,
}

impl<'a> Cursor<'a> {
    pub(crate) fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, position: 0, padding: 0 }
    }

    #[inline(always)]
    pub(crate) fn position(&self) -> usize {
        self.position
    }

    /// The position, less the white space and escaping before it.
    pub(crate) fn compact_position(&self) -> usize {
        self.position - self.padding
    }

    #[inline(always)]
    pub(crate) fn rest(&self) -> &'a [u8] {
        &self.bytes[self.position..]
    }

    #[inline(always)]
    pub(crate) fn advance(&mut self, len: usize) {
        self.position += len;
    }

    /// Steps over white space and shows the first byte of the next token.
    #[inline(always)]
    pub(crate) fn peek(&mut self) -> Option<u8> {
        match self.bytes.get(self.position) {
            Some(&byte) if byte > b' ' => Some(byte),
            _ => self.peek_past_space(),
        }
    }

    #[inline(never)]
    fn peek_past_space(&mut self) -> Option<u8> {
        let len = self.rest().len() - self.rest().trim_ascii_start().len();
        self.position += len;
        self.padding += len;
        self.rest().first().copied()
    }

    /// Steps over the next token if it is `punctuation`.
    #[inline(always)]
    pub(crate) fn eat(&mut self, punctuation: u8) -> bool {
        let found = self.peek() == Some(punctuation);
        if found {
            self.position += 1;
        }
        found
    }

    /// Steps over the string whose opening quote is next, and says whether it was closed.
    #[inline(always)]
    pub(crate) fn string<const SIZED: bool>(&mut self) -> (Text<'a>, bool) {
        let body = &self.bytes[self.position + 1..];
        if let Some(text) = Text::plain(body) {
            self.position += text.wire().len() + 2;
            return (text, true);
        }
        let text = Text::scan::<SIZED>(body);
        let closed = text.wire().len() < body.len();
        self.position += 1 + text.wire().len() + usize::from(closed);
        self.padding += text.wire().len() - text.decoded_len();
        (text, closed)
    }

    /// Steps over a number, `true`, `false` or `null`, or the start of one that the input cuts off.
    /// Numbers are taken as written.
    #[inline(always)]
    pub(crate) fn scalar(&mut self) -> Option<&'a [u8]> {
        let rest = self.rest();
        let word = |word: &[u8]| {
            (rest.starts_with(word) || word.starts_with(rest)).then(|| word.len().min(rest.len()))
        };
        let len = match rest {
            [b'0'..=b'9', ..] | [b'-', b'0'..=b'9', ..] | [b'-'] => rest
                .iter()
                .position(|byte| !matches!(byte, b'0'..=b'9' | b'-' | b'+' | b'.' | b'e' | b'E'))
                .unwrap_or(rest.len()),
            [b't', ..] => word(b"true")?,
            [b'f', ..] => word(b"false")?,
            [b'n', ..] => word(b"null")?,
            _ => return None,
        };
        self.position += len;
        Some(&rest[..len])
    }
}
