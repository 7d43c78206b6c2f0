//! `y-iac changed`.

use anyhow::Result;

use super::session::Session;
use crate::model::record::Record;

#[derive(Clone, Default, clap::Args)]
pub struct Request {
    /// The commit to compare with
    #[arg(long, value_name = "REF")]
    pub base: String,
}

pub fn run(_session: &Session, _request: &Request, _record: &mut Record) -> Result<()> {
    anyhow::bail!("PLACEHOLDER")
}

/// The affected stacks as `selected` or `removed`, each with its reasons. A removed stack that still
/// has resources carries a refusal. Without a base, or when it cannot be found, all are selected.
pub fn select(
    _session: &Session,
    _base: Option<&str>,
    _record: &mut Record,
) -> Result<Vec<crate::model::record::StackResult>> {
    anyhow::bail!("PLACEHOLDER")
}

/// Shares stacks among at most `most` runners.
pub fn matrix(_session: &Session, _stacks: &[String], _most: usize) -> crate::model::selection::Matrix {
    Default::default() // PLACEHOLDER
}
