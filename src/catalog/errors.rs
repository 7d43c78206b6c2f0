//! The error catalog.

use anyhow::Result;

impl super::Catalog {
    /// Go regular expressions for the failures that Terragrunt should retry.
    pub fn retry_patterns(&self) -> Result<Vec<String>> {
        Ok(Vec::new()) // PLACEHOLDER
    }
}
