//! Waiting for locks, and releasing stale ones.

use anyhow::Result;

use super::preflight::Access;
use super::session::Session;
use crate::model::stack::Stack;
use crate::model::state::Lock;

/// Called with `--auto-release-lock` once a lock has outlasted the timeout. `Ok` means that it is
/// gone and on the record; the error says why it was left.
pub fn release_if_stale(_session: &Session, _stack: &Stack, _access: &Access, _lock: &Lock) -> Result<()> {
    anyhow::bail!("PLACEHOLDER")
}
