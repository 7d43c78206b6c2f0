//! State as the engine stored it. Y-IaC only reads it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value as Json};

use super::time::Time;

/// A unit records each entry of another unit that it uses as a resource with this prefix, because
/// state holds no other edge between units.
pub const MARKER_PREFIX: &str = "terraform_data.needs__";

/// The output through which a unit hands values to other units and stacks.
pub const EXPORTS_OUTPUT: &str = "y_iac_exports";

/// A stack's states by unit.
pub type States = BTreeMap<String, State>;

/// Holds secrets, so it has no `Debug`.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct State {
    pub version: u32,
    #[serde(default)]
    pub terraform_version: String,
    pub serial: u64,
    pub lineage: String,
    #[serde(default)]
    pub outputs: Map<String, Json>,
    #[serde(default)]
    pub resources: Vec<StateResource>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct StateResource {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub module: Option<String>,
    pub mode: String,
    #[serde(rename = "type")]
    pub type_name: String,
    pub name: String,
    /// As `provider["registry.opentofu.org/hashicorp/aws"].alias`.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub provider: String,
    #[serde(default)]
    pub instances: Vec<Json>,
    #[serde(flatten)]
    pub rest: Map<String, Json>,
}

impl State {
    /// The resources that stand for real objects: no data sources and no markers.
    pub fn objects(&self) -> impl Iterator<Item = &StateResource> {
        self.resources.iter().filter(|r| r.mode == "managed" && !r.is_marker() && !r.instances.is_empty())
    }
}

impl StateResource {
    pub fn address(&self) -> String {
        let module = self.module.as_ref().map(|module| format!("{module}.")).unwrap_or_default();
        let data = if self.mode == "data" { "data." } else { "" };
        format!("{module}{data}{}.{}", self.type_name, self.name)
    }

    pub fn is_marker(&self) -> bool {
        self.address().starts_with(MARKER_PREFIX)
    }
}

/// A lock on one unit's state.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Lock {
    pub unit: String,
    pub id: String,
    pub who: String,
    pub operation: String,
    pub created: Option<Time>,
}
