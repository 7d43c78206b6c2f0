//! `y-iac collect`.

use anyhow::Result;

use super::session::Session;
use crate::model::record::Record;

#[derive(Clone, Default, clap::Args)]
pub struct Request {
    #[arg(value_name = "RECORD", required = true)]
    pub records: Vec<std::path::PathBuf>,
}

pub fn run(_session: &Session, _request: &Request, _record: &mut Record) -> Result<()> {
    anyhow::bail!("PLACEHOLDER")
}
