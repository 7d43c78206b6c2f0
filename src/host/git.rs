//! The `git` program.

use std::path::Path;
use std::sync::Arc;

use anyhow::Result;

use crate::model::tree::Tree;

/// The commit that is checked out at `dir`.
pub fn head(_dir: &Path) -> Option<String> {
    None // PLACEHOLDER
}

/// `owner/name` from the `origin` remote.
pub fn repository(_dir: &Path) -> Option<String> {
    None // PLACEHOLDER
}

/// The files below `dir` as they were at a commit, which is fetched if the clone lacks it.
pub fn tree_at(_dir: &Path, _reference: &str) -> Result<Arc<dyn Tree>> {
    anyhow::bail!("PLACEHOLDER")
}
