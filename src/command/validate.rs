//! `y-iac validate`.

use anyhow::Result;

use super::session::Session;
use crate::model::record::Record;

#[derive(Clone, Default, clap::Args)]
pub struct Request {
    /// Names or globs; every stack by default
    #[arg(value_name = "STACK")]
    pub stacks: Vec<String>,
}

pub fn run(_session: &Session, _request: &Request, _record: &mut Record) -> Result<()> {
    anyhow::bail!("PLACEHOLDER")
}

/// A provider's schema at the version that the stack pins; `lock` is its committed lock file.
pub fn schema(
    _session: &Session,
    _engine: &crate::model::settings::EngineSetting,
    _provider: &crate::model::provider::Provider,
    _lock: Option<&str>,
) -> Result<Option<std::sync::Arc<crate::model::schema::ProviderSchema>>> {
    Ok(None) // PLACEHOLDER
}
