//! Credentials inside free text: those known by their shape, and those known by the name before.

use std::ops::Range;
use std::sync::LazyLock;

use memchr::{memchr2_iter, memmem};
use regex::bytes::Regex;

use super::REDACTED;
use super::edits::Edits;
use super::names::{holds_a_pairs_value, is_in_name, is_secret, may_matter, names_a_pair};

/// Every shape but a provider's key has a colon, an equals sign or a space in it or before it.
const SHORTEST_KEY_LEN: usize = "sk-".len() + 16;
const MAX_NAME_LEN: usize = 64;
/// A longer word is not taken for code, which also keeps the search linear.
const MAX_CODE_LEN: usize = 80;

/// Every alternative starts with fixed text, so that the search can skip ahead with SIMD.
static SHAPES: LazyLock<Regex> = LazyLock::new(|| {
    let shapes = r#"(?x-u)
        (?<key>
            (?: sk- | [sr]k_live_ | [sr]k_test_ | whsec_ | gh[pousr]_ | github_pat_ | glpat-
              | xox[abeprs]- | xapp- | xai- | gsk_ | pplx- | pypi-AgE | ya29\. | GOCSPX- ) [\w-]{16,}
          | (?: hf_ | npm_ ) [[:alnum:]]{30} [\w-]*
          | AIza [\w-]{30,}
          | (?: AKIA | ASIA ) [A-Z0-9]{16} [\w-]*
          | eyJ [\w-]{8,} \. eyJ [\w-]{8,} \. [\w-]*
        )
      | (?: Bearer | bearer | BEARER ) \x20+ (?<bearer> [\w.~+/-]{6,} =* )
      | :// [^\s:/?"']* : ( [^\s/?"']+ ) @
      | ( -----BEGIN [A-Z0-9\x20]* PRIVATE\x20KEY (?s: .*? ) (?: -----END [A-Z0-9\x20]* ----- | $ ) )
    "#;
    Regex::new(shapes).expect("the pattern is valid")
});

/// The text with its credentials replaced, or `None` if it has none.
pub(super) fn redact(text: &str) -> Option<String> {
    // Most strings are keys and single words.
    if text.len() < SHORTEST_KEY_LEN && !text.bytes().any(|byte| b":= ".contains(&byte)) {
        return None;
    }
    let mut edits = Edits::default();
    let mut found = |range: Range<usize>| edits.replace(range, REDACTED);
    by_shape(text.as_bytes(), &mut found);
    after_assignments(text.as_bytes(), &mut found);
    after_flags(text.as_bytes(), &mut found);
    edits.apply(text)
}

fn by_shape(text: &[u8], found: &mut impl FnMut(Range<usize>)) {
    // Asking for captures allocates, and most texts have none.
    if !SHAPES.is_match(text) {
        return;
    }
    for captures in SHAPES.captures_iter(text) {
        let Some(secret) = captures.iter().skip(1).flatten().next() else { continue };
        let is_harmless = if captures.name("key").is_some() {
            is_inside_a_word(&text[..secret.start()])
        } else {
            captures.name("bearer").is_some() && is_a_plain_word(secret.as_bytes())
        };
        if !is_harmless {
            found(secret.range());
        }
    }
}

/// As `sk-` is in `task-`, and as any prefix is by chance in a megabyte of base64.
fn is_inside_a_word(before: &[u8]) -> bool {
    let is_in_base64 = |byte: &u8| byte.is_ascii_alphanumeric() || b"+/".contains(byte);
    match before {
        // A line break or a space that is still escaped.
        [.., b'\\', b'n' | b'r' | b't'] | [.., b'%', _, _] => false,
        [.., b'+' | b'/'] => {
            before.iter().rev().take(64).take_while(|b| is_in_base64(b)).count() == 64
        }
        _ => before.last().is_some_and(u8::is_ascii_alphanumeric),
    }
}

/// As in "Bearer tokens" and "bearer authentication".
fn is_a_plain_word(word: &[u8]) -> bool {
    word.len() < 16 && word[1..].iter().all(|&byte| byte.is_ascii_lowercase() || byte == b'.')
}

/// `NAME=value`, `name: value` and `"name": "value"`, the last also with escaped quotes.
fn after_assignments(text: &[u8], found: &mut impl FnMut(Range<usize>)) {
    let (mut next, mut pair_is_secret) = (0, false);
    for sign in memchr2_iter(b':', b'=', text) {
        // `::` and `==` assign nothing, while `:=` and `=>` do.
        if sign < next || text.get(sign + 1) == Some(&text[sign]) {
            continue;
        }
        let Some(name) = name_before(text, sign) else { continue };
        let (name, before) = (&text[name.clone()], text[..name.start].last());
        let is_pairs_secret = std::mem::take(&mut pair_is_secret) && holds_a_pairs_value(name);
        let is_secret_here = is_pairs_secret || is_secret(name);
        if !is_secret_here && !names_a_pair(name) {
            continue;
        }
        let start = run(text, sign + 1, |byte| matches!(byte, b'=' | b'>'));
        let start = run(text, start, |byte| matches!(byte, b' ' | b'\t'));
        if !is_secret_here {
            let start = run(text, start, |byte| matches!(byte, b'\\' | b'"' | b'\''));
            pair_is_secret = is_secret(&text[name_at(text, start)]);
            continue;
        }
        let style = match before {
            Some(b'?' | b'&') if text[sign] == b'=' => Style::Query,
            _ if is_header(name) => Style::Header,
            _ if text[sign] == b'=' && start == sign + 1 => Style::Shell,
            _ => Style::CodeOrSettings,
        };
        if let Some(secret) = value(text, start, style) {
            next = secret.end;
            found(secret);
        }
    }
}

