//! `y-iac plan`.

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
    /// Exit 2 when there are changes
    #[arg(long)]
    pub detailed_exitcode: bool,
    /// Save the review, for `apply --review`
    #[arg(long, value_name = "FILE")]
    pub out: Option<std::path::PathBuf>,
}

pub fn run(_session: &Session, _request: &Request, _record: &mut Record) -> Result<()> {
    anyhow::bail!("PLACEHOLDER")
}
