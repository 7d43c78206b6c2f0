//! State as the engine stored it. Y-IaC only reads it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value as Json};

use super::address;

/// A unit records each entry of another unit that it uses as a resource with this prefix, because
/// state holds no other edge between units.
pub const MARKER_PREFIX: &str = "terraform_data.needs__";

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

/// One object in a state.
pub struct Instance<'a> {
    /// With its key, as `aws_subnet.web["a"]`.
    pub address: String,
    pub resource: &'a StateResource,
    pub stored: &'a Json,
}

impl Instance<'_> {
    pub fn attributes(&self) -> &Json {
        &self.stored["attributes"]
    }

    pub fn id(&self) -> Option<&str> {
        self.attributes()["id"].as_str()
    }

    /// The rest of its address, if `address` names it, its resource or a module around it.
    pub fn below(&self, address: &str) -> Option<&str> {
        address::below(&self.address, address)
    }
}

impl State {
    /// The resources that stand for real objects: no data sources and no markers.
    pub fn objects(&self) -> impl Iterator<Item = &StateResource> {
        self.resources.iter().filter(|r| r.mode == "managed" && !r.is_marker() && !r.instances.is_empty())
    }

    pub fn instances(&self) -> impl Iterator<Item = Instance<'_>> {
        self.objects().flat_map(|resource| {
            resource.instances.iter().map(move |stored| {
                let key = stored.get("index_key").map(address::instance_key).unwrap_or_default();
                Instance { address: format!("{}{key}", resource.address()), resource, stored }
            })
        })
    }

    /// Whether it holds neither an object nor an output.
    pub fn is_blank(&self) -> bool {
        self.outputs.is_empty() && self.objects().next().is_none()
    }

    /// Whether both hold the same objects and outputs. A backend sets the serial and the lineage itself.
    pub fn holds_the_same(&self, other: &Self) -> bool {
        fn objects(state: &State) -> BTreeMap<(String, Option<&str>), &Json> {
            state
                .instances()
                .map(|one| ((one.address, one.stored["deposed"].as_str()), &one.stored["attributes"]))
                .collect()
        }
        fn outputs(state: &State) -> BTreeMap<&String, &Json> {
            state.outputs.iter().map(|(name, output)| (name, &output["value"])).collect()
        }
        objects(self) == objects(other) && outputs(self) == outputs(other)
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
