//! Which names of keys, variables, headers and flags stand before a secret.

use std::sync::LazyLock;

/// Compared with the end of a name, ignoring case, separators and trailing digits.
const SECRET_ENDINGS: [&str; 29] = [
    "password",
    "passwords",
    "passwd",
    "passphrase",
    "secret",
    "secrets",
    "token",
    "jwt",
    "credential",
    "credentials",
    "authorization",
    "cookie",
    "cookies",
    "connectionstring",
    "apikey",
    "apikeys",
    "accesskey",
    "accountkey",
    "authkey",
    "encryptionkey",
    "licensekey",
    "masterkey",
    "privatekey",
    "secretkey",
    "secretkeybase",
    "signingkey",
    "subscriptionkey",
    "clientkey",
    "clientkeydata",
];

/// Tokens that are cursors or units.
const HARMLESS_ENDINGS: [&str; 7] = [
    "progresstoken",
    "pagetoken",
    "nexttoken",
    "continuationtoken",
    "cancellationtoken",
    "pertoken",
    "firsttoken",
];

/// The other words that the rules below look for at the end of a name.
const OTHER_ENDINGS: [&str; 7] = ["auth", "pwd", "key", "pat", "pass", "name", "value"];

/// A quick first test on the last three letters, which nearly all names fail.
#[inline]
pub(super) fn may_matter(name: &[u8]) -> bool {
    const fn slot([a, b, c]: [u8; 3]) -> (usize, u32) {
        (a as usize % 32 * 32 + b as usize % 32, 1 << (c % 32))
    }
    static ENDINGS: LazyLock<[u32; 32 * 32]> = LazyLock::new(|| {
        let mut table = [0; 32 * 32];
        let endings = SECRET_ENDINGS.iter().chain(&OTHER_ENDINGS);
        for (index, bit) in
            endings.filter_map(|ending| Some(slot(*ending.as_bytes().last_chunk()?)))
        {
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

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Secrecy {
    None,
    /// The name has harmless uses too, which mostly hold objects or numbers.
    OfText,
    OfAnyValue,
}

pub(super) fn secrecy(name: &[u8]) -> Secrecy {
    let Some(last) = name.iter().rposition(u8::is_ascii_alphabetic) else { return Secrecy::None };
    let name = &name[..=last];
    if !may_matter(name) {
        return Secrecy::None;
    }
    let mut letters = [0; 20];
    let from_the_end = name.iter().rev().filter(|byte| byte.is_ascii_alphanumeric());
    for (letter, byte) in letters.iter_mut().rev().zip(from_the_end) {
        *letter = byte.to_ascii_lowercase();
    }
    let ends_with = |ending: &&str| letters.ends_with(ending.as_bytes());
    if SECRET_ENDINGS.iter().any(ends_with) && !HARMLESS_ENDINGS.iter().any(ends_with) {
        return Secrecy::OfAnyValue;
    }
    let mut words = name.rsplit(|byte| matches!(byte, b'_' | b'-' | b'.'));
    match (words.next().unwrap_or_default(), words.next()) {
        (b"auth" | b"Auth" | b"AUTH" | b"Pwd", _) => Secrecy::OfText,
        // `STRIPE_KEY` and `X-Service-Key`, but not `key`, `cache_key` or `PWD`.
        (b"KEY" | b"Key" | b"PAT" | b"PASS" | b"pass" | b"PWD" | b"pwd", Some(_)) => {
            Secrecy::OfText
        }
        _ => Secrecy::None,
    }
}

pub(super) fn is_secret(name: &[u8]) -> bool {
    secrecy(name) != Secrecy::None
}

/// The key under which a `{name, value}` pair has its name.
pub(super) fn names_a_pair(key: &[u8]) -> bool {
    key.eq_ignore_ascii_case(b"name") || key.eq_ignore_ascii_case(b"key")
}

pub(super) fn holds_a_pairs_value(key: &[u8]) -> bool {
    key.eq_ignore_ascii_case(b"value")
}
