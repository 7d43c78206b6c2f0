//! The pull-request comment and the job summary.

use crate::model::record::Record;

/// At most `limit` bytes. Diffs are shed first, and the verdict never.
pub fn report(_record: &Record, _limit: usize) -> String {
    String::new() // PLACEHOLDER
}

/// Each failure in full, or `None` when there is none.
pub fn errors(_record: &Record) -> Option<String> {
    None // PLACEHOLDER
}
