//! `y-iac destroy`.

use anyhow::Result;

use super::session::Session;
use super::{apply, preview};
use crate::model::record::Record;

#[derive(Clone, Default, clap::Args)]
pub struct Request {
    /// Names or globs
    #[arg(value_name = "STACK", required = true)]
    pub stacks: Vec<String>,
    #[command(flatten)]
    pub options: preview::Options,
    /// Do not ask first
    #[arg(long)]
    pub auto_approve: bool,
}

pub fn run(session: &Session, request: &Request, record: &mut Record) -> Result<()> {
    let Request { stacks, options, auto_approve } = request.clone();
    let options = preview::Options { destroy: true, ..options };
    apply::run(session, &apply::Request { stacks, options, auto_approve, ..Default::default() }, record)
}
