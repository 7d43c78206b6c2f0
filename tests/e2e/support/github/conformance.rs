//! Holds the stand-in, and what was sent to it, to GitHub's published schema.

use serde_json::{Value, json};

use super::{GitHub, State};
use crate::support::server::Request;
use crate::support::spec::Spec;

const FILE: &str = "github-rest-subset.openapi.json";

impl State {
    /// Keeps the largest body of each kind.
    pub(super) fn keep_sample(&mut self, route: &str, request: &Request, status: u16, reply: &Value) {
        let path = format!("/repos/{{owner}}/{{repo}}/{route}").replace('/', "~1");
        let sent = Some(("requestBody".to_owned(), request.json())).filter(|(_, body)| !body.is_null());
        for (part, body) in sent.into_iter().chain([(format!("responses/{status}"), reply.clone())]) {
            let method = request.method.to_lowercase();
            let kept = self.samples.entry(format!("/paths/{path}/{method}/{part}/content/application~1json/schema"));
            let kept = kept.or_insert(json!(0));
            if body.to_string().len() > kept.to_string().len() {
                *kept = body;
            }
        }
    }
}

impl GitHub {
    /// The stand-in sends only the fields that are read. Each must be in the schema, with its type.
    pub fn conforms(&self) {
        let Some(path) = crate::support::shared(&format!("specs/{FILE}")) else { return };
        let document: Value = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
        let spec = Spec::open(FILE);
        for (pointer, sample) in &self.state().samples {
            let schema = document.pointer(pointer).expect(pointer);
            spec.check(pointer, &completed(&document, schema, Some(sample)));
        }
    }
}

/// `value` with made-up values for the required fields that it leaves out.
fn completed(document: &Value, schema: &Value, value: Option<&Value>) -> Value {
    if let Some(reference) = schema["$ref"].as_str() {
        return completed(document, document.pointer(&reference[1..]).unwrap(), value);
    }
    if let Some(first) = ["oneOf", "anyOf", "allOf"].iter().find_map(|choice| schema[choice].get(0)) {
        return completed(document, first, value);
    }
    match (schema["type"].as_str(), value) {
        (_, None) if schema["nullable"] == true => Value::Null,
        (_, None) if schema["enum"].is_array() => schema["enum"][0].clone(),
        (Some("array"), Some(Value::Array(items))) => {
            items.iter().map(|item| completed(document, &schema["items"], Some(item))).collect()
        }
        (Some("object"), None | Some(Value::Object(_))) => {
            let given =
                value.and_then(Value::as_object).into_iter().flat_map(|fields| fields.keys().map(String::as_str));
            let required = schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
            let field = |name: &str| {
                let own = schema["properties"].get(name).unwrap_or_else(|| panic!("GitHub has no field `{name}`"));
                (name.to_owned(), completed(document, own, value.and_then(|value| value.get(name))))
            };
            Value::Object(given.chain(required).map(field).collect())
        }
        (_, Some(value)) => value.clone(),
        (Some("array"), None) => json!([]),
        (Some("boolean"), None) => json!(false),
        (Some("integer" | "number"), None) => json!(1),
        (_, None) => json!("x"),
    }
}
