//! Which names of keys, variables, headers and flags stand before a secret.

use std::sync::LazyLock;

/// Compared with the end of a name, ignoring case, separators and trailing digits.
const SECRET_ENDINGS: &str = "password passwords passwd passphrase secret secrets secretstring token \
    jwt credential credentials authorization cookie cookies connectionstring apikey apikeys \
    accesskey accountkey authkey clientkey clientkeydata encryptionkey licensekey masterkey \
    privatekey secretkey secretkeybase signingkey subscriptionkey";

/// Cursors, units, and keys that unlock nothing. Only whole names: `FB_PAGE_TOKEN` is a secret.
const HARMLESS_NAMES: &str = "progresstoken pagetoken nextpagetoken nexttoken continuationtoken \
    cancellationtoken maxtoken costpertoken timetofirsttoken cachekey idempotencykey publickey";

/// Words that may follow the one that matters, as in `SECRET_KEY_PROD`.
const QUALIFIERS: &str = "prod production dev staging test live local old new";

/// The other words that the rules below look for at the end of a name.
const OTHER_ENDINGS: &str = "auth pwd key pat pass sig signature name value";

/// A quick first test on the last three letters, which nearly all names fail.
#[inline]
pub(super) fn may_matter(name: &[u8]) -> bool {
    const fn slot([a, b, c]: [u8; 3]) -> (usize, u32) {
        (a as usize % 32 * 32 + b as usize % 32, 1 << (c % 32))
    }
    static ENDINGS: LazyLock<[u32; 32 * 32]> = LazyLock::new(|| {
        let mut table = [0; 32 * 32];
        let endings = [SECRET_ENDINGS, QUALIFIERS, OTHER_ENDINGS].into_iter().flat_map(words);
        for (index, bit) in endings.filter_map(|ending| Some(slot(*ending.last_chunk()?))) {
            table[index] |= bit;
        }
        table
    });
    name.last_chunk().is_some_and(|&last| {
        let (index, bit) = slot(last);
        ENDINGS[index] & bit != 0 || !last[2].is_ascii_alphabetic() && is_in_name(last[2])
    })
}

pub(super) fn is_in_name(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-' | b'.')
}

#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(super) enum Secrecy {
    None,
    /// The name is mostly harmless, so the value must look like a key as well.
    OfOpaqueText,
    /// The name has harmless uses too, which mostly hold objects or numbers.
    OfText,
    OfAnyValue,
}

impl Secrecy {
    pub(super) fn covers(self, text: &[u8]) -> bool {
        let is_opaque = || {
            text.len() >= 20
                && text.iter().all(|byte| byte.is_ascii_alphanumeric() || b"_-+=%".contains(byte))
                && text.iter().any(u8::is_ascii_digit)
        };
        !text.is_empty() && (self > Self::OfOpaqueText || self == Self::OfOpaqueText && is_opaque())
    }
}

fn words(list: &'static str) -> impl Iterator<Item = &'static [u8]> {
    list.split_ascii_whitespace().map(str::as_bytes)
}

/// What is before a name's last word, if anything, and that word.
fn split_last_word(name: &[u8]) -> (Option<&[u8]>, &[u8]) {
    match name.iter().rposition(|byte| matches!(byte, b'_' | b'-' | b'.')) {
        Some(separator) => (Some(&name[..separator]), &name[separator + 1..]),
        None => (None, name),
    }
}

pub(super) fn secrecy(name: &[u8]) -> Secrecy {
    static LISTS: LazyLock<[Vec<&[u8]>; 3]> = LazyLock::new(|| {
        [SECRET_ENDINGS, HARMLESS_NAMES, QUALIFIERS].map(|list| words(list).collect())
    });

    let last = name.iter().rposition(u8::is_ascii_alphabetic);
    let Some(name) = last.map(|last| &name[..=last]).filter(|name| may_matter(name)) else {
        return Secrecy::None;
    };
    let [secret, harmless, qualifiers] = &*LISTS;
    let name = match split_last_word(name) {
        (Some(rest), word) if qualifiers.iter().any(|known| word.eq_ignore_ascii_case(known)) => {
            rest
        }
        _ => name,
    };
    let mut letters = [0; 20];
    let from_the_end = name.iter().rev().filter(|byte| byte.is_ascii_alphanumeric());
    for (letter, byte) in letters.iter_mut().rev().zip(from_the_end) {
        *letter = byte.to_ascii_lowercase();
    }
    let ends_with = |ending: &&[u8]| ending.last() == letters.last() && letters.ends_with(ending);
    let is_whole =
        |word: &&[u8]| ends_with(word) && letters.iter().rev().nth(word.len()) == Some(&0);
    match split_last_word(name) {
        _ if harmless.iter().any(is_whole) => Secrecy::None,
        _ if secret.iter().any(ends_with) => Secrecy::OfAnyValue,
        (_, b"auth" | b"Auth" | b"AUTH" | b"pass" | b"Pwd") => Secrecy::OfText,
        // `STRIPE_KEY` and `X-Service-Key`, but not `PWD`.
        (Some(_), b"KEY" | b"Key" | b"PAT" | b"PASS" | b"PWD" | b"pwd") => Secrecy::OfText,
        (None, b"sig") | (Some(_), b"Signature") => Secrecy::OfOpaqueText,
        _ if letters.ends_with(b"key") => Secrecy::OfOpaqueText,
        _ => Secrecy::None,
    }
}

/// Whether the name alone says that what follows it is a secret.
pub(super) fn is_secret(name: &[u8]) -> bool {
    secrecy(name) >= Secrecy::OfText
}

/// The key under which a `{name, value}` pair has its name.
pub(super) fn names_a_pair(key: &[u8]) -> bool {
    key.eq_ignore_ascii_case(b"name") || key.eq_ignore_ascii_case(b"key")
}

pub(super) fn holds_a_pairs_value(key: &[u8]) -> bool {
    key.eq_ignore_ascii_case(b"value")
}
