//! Existing Terraform root modules and Terragrunt folders as stacks.

use std::collections::BTreeMap;

use anyhow::Result;

use super::preview::{Options, Preview};
use super::session::Session;
use crate::load::Repository;
use crate::model::diagnostic::Diagnostics;
use crate::model::stack::StackKind;

/// The folders that `roots` lists, or all that are found when there is no `config.yaml`.
pub fn find(_repository: &Repository) -> Result<BTreeMap<String, StackKind>, Diagnostics> {
    Ok(BTreeMap::new()) // PLACEHOLDER
}

/// The stacks that a Terragrunt folder depends on, which go first.
pub fn needs(_session: &Session, _name: &str) -> Vec<String> {
    Vec::new() // PLACEHOLDER
}

/// A hash of the root's files, its local modules and its includes, for the review.
pub fn declaration_hash(_session: &Session, _name: &str) -> Result<String> {
    anyhow::bail!("PLACEHOLDER")
}

/// Plans the root as it is, and fills in `preview.plan`, `scan_dir`, `tools`, `backend` and `locations`.
/// The saved plan is kept below `preview.dir`.
pub fn plan(_session: &Session, _options: &Options, _preview: &mut Preview) -> Result<()> {
    anyhow::bail!("PLACEHOLDER")
}

/// Applies the saved plan, and hands over each line of the engine's `-json` output.
pub fn apply(_session: &Session, _preview: &Preview, _on_line: &mut dyn FnMut(&str)) -> Result<()> {
    anyhow::bail!("PLACEHOLDER")
}

/// A root's saved plan. What planning left in the workspace goes when this is dropped.
pub struct Planned {} // PLACEHOLDER
