//! Running the gates on a planned stack.

use super::preview::{Options, Preview};
use super::session::Session;
use crate::model::record::StackResult;

/// Fills in `result.gates`, and fails `result` with a refusal when one of them blocks.
pub fn run(_session: &Session, _options: &Options, _preview: &Preview, _result: &mut StackResult) {} // PLACEHOLDER

/// Writes the findings where `--sarif` says.
pub fn write_sarif(
    _session: &Session,
    _path: &std::path::Path,
    _record: &crate::model::record::Record,
) -> anyhow::Result<()> {
    Ok(()) // PLACEHOLDER
}
