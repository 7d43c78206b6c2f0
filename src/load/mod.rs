//! YAML to checked stacks. Pure: files come from a tree, and schemas from the caller.

use std::sync::Arc;

use crate::model::diagnostic::{Diagnostic, Diagnostics};
use crate::model::provider::Provider;
use crate::model::schema::ProviderSchema;
use crate::model::settings::{EngineSetting, Settings};
use crate::model::stack::Stack;
use crate::model::tree::Tree;

/// Gives a provider's schema. `None` loads without checking or typing that provider's arguments.
pub type Schemas<'a> =
    &'a dyn Fn(&EngineSetting, &Provider, Option<&str>) -> anyhow::Result<Option<Arc<ProviderSchema>>>;

/// A consumer's repository at one moment. Each file is parsed once.
pub struct Repository {
    pub tree: Arc<dyn Tree>,
}

// PLACEHOLDER
impl Repository {
    /// `catalog` gives the default settings, the providers and the modules.
    pub fn open(tree: Arc<dyn Tree>, _catalog: Arc<dyn Tree>) -> Self {
        Self { tree }
    }

    /// The folders that hold a `resources.yaml`, sorted.
    pub fn yaml_stacks(&self) -> Vec<String> {
        Vec::new()
    }

    /// The settings in force in any folder, whether or not it exists; `.` is the root.
    pub fn settings(&self, _folder: &str) -> Result<Settings, Diagnostics> {
        Ok(Settings::default())
    }

    /// A YAML stack and its warnings. Mistakes in it are a `Diagnostics` error.
    pub fn stack(&self, _name: &str, _schemas: Schemas) -> anyhow::Result<(Stack, Vec<Diagnostic>)> {
        anyhow::bail!("PLACEHOLDER")
    }
}
