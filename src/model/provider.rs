//! The providers of a stack.

pub mod version;

use std::collections::BTreeMap;

use super::value::Body;

/// The source of `terraform_data`, which is part of the engine and never among a stack's providers.
pub const BUILT_IN: &str = "terraform.io/builtin/terraform";

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Provider {
    /// `namespace/type`, with the registry's host in front only where the consumer wrote one.
    pub source: String,
    /// Exact where the consumer, the lock file or the catalog allows that, else a constraint.
    pub version: Option<String>,
    pub config: Body,
    pub aliases: BTreeMap<String, Body>,
    /// Configurations (`aws`, `azurerm.hub`) that no entry uses and that do not work in this stack,
    /// each with the reason. Their bodies are empty, so nothing may be destroyed through them.
    pub unusable: BTreeMap<String, String>,
}

impl Provider {
    pub fn built_in() -> Self {
        Self { source: BUILT_IN.to_owned(), ..Self::default() }
    }

    pub fn exact_version(&self) -> Option<&str> {
        version::exact(self.version.as_deref()?)
    }
}

/// A source without the host of a public registry, since both serve the same providers.
pub fn short_source(source: &str) -> String {
    let source = source.to_lowercase();
    let hosts = ["registry.terraform.io/", "registry.opentofu.org/"];
    hosts.iter().find_map(|host| source.strip_prefix(host)).unwrap_or(&source).to_owned()
}

/// The version that a `.terraform.lock.hcl` holds for a source.
pub fn locked_version(lock: &str, source: &str) -> Option<String> {
    let quoted = |line: &str, key: &str| Some(line.trim_start().strip_prefix(key)?.split('"').nth(1)?.to_owned());
    let wanted = short_source(source);
    let mut lines = lock.lines();
    lines.find(|line| quoted(line, "provider").is_some_and(|found| short_source(&found) == wanted))?;
    lines.take_while(|line| !line.starts_with('}')).find_map(|line| quoted(line, "version"))
}

/// The provider of a configuration such as `azurerm.hub`.
pub fn local_name(configuration: &str) -> &str {
    configuration.split('.').next().unwrap_or(configuration)
}

/// The provider that a resource type belongs to unless its entry names another.
pub fn implied_by(type_name: &str) -> &str {
    type_name.split('_').next().unwrap_or(type_name)
}
