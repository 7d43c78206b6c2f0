//! Reading a backend's states and locks, without locking.

use anyhow::Result;

use super::program::Engine;
use crate::model::backend::Backend;
use crate::model::state::{Lock, States};

pub struct Store {}

#[derive(Clone, Default, PartialEq)]
pub struct Snapshot {
    /// Of the stack's own units, not those of a stack in a folder below it.
    pub states: States,
    pub locks: Vec<Lock>,
}

// PLACEHOLDER
impl Store {
    /// `backend.options` and `engine.vars` hold the credentials, else the environment does.
    pub fn open(_backend: &Backend, _engine: &Engine) -> Result<Self> {
        Ok(Self {})
    }

    /// `declared` are the units to ask the engine for when the backend cannot be listed.
    pub fn read(&self, _stack: &str, _declared: &[&str]) -> Result<Snapshot> {
        Ok(Snapshot::default())
    }
}
