//! Credentials in text that are known by the name before them.
//!
//! Each value is read once. A name inside one that is hidden already matters only near its end,
//! where a quotation may follow, as in `f(token=t,password="...")`.

use std::ops::Range;
use std::sync::LazyLock;

use memchr::{memchr2_iter, memmem};
use regex::bytes::Regex;

use super::names::{
    Secrecy, holds_a_pairs_value, is_in_name, is_secret, may_matter, names_a_pair, secrecy,
};

/// Stands for a line break that is still escaped. It ends a word, and not a quotation.
pub(super) const ESCAPED_BREAK: u8 = 0x0B;

const MAX_NAME_LEN: usize = 64;
/// A longer word is not taken for code, which also keeps the search linear.
const MAX_CODE_LEN: usize = 80;

/// Where a value that is not in quotes ends, and whether it may be code instead.
#[derive(Clone, Copy, PartialEq)]
enum Style {
    Shell,
    Query,
    Header,
    CodeOrSettings,
}

/// `NAME=value`, `name: value` and `"name": "value"`, the last also with escaped quotes.
pub(super) fn after_signs(text: &[u8], found: &mut impl FnMut(Range<usize>)) {
    let (mut read_to, mut pair_is_secret) = (0, false);
    for sign in memchr2_iter(b':', b'=', text) {
        // `::` and `==` assign nothing, while `:=` and `=>` do.
        let start = match text[sign..] {
            [b':', b':', ..] | [b'=', b'=', ..] => continue,
            [b':', b'=', ..] | [b'=', b'>', ..] => sign + 2,
            _ => sign + 1,
        };
        let Some(name) = name_before(text, sign) else { continue };
        let (name, before) = (&text[name.clone()], text[..name.start].last());
        let start = run(text, start, is_space);
        let secrecy = match std::mem::take(&mut pair_is_secret) && holds_a_pairs_value(name) {
            true => Secrecy::OfAnyValue,
            false => secrecy(name),
        };
        if names_a_pair(name) {
            pair_is_secret = is_secret(&text[name_at(text, run(text, start, is_quoting))]);
        }
        let style = match before {
            _ if secrecy == Secrecy::None => continue,
            Some(b'?' | b'&') if text[sign] == b'=' => Style::Query,
            _ if is_header(name) => Style::Header,
            _ if text[sign] == b'=' && start == sign + 1 => Style::Shell,
            _ => Style::CodeOrSettings,
        };
        // A name that is mostly harmless does not get to read a long way.
        let is_doubtful = secrecy == Secrecy::OfOpaqueText;
        let text = if is_doubtful { &text[..text.len().min(start + 256)] } else { text };
        let value = match start >= read_to {
            true => quoted(text, start).or_else(|| bare(text, start, style)),
            false => (start + MAX_CODE_LEN >= read_to).then(|| quoted(text, start)).flatten(),
        };
        if let Some(value) = value.filter(|value| secrecy.covers(&text[value.clone()])) {
            read_to = read_to.max(value.end);
            found(value);
        }
    }
}

/// `--name value`.
pub(super) fn after_flags(text: &[u8], found: &mut impl FnMut(Range<usize>)) {
    static DASHES: LazyLock<memmem::Finder<'_>> = LazyLock::new(|| memmem::Finder::new("--"));
    let mut read_to = 0;
    for flag in DASHES.find_iter(text).filter(|&flag| flag == 0 || !is_in_name(text[flag - 1])) {
        let name = name_at(text, flag + 2);
        let start = run(text, name.end, is_space);
        if start > name.end.max(read_to)
            && text.get(start) != Some(&b'-')
            && is_secret(&text[name])
            && let Some(value) = quoted(text, start).or_else(|| bare(text, start, Style::Shell))
            && !value.is_empty()
        {
            read_to = value.end;
            found(value);
        }
    }
}

fn pattern(source: &str) -> Regex {
    Regex::new(&format!("(?x-u)^(?:{source})")).expect("the pattern is valid")
}

/// The inside of the quotation or the list of them that opens at `start`.
fn quoted(text: &[u8], start: usize) -> Option<Range<usize>> {
    // After a type, as in `api_key: str = b"..."`, or a literal's prefix.
    static OPENING: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r#"(?: [\w&|<>\[\].'\x20]{1,60} \x20=\x20 )? (?: [bfru]{1,2} \#? | \[ )? \\{0,7} ["'`]"#,
        )
    });
    let inside = start + OPENING.find(&text[start..])?.end();
    let (quote, rest) = (text[inside - 1], &text[inside..]);
    let escapes = text[start..inside - 1].iter().rev().take_while(|&&byte| byte == b'\\').count();
    let len = match rest {
        // It closes a prompt: `input("Token: ")`.
        [b')'] | [b')', b' ' | b';' | b'\n', ..] | [b',', b' ', ..] | [b' ', b'+', ..] => 0,
        _ if rest.starts_with(&[quote; 2]) => {
            let len = memmem::find(&rest[2..], &[quote; 3]).unwrap_or(rest.len() - 2);
            return Some(inside + 2..inside + 2 + len);
        }
        _ if text[start..inside].starts_with(b"[") => {
            return Some(start + 1..run(text, start, |byte| byte != b']' && byte != b'\n'));
        }
        _ => quotation_len(rest, quote, escapes),
    };
    Some(inside..inside + len)
}

