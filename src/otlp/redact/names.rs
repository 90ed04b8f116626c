//! Which names of keys, variables, headers and flags stand before a secret.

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
