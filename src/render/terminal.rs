//! Results on a terminal.

use crate::model::record::{Record, StackResult};

/// A stack's problems, diff, gates, notes and failure.
pub fn stack(result: &StackResult, _color: bool) -> String {
    format!("{result:#?}") // PLACEHOLDER
}

/// The run's own problems, notes and failure, and the closing verdict where it has stacks.
pub fn ending(record: &Record, _color: bool) -> String {
    format!("{:#?}", record.failure) // PLACEHOLDER
}
