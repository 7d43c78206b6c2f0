//! Writing a provider's values as YAML.

use anyhow::Result;
use serde_json::Value as Json;

pub fn text(value: &Json) -> Result<String> {
    Ok(serde_saphyr::to_string(value)?)
}

/// The value with no text in it that would be read as an expression, and without the nulls within it.
pub fn literal(value: &Json) -> Json {
    fn inner(value: &Json, top: bool) -> Json {
        match value {
            Json::String(text) => escaped(text).into(),
            Json::Array(items) => items.iter().map(|item| inner(item, false)).collect(),
            Json::Object(fields) => {
                let kept = fields.iter().filter(|(_, field)| top || !field.is_null());
                kept.map(|(name, field)| (escaped(name), inner(field, false))).collect()
            }
            other => other.clone(),
        }
    }
    inner(value, true)
}

pub fn escaped(text: &str) -> String {
    text.replace("${", "$${")
}

/// What providers store for an argument that was never set.
pub fn is_zero(value: &Json) -> bool {
    match value {
        Json::Null | Json::Bool(false) => true,
        Json::Bool(true) => false,
        Json::Number(number) => number.as_f64() == Some(0.0),
        Json::String(text) => text.is_empty(),
        Json::Array(items) => items.is_empty(),
        Json::Object(fields) => fields.is_empty(),
    }
}

/// The scalar at a dotted path such as `tags.Name` or `metadata.0.name`.
pub fn scalar_at(value: &Json, path: &str) -> Option<String> {
    match value.pointer(&format!("/{}", path.replace('.', "/")))? {
        Json::String(text) => Some(text.clone()).filter(|text| !text.is_empty()),
        scalar @ (Json::Number(_) | Json::Bool(_)) => Some(scalar.to_string()),
        _ => None,
    }
}
