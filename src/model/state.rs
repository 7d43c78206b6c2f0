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
