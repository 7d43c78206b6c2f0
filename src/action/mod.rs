//! The container's entry point: inputs and the event to the same requests as the command line.

use anyhow::Result;

use crate::model::record::Record;

/// `record` starts out with its run ID, and is what the run leaves behind.
pub fn run(_record: &mut Record) -> Result<()> {
    anyhow::bail!("PLACEHOLDER")
}
