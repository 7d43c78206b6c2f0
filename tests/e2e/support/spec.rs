//! Checking requests and replies against the services' published schemas.

use serde_json::{Value, json};

pub struct Spec(Option<Value>);

impl Spec {
    /// Checks nothing, and says so, where the schemas are absent.
    pub fn open(file: &str) -> Self {
        Self(super::shared(&format!("specs/{file}")).map(|path| {
            let mut document = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
            allow_nulls(&mut document);
            document
        }))
    }

    /// What is wrong with `value` by the schema at a JSON pointer; the empty one is the whole document.
    pub fn faults(&self, pointer: &str, value: &Value) -> Vec<String> {
        let Some(document) = &self.0 else { return Vec::new() };
        let mut schema = document.pointer(pointer).unwrap_or_else(|| panic!("no {pointer} in the spec")).clone();
        let mut options = jsonschema::options().should_validate_formats(false);
        if let Some(schemas) = document.pointer("/components/schemas") {
            schema = json!({ "allOf": [schema], "components": { "schemas": used(&schema, schemas) } });
            options = options.with_draft(jsonschema::Draft::Draft4);
        }
        let validator = options.build(&schema).unwrap();
        validator.iter_errors(value).map(|error| format!("{}: {error}", error.instance_path())).collect()
    }

    #[track_caller]
    pub fn check(&self, pointer: &str, value: &Value) {
        assert_eq!(self.faults(pointer, value), Vec::<String>::new(), "{pointer} in {value:#}");
    }
}

/// The components that a schema refers to. A validator for all of them takes seconds to build.
fn used(schema: &Value, all: &Value) -> Value {
    let mut found = serde_json::Map::new();
    let mut texts = vec![schema.to_string()];
    while let Some(text) = texts.pop() {
        for name in text.split("#/components/schemas/").skip(1).filter_map(|rest| rest.split('"').next()) {
            if found.insert(name.to_owned(), all[name].clone()).is_none() {
                texts.push(all[name].to_string());
            }
        }
    }
    found.into()
}

/// Turns OpenAPI's `nullable` into JSON Schema.
fn allow_nulls(schema: &mut Value) {
    match schema {
        Value::Array(items) => items.iter_mut().for_each(allow_nulls),
        Value::Object(fields) => {
            fields.values_mut().for_each(allow_nulls);
            if fields.get("nullable") == Some(&json!(true)) {
                fields.remove("nullable");
                *schema = json!({ "anyOf": [schema.take(), { "type": "null" }] });
            }
        }
        _ => {}
    }
}
