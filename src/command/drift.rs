//! `y-iac drift`.

use std::path::PathBuf;

use anyhow::Result;

use super::session::Session;
use crate::model::record::Record;

#[derive(Clone, Default, clap::Args)]
pub struct Request {
    /// Names or globs; every stack by default
    #[arg(value_name = "STACK")]
    pub stacks: Vec<String>,
    #[command(flatten)]
    pub options: super::preview::Options,
    #[command(flatten)]
    pub telling: Telling,
    /// Leave out the stacks that `drift.cadence` says are not due
    #[arg(long)]
    pub scheduled: bool,
    /// Leave out changes that were merged but never applied
    #[arg(long)]
    pub outside_only: bool,
    /// Exit 2 when there is drift
    #[arg(long)]
    pub detailed_exitcode: bool,
}

/// Whether and how a scan's conclusion is sent. `collect` takes these flags too.
#[derive(Clone, Default, clap::Args)]
pub struct Telling {
    /// Also send tickets and messages
    #[arg(long)]
    pub notify: bool,
    /// Print what --notify would send, and send nothing
    #[arg(long)]
    pub dry_run: bool,
    /// The last scan's record; by default the archive's
    #[arg(long, value_name = "FILE")]
    pub previous: Option<PathBuf>,
}

pub fn run(_session: &Session, _request: &Request, _record: &mut Record) -> Result<()> {
    anyhow::bail!("PLACEHOLDER")
}

/// Analyses the scan in `record`, whose stacks may come from several shards, and notifies if asked.
pub fn conclude(_session: &Session, _telling: &Telling, _record: &mut Record) -> Result<()> {
    anyhow::bail!("PLACEHOLDER")
}