/// `--name value`.
fn after_flags(text: &[u8], found: &mut impl FnMut(Range<usize>)) {
    static DASHES: LazyLock<memmem::Finder<'_>> = LazyLock::new(|| memmem::Finder::new(" --"));
    let mut next = 0;
    for flag in DASHES.find_iter(text) {
        let name = name_at(text, flag + 3);
        if flag >= next
            && matches!(text[name.end..], [b' ', first, ..] if first != b'-')
            && is_secret(&text[name.clone()])
            && let Some(secret) = value(text, name.end + 1, Style::Shell)
        {
            next = secret.end;
            found(secret);
        }
    }
}

/// Where a value that is not in quotes ends, and whether it may be code instead.
#[derive(Clone, Copy, PartialEq)]
enum Style {
    Shell,
    Query,
    Header,
    CodeOrSettings,
}

fn value(text: &[u8], start: usize, style: Style) -> Option<Range<usize>> {
    if let Some(quoted) = quoted(text, start) {
        return Some(quoted).filter(|range| !range.is_empty());
    }
    let mut end = run(text, start, |byte| match byte {
        b' ' => style == Style::Header,
        b'&' => style != Style::Query,
        _ => byte > b' ' && !matches!(byte, b'"' | b'\'' | b'`'),
    });
    while end > start && text[end - 1] == b'\\' {
        end -= 1;
    }
    let word = &text[start..end];
    // The word was a type: `api_key: str = "..."`.
    if style == Style::CodeOrSettings
        && text[end..].starts_with(b" = ")
        && let Some(quoted) = quoted(text, end + 3)
    {
        return Some(quoted).filter(|range| !range.is_empty());
    }
    (!word.is_empty() && !is_code(word, style)).then_some(start..end)
}

/// Transcripts are full of source code, where such names stand before types and expressions.
fn is_code(word: &[u8], style: Style) -> bool {
    // Digits mark a secret, except in the brackets of a type or a call: `Vec<u8>`.
    let is_closed = matches!(word, [.., b')' | b'>' | b']' | b',' | b';']);
    let mut outside = word.iter().take_while(|byte| !is_closed || !b"(<[".contains(byte));
    if word.len() > MAX_CODE_LEN || outside.any(u8::is_ascii_digit) {
        return false;
    }
    let is_call = word.contains(&b'(');
    match style {
        Style::Shell | Style::Query => is_call,
        Style::Header => {
            is_call || !word.contains(&b' ') && !word.contains(&b'=') && word.ends_with(b",")
        }
        Style::CodeOrSettings => {
            is_call
                || word.iter().any(|byte| b"<[{&".contains(byte))
                || matches!(
                    word,
                    [.., b',' | b';' | b')' | b'}'] | b"null" | b"true" | b"false" | b"None"
                )
        }
    }
}

/// The inside of the quotes that open at `start`, up to the end of the line if they do not close.
fn quoted(text: &[u8], start: usize) -> Option<Range<usize>> {
    let opening = run(text, start, |byte| byte == b'\\');
    let quote = *text.get(opening).filter(|byte| matches!(byte, b'"' | b'\'' | b'`'))?;
    let mut backslashes = 0;
    for (at, &byte) in text.iter().enumerate().skip(opening + 1) {
        if byte == b'\n' || byte == quote && backslashes == opening - start {
            return Some(opening + 1..at - backslashes);
        }
        backslashes = if byte == b'\\' { backslashes + 1 } else { 0 };
    }
    Some(opening + 1..text.len())
}

/// Their values hold spaces.
fn is_header(name: &[u8]) -> bool {
    let last_word = name.rsplit(|&byte| byte == b'-').next().unwrap_or_default();
    last_word.eq_ignore_ascii_case(b"authorization") || last_word.eq_ignore_ascii_case(b"cookie")
}

fn name_at(text: &[u8], start: usize) -> Range<usize> {
    start..run(&text[..text.len().min(start + MAX_NAME_LEN)], start, is_in_name)
}

/// `None` if it is plainly of no interest.
fn name_before(text: &[u8], sign: usize) -> Option<Range<usize>> {
    let back = |end: usize, is_in: fn(u8) -> bool| {
        end - text[..end].iter().rev().take(MAX_NAME_LEN).take_while(|&&byte| is_in(byte)).count()
    };
    let end = back(sign, |byte| matches!(byte, b' ' | b'\t' | b'"' | b'\'' | b'\\' | b']'));
    may_matter(&text[..end]).then(|| back(end, is_in_name)..end)
}

/// The end of the run of such bytes that starts at `start`.
fn run(text: &[u8], start: usize, is_in: impl Fn(u8) -> bool) -> usize {
    start + text[start..].iter().take_while(|&&byte| is_in(byte)).count()
}
