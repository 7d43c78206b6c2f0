//! What must hold before any engine call.

use anyhow::Result;

use super::session::Session;
use crate::engine::program::Engine;
use crate::model::backend::Backend;
use crate::model::stack::Stack;

/// All that it takes to reach a stack's state and cloud.
#[derive(Clone)]
pub struct Access {
    /// With credentials and each `TF_VAR_` secret in its variables.
    pub engine: Engine,
    /// With the state's own identity among its options, so it may hold secrets. `None` for a root.
    pub backend: Option<Backend>,
}

pub fn check(session: &Session, stack: &Stack) -> Result<Access> {
    Ok(Access { engine: session.engine(&stack.settings)?, backend: stack.settings.backend.clone() }) // PLACEHOLDER
}

/// For work on state alone: no provider's credentials and no secrets are asked for.
pub fn state_only(session: &Session, stack: &Stack) -> Result<Access> {
    check(session, stack) // PLACEHOLDER
}

/// What pre-flight keeps for the length of a session.
#[derive(Default)]
pub struct Memo {}

/// Adds what these providers need, by their sources, for those that only a state still names.
pub fn admit(_session: &Session, _stack: &Stack, _access: &mut Access, _sources: &[&str]) -> Result<()> {
    Ok(()) // PLACEHOLDER
}
