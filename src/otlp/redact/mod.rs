//! Redaction. Pure: it turns an event into another, or into nothing.

mod attributes;
mod credentials;
mod edits;
mod exact;
mod named;
mod names;
mod shapes;
mod text;

use std::panic::{AssertUnwindSafe, catch_unwind};

use serde_json::Value;

use super::Event;

/// What a redaction rule fails with. It is dropped unread, since it may quote the event.
pub type RuleError = Box<dyn std::error::Error + Send + Sync>;

type Rule = Box<dyn Fn(&mut Value) -> Result<(), RuleError> + Send + Sync>;

const REDACTED: &str = "[REDACTED]";
const REDACTED_JSON: &str = r#""[REDACTED]""#;

#[derive(Default)]
pub(super) struct Redactor {
    pub(super) rules: Vec<Rule>,
    pub(super) keeps_credentials: bool,
}

impl Redactor {
    /// `None` if the event must be withheld.
    pub(super) fn redact<Kind>(&self, mut event: Event<Kind>) -> Option<Event<Kind>> {
        catch_unwind(AssertUnwindSafe(|| self.apply(&mut event))).ok()??;
        Some(event)
    }

    fn apply<Kind>(&self, event: &mut Event<Kind>) -> Option<()> {
        let rules = |value: &mut Value| self.rules.iter().try_for_each(|rule| rule(value).ok());
        match &mut event.session {
            _ if self.rules.is_empty() => {}
            Some((_, content)) => *content = exact::edit_as_value(content, rules)?,
            None => attributes::edit_as_value(&mut event.attributes, rules)?,
        }
        // Last, so that no rule can put a credential back.
        if !self.keeps_credentials {
            if let Some((_, content)) = &mut event.session {
                credentials::redact(content)?;
            }
            attributes::redact_credentials(&mut event.attributes)?;
        }
        Some(())
    }
}

#[cfg(test)]
mod tests;
