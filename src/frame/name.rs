//! Names that come from the peer, made safe for logs and terminals.

use crate::json::Text;

const MAX_CHARS: usize = 128;
/// An escaped surrogate pair is the longest way to write one character.
const MAX_WIRE_LEN: usize = MAX_CHARS * r"\ud83d\ude00".len();

pub(super) fn name(text: Text<'_>) -> String {
    let decoded = text.decode_start(MAX_WIRE_LEN);
    let name = String::from_utf8_lossy(&decoded);
    if decoded.len() <= MAX_CHARS && decoded.iter().all(|byte| (b' '..=b'~').contains(byte)) {
        return name.into_owned();
    }
    let shown = |c| if is_printable(c) { c } else { char::REPLACEMENT_CHARACTER };
    name.chars().take(MAX_CHARS).map(shown).collect()
}

/// False for what could break a line, move a cursor or reorder the text around it.
pub(super) fn is_printable(character: char) -> bool {
    !character.is_control()
        && !matches!(
            character,
            '\u{061C}' | '\u{200E}' | '\u{200F}' | '\u{2028}'..='\u{202E}' | '\u{2066}'..='\u{2069}'
        )
}
