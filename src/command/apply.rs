//! `y-iac apply`.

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
    /// Do not ask first
    #[arg(long)]
    pub auto_approve: bool,
    /// Apply only what this review showed; may be repeated, oldest first
    #[arg(long, value_name = "FILE")]
    pub review: Vec<std::path::PathBuf>,
    /// Without a review, refuse any change.
    #[arg(skip)]
    pub review_required: bool,
}

pub fn run(_session: &Session, _request: &Request, _record: &mut Record) -> Result<()> {
    anyhow::bail!("PLACEHOLDER")
}