/// Up to the quote that is escaped as the opening one was, or to the end of the line.
fn quotation_len(rest: &[u8], quote: u8, escapes: usize) -> usize {
    let mut backslashes = 0;
    for (at, &byte) in rest.iter().enumerate() {
        if byte == b'\n' || byte == quote && backslashes % (2 * escapes + 2) == escapes {
            return at - escapes.min(backslashes);
        }
        backslashes = if byte == b'\\' { backslashes + 1 } else { 0 };
    }
    rest.len()
}

/// The value without quotes that starts at `start`, unless it is code.
fn bare(text: &[u8], start: usize, style: Style) -> Option<Range<usize>> {
    static SCHEME: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?i: basic | bearer | token | bot ) \x20"));
    static BLOCK: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"[|>] [+-]? \r? [\n\x0B]{1,2} \x20+"));
    let rest = &text[start..];
    if let Some(opening) = BLOCK.find(rest) {
        return Some(indented_block(text, start + opening.end()));
    }
    let word = start + SCHEME.find(rest).map_or(0, |scheme| scheme.end());
    let mut end = run(text, word, |byte| match byte {
        b' ' => style == Style::Header,
        b'&' => style != Style::Query,
        _ => byte > b' ' && !matches!(byte, b'"' | b'\'' | b'`'),
    });
    while end > start && text[end - 1] == b'\\' {
        end -= 1;
    }
    (!is_code(&text[start..end], style)).then_some(start..end)
}

/// A YAML block, from its first character to the last line that is indented as far.
fn indented_block(text: &[u8], start: usize) -> Range<usize> {
    let indent = text[..start].iter().rev().take_while(|&&byte| byte == b' ').count();
    let is_break = |byte| matches!(byte, b'\r' | b'\n' | ESCAPED_BREAK);
    let mut line = start;
    loop {
        let end = run(text, line, |byte| !is_break(byte));
        line = run(text, end, is_break);
        if run(text, line, is_space) - line < indent {
            return start..end;
        }
    }
}

/// Transcripts are full of source code, where such names stand before types and expressions.
fn is_code(word: &[u8], style: Style) -> bool {
    static CALL_OR_CONSTANT: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"[&]? [A-Za-z_] [A-Za-z_.:]* [(<\[] (?: .* [()\]>,;?:] )? $
              | (?: null | None | true | false ) [,;)}]* $",
        )
    });
    static TYPE_OR_VARIABLE: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"[&{\[] [A-Za-z_.:]* [,;)}\]]* $ | [A-Za-z_.:]+ [,;)}]+ $"));
    let is_spaced = matches!(style, Style::CodeOrSettings | Style::Header);
    word.len() <= MAX_CODE_LEN
        && (CALL_OR_CONSTANT.is_match(word) || is_spaced && TYPE_OR_VARIABLE.is_match(word))
}

/// Their values hold spaces.
fn is_header(name: &[u8]) -> bool {
    let ends_with =
        |word: &[u8]| name[name.len().saturating_sub(word.len())..].eq_ignore_ascii_case(word);
    ends_with(b"authorization") || ends_with(b"cookie")
}

fn is_space(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t')
}

fn is_quoting(byte: u8) -> bool {
    matches!(byte, b'"' | b'\'' | b'`' | b'\\')
}

fn name_at(text: &[u8], start: usize) -> Range<usize> {
    start..run(&text[..text.len().min(start + MAX_NAME_LEN)], start, is_in_name)
}

/// `None` if it is plainly of no interest.
fn name_before(text: &[u8], sign: usize) -> Option<Range<usize>> {
    let back = |end: usize, is_in: fn(u8) -> bool| {
        end - text[..end].iter().rev().take(MAX_NAME_LEN).take_while(|&&byte| is_in(byte)).count()
    };
    let end = back(sign, |byte| is_space(byte) || is_quoting(byte) || matches!(byte, b']' | b'*'));
    may_matter(&text[..end]).then(|| back(end, is_in_name)..end)
}

/// The end of the run of such bytes that starts at `start`.
fn run(text: &[u8], start: usize, is_in: impl Fn(u8) -> bool) -> usize {
    start + text[start..].iter().take_while(|&&byte| is_in(byte)).count()
}
