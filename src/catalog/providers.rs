//! The schemas that ship with the catalog, so that a fresh runner starts no provider to get them.

use super::Catalog;
use crate::model::schema::{self, ProviderSchema};

impl Catalog {
    pub fn schema(&self, source: &str, version: &str) -> Option<ProviderSchema> {
        ProviderSchema::open(self.tree.read(&schema::path(source, version)).ok()??)
    }
}
