//! Writing runs to the audit archive.

use anyhow::Result;

use super::session::Session;
use crate::model::record::{Record, StackResult};
use crate::model::stack::Stack;

/// Runs before a stack is changed. An error stops that.
pub fn before_change(_session: &Session, _stack: &Stack, _record: &Record, _planned: &StackResult) -> Result<()> {
    Ok(()) // PLACEHOLDER
}

/// Runs once at the end of every command, failed or cancelled too. The redacted plans and the apply
/// events are in `session.evidence`.
pub fn store(_session: &Session, _record: &mut Record) -> Result<()> {
    Ok(()) // PLACEHOLDER
}
