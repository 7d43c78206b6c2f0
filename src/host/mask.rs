//! The one masker in front of every sink.

use std::borrow::Cow;

/// Learns a secret, and its encoded forms.
pub fn add(_secret: &str) {} // PLACEHOLDER

/// Learns the credentials among this process's environment variables.
pub fn add_environment() {} // PLACEHOLDER

pub fn apply(text: &str) -> Cow<'_, str> {
    Cow::Borrowed(text) // PLACEHOLDER
}

/// A copy of a record or a payload with its free text masked and its structure intact.
pub fn json(value: &impl serde::Serialize) -> serde_json::Result<serde_json::Value> {
    serde_json::to_value(value) // PLACEHOLDER
}
