//! `y-iac drift`.

use anyhow::Result;

use super::session::Session;
use crate::model::record::Record;

#[derive(Clone, Default, clap::Args)]
pub struct Request {
    /// Names or globs; every stack by default
    #[arg(value_name = "STACK")]
    pub stacks: Vec<String>,
    /// Also send tickets and messages
    #[arg(long)]
    pub notify: bool,
    /// Exit 2 when there is drift
    #[arg(long)]
    pub detailed_exitcode: bool,
}

pub fn run(_session: &Session, _request: &Request, _record: &mut Record) -> Result<()> {
    anyhow::bail!("PLACEHOLDER")
}

/// Analyses the scan in `record`, whose stacks may come from several shards, and notifies if asked.
/// `previous` is the last scan's record, where there is one.
pub fn conclude(_session: &Session, _notify: bool, _previous: Option<&Record>, _record: &mut Record) -> Result<()> {
    anyhow::bail!("PLACEHOLDER")
}
