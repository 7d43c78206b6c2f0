//! Running the gates on a planned stack.

use super::preview::{Options, Preview};
use super::session::Session;
use crate::model::record::StackResult;

/// What the gates keep for the length of a session.
#[derive(Default)]
pub struct Memo {}

/// A scan that is under way. Dropping it waits for the scanner.
#[derive(Default)]
pub struct Started {}

/// Starts the scanner on the flat root, so that it runs while the engine plans.
pub fn start(_: &Session, _: &Options, _: &crate::model::stack::Stack, _scan_dir: &std::path::Path) -> Started {
    Started {} // PLACEHOLDER
}

/// Like `run`, with the scan that `start` began.
pub fn finish(_: &Session, _: &Options, _: &Preview, _: Started, _: &mut StackResult) {} // PLACEHOLDER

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
