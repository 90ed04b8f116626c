//! Credentials that are known by their shape.

use std::ops::Range;
use std::sync::LazyLock;

use memchr::memmem;
use regex::bytes::Regex;

pub(super) const SHORTEST_KEY_LEN: usize = "sk-".len() + 16;

/// Each alternative captures one group. Each starts with fixed text, so that the search can skip
/// ahead with SIMD.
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
      | (?<block> -----BEGIN [A-Z0-9\x20]* PRIVATE\x20KEY [A-Z\x20]* ----- )

      # In a URL. A password may hold a slash, unless it could be a port and a path.
      | :// [^\s:/?"']* : ( [^\s/?"']+ | \d* [^\d\s:/?"'] [^\s:?"']* ) @
      | :// ( [\w-]{20,} ) @
      | (?: \x20-u | --user ) \x20+ ["']? [[:alpha:]] [\w.@-]* : ( [^\s"'\\]+ )
    "#;
    Regex::new(shapes).expect("the pattern is valid")
});

pub(super) fn find(text: &[u8], found: &mut impl FnMut(Range<usize>)) {
    let mut next = 0;
    // Asking for captures allocates, and most texts have none.
    while let Some(shape) = SHAPES.find_at(text, next)
        && let Some(captures) = SHAPES.captures_at(text, shape.start())
        && let Some(group) = captures.iter().skip(1).flatten().next()
    {
        let is = |name| captures.name(name).is_some();
        let is_harmless = is("key") && is_inside_a_word(&text[..group.start()])
            || is("bearer") && is_a_plain_word(group.as_bytes());
        let end = if is("block") { end_of_block(text, group.end()) } else { Some(group.end()) };
        if let Some(end) = end.filter(|_| !is_harmless) {
            found(group.start()..end);
        }
        next = shape.end().max(end.unwrap_or(0));
    }
}

fn is_base64(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || b"+/".contains(byte)
}

/// As `sk-` is in `task-`, and as any prefix is by chance in a megabyte of base64.
fn is_inside_a_word(before: &[u8]) -> bool {
    match before {
        [.., b'%', _, _] => false,
        [.., b'+' | b'/'] => before.last_chunk::<64>().is_some_and(|run| run.iter().all(is_base64)),
        _ => before.last().is_some_and(u8::is_ascii_alphanumeric),
    }
}

/// As in "Bearer tokens" and "bearer authentication".
fn is_a_plain_word(word: &[u8]) -> bool {
    word.len() < 16 && word[1..].iter().all(|&byte| byte.is_ascii_lowercase() || byte == b'.')
}

/// The end of a private key, which may be cut short. `None` if its first line is only mentioned.
fn end_of_block(text: &[u8], body: usize) -> Option<usize> {
    const END: &[u8] = b"-----END";
    let near = &text[body..text.len().min(body + 200)];
    let has_key = near.split(|byte| !is_base64(byte)).any(|run| run.len() >= 32)
        || near.first().is_some_and(|&byte| byte < b' ');
    let after =
        |from: usize, part: &[u8]| Some(from + memmem::find(&text[from..], part)? + part.len());
    has_key.then(|| after(body, END).and_then(|end| after(end, b"-----")).unwrap_or(text.len()))
}
