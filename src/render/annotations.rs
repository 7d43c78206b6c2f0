//! Workflow commands that put problems, failures and findings on their YAML lines.

use crate::model::record::Record;

/// `prefix` is the path from the checkout's top to the root, empty or ending in `/`.
pub fn commands(_record: &Record, _prefix: &str) -> Vec<String> {
    Vec::new() // PLACEHOLDER
}
