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

/// The provider of a configuration such as `azurerm.hub`.
pub fn local_name(configuration: &str) -> &str {
    configuration.split('.').next().unwrap_or(configuration)
}

/// The provider that a resource type belongs to unless its entry names another.
pub fn implied_by(type_name: &str) -> &str {
    type_name.split('_').next().unwrap_or(type_name)
}

/// The versions that a `.terraform.lock.hcl` holds, by full source.
pub fn locked_versions(lock: &str) -> Result<BTreeMap<String, String>, hcl_edit::parser::Error> {
    let version = |block: &hcl_edit::structure::Block| {
        let version = block.body.get_attribute("version")?.value.as_str()?;
        Some((block.labels.first()?.as_str().to_owned(), version.to_owned()))
    };
    Ok(hcl_edit::parser::parse_body(lock)?.get_blocks("provider").filter_map(version).collect())
}

/// The version among those that is for a source, from either public registry.
pub fn locked_version(versions: &BTreeMap<String, String>, source: &str) -> Option<String> {
    versions.iter().find(|(own, _)| short_source(own) == short_source(source)).map(|(_, version)| version.clone())
}
