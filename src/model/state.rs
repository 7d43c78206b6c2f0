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
        self.address.strip_prefix(address).filter(|rest| rest.is_empty() || rest.starts_with(['[', '.']))
    }
}

impl State {
    pub fn instances(&self) -> impl Iterator<Item = Instance<'_>> {
        self.objects().flat_map(|resource| {
            resource.instances.iter().map(move |stored| {
                let key = stored.get("index_key").map(|key| format!("[{key}]")).unwrap_or_default();
                let key = key.replace("${", "$${").replace("%{", "%%{");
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

/// A state that holds objects which nothing declares.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Orphan {
    pub stack: String,
    pub unit: String,
    pub objects: usize,
    /// Its URL or path.
    pub place: String,
}

impl std::fmt::Display for Orphan {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}, unit {}: {} in {}", self.stack, self.unit, objects(self.objects), self.place)
    }
}

/// `1 object`, `2 objects`.
pub fn objects(count: usize) -> String {
    format!("{count} object{}", if count == 1 { "" } else { "s" })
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
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Lock {
    pub unit: String,
    /// Empty when the lock has no record that can be read.
    pub id: String,
    pub who: String,
    pub operation: String,
    pub created: Option<Time>,
    /// The run of Y-IaC that took it, where that is known.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub run: Option<Run>,
}

/// The note that a run keeps beside a stack's states while it may hold their locks. The engine
/// puts only `user@host` in a lock, which in a container names nothing.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Run {
    pub format: u32,
    pub run_id: String,
    pub started_at: Time,
    pub host: String,
    /// The process's number and start time, as `4242:98765`.
    pub process: String,
    pub repository: Option<String>,
    pub workflow_run: Option<u64>,
    pub attempt: Option<u64>,
    pub url: Option<String>,
}

impl Lock {
    /// Reads the engine's lock record. A lock whose record is damaged is held all the same.
    pub fn parse(unit: &str, record: &[u8]) -> Self {
        let record: Json = serde_json::from_slice(record).unwrap_or_default();
        let text = |name| record[name].as_str().unwrap_or_default().to_owned();
        let operation = text("Operation").trim_start_matches("OperationType").to_lowercase();
        let created = text("Created").parse().ok();
        Self { unit: unit.to_owned(), id: text("ID"), who: text("Who"), operation, created, run: None }
    }

    /// Finds its run: the last one that started on the lock's host before the lock was taken.
    pub fn attribute(&mut self, runs: &[Run]) {
        self.run = runs.iter().filter(|run| self.may_belong_to(run)).max_by_key(|run| run.started_at).cloned();
    }

    pub fn may_belong_to(&self, run: &Run) -> bool {
        self.who.rsplit('@').next() == Some(&run.host) && self.created.is_some_and(|created| run.started_at <= created)
    }

    /// The holder, age and run, in a line.
    pub fn describe(&self, now: Time) -> String {
        let Self { unit, id, who, operation, .. } = self;
        if id.is_empty() {
            return format!("unit {unit} is locked, and the lock does not say by whom");
        }
        let age = match self.created.map(|created| (now - created).num_minutes().max(0)) {
            None => "an unknown time".to_owned(),
            Some(minutes @ ..120) => format!("{minutes} min"),
            Some(minutes @ ..2880) => format!("{} h {} min", minutes / 60, minutes % 60),
            Some(minutes) => format!("{} days", minutes / 1440),
        };
        let run = match &self.run {
            Some(Run { run_id, url: Some(url), .. }) => format!("run {run_id}, {url}"),
            Some(Run { run_id, .. }) => format!("run {run_id}"),
            None => "run unknown".to_owned(),
        };
        format!("unit {unit} has been locked for {age} by {who} ({operation}, {run}); lock ID {id}")
    }
}
