//! The credential rules, applied to JSON text in place of a tree, so that all else stays as written.

use std::ops::Range;

use super::edits::Edits;
use super::names::{Secrecy, holds_a_pairs_value, is_secret, names_a_pair, secrecy};
use super::{REDACTED_JSON, text};
use crate::json::Cursor;

/// Bounds the memory that a walk takes.
pub(super) const MAX_DEPTH: usize = 10_000;

/// The keys of a JSON schema that describe a value, and cannot give one as `default` does.
const SCHEMA_KEYS: [&[u8]; 6] =
    [b"type", b"title", b"description", b"format", b"minLength", b"maxLength"];

/// What the next value of a container is.
#[derive(Clone, Copy)]
enum Role {
    Member(Secrecy),
    PairName,
    PairValue,
    Type,
    /// In an array, with whether the element before it names a secret.
    Element {
        follows_secret_name: bool,
    },
}

struct Container {
    start: usize,
    role: Role,
    /// An array in an array may be a header: `[["Authorization", "..."]]`.
    may_be_a_pair: bool,
    /// `{"type": "string"}` under `password` describes a tool's input, and holds no secret.
    has_schema_type: bool,
    has_other_keys: bool,
    pair_is_secret: bool,
    pair_value: Option<Range<usize>>,
}

/// Redacts valid JSON, and says whether that changed it. `None` if it is nested too deeply.
pub(super) fn redact(json: &mut String) -> Option<bool> {
    let mut cursor = Cursor::new(json.as_bytes());
    let (mut open, mut edits) = (Vec::<Container>::new(), Edits::default());
    while let Some(token) = cursor.peek() {
        let mut start = cursor.position();
        let (mut decoded, mut is_schema) = (None, false);
        match token {
            b',' | b':' => {
                cursor.advance(1);
                continue;
            }
            b'{' | b'[' if open.len() >= MAX_DEPTH => return None,
            b'{' | b'[' => {
                cursor.advance(1);
                open.push(Container::new(start, open.last()));
                continue;
            }
            b'}' | b']' => {
                cursor.advance(1);
                let closed = open.pop()?;
                start = closed.start;
                is_schema = closed.has_schema_type && !closed.has_other_keys;
                if let Some(value) = closed.pair_value.filter(|_| closed.pair_is_secret) {
                    hide(value, json, &mut edits);
                }
            }
            b'"' => {
                let string = decoded.insert(cursor.string::<false>().0.decode());
                if let Some(clean) = text::redact(str::from_utf8(string).ok()?) {
                    edits.replace(start..cursor.position(), serde_json::to_string(&clean).ok()?);
                }
            }
            _ => _ = cursor.scalar()?,
        }
        let value = start..cursor.position();
        let Some(container) = open.last_mut() else { break };
        if cursor.peek() == Some(b':') {
            let key = decoded?;
            container.role = Role::after_key(&key);
            container.has_other_keys |= !SCHEMA_KEYS.contains(&&*key);
        } else if container.is_secret(value.clone(), decoded.as_deref()) && !is_schema {
            hide(value, json, &mut edits);
        }
    }
    Some(edits.apply(json).map(|redacted| *json = redacted).is_some())
}

fn hide(value: Range<usize>, json: &str, edits: &mut Edits) {
    // These can hold no secret, and often say whether one is set.
    if !matches!(&json[value.clone()], "null" | "true" | "false" | r#""""# | "[]" | "{}") {
        edits.replace(value, REDACTED_JSON);
    }
}

impl Role {
    fn after_key(key: &[u8]) -> Self {
        if names_a_pair(key) {
            Self::PairName
        } else if holds_a_pairs_value(key) {
            Self::PairValue
        } else if key == b"type" {
            Self::Type
        } else {
            Self::Member(secrecy(key))
        }
    }
}

impl Container {
    fn new(start: usize, parent: Option<&Self>) -> Self {
        Self {
            start,
            role: Role::Element { follows_secret_name: false },
            may_be_a_pair: parent.is_some_and(|parent| matches!(parent.role, Role::Element { .. })),
            has_schema_type: false,
            has_other_keys: false,
            pair_is_secret: false,
            pair_value: None,
        }
    }

    /// Takes the next value, which is `text` if it is a string.
    fn is_secret(&mut self, value: Range<usize>, text: Option<&[u8]>) -> bool {
        match self.role {
            Role::Member(Secrecy::OfAnyValue) => return true,
            Role::Member(secrecy) => return text.is_some_and(|text| secrecy.covers(text)),
            Role::Type => self.has_schema_type = matches!(text, Some(b"string" | b"object")),
            Role::PairName => self.pair_is_secret |= text.is_some_and(is_secret),
            Role::PairValue => self.pair_value = Some(value),
            Role::Element { follows_secret_name } => {
                let is_flag = text.is_some_and(|text| text.starts_with(b"--"));
                let may_be_a_name = std::mem::take(&mut self.may_be_a_pair) || is_flag;
                let is_name =
                    |text: &[u8]| !text.iter().any(|byte| b"= ".contains(byte)) && is_secret(text);
                self.role = Role::Element {
                    follows_secret_name: may_be_a_name && text.is_some_and(is_name),
                };
                return follows_secret_name && !is_flag;
            }
        }
        false
    }
}
