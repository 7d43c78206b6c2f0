//! The audit archive's settings and entries, and the timeline that is read from them.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::change::{Action, Cause};
use super::gate::{Outcome, Waiver};
use super::record::{Record, StackResult, Status};
use super::surgery::Surgery;
use super::time::Time;

pub const FORMAT: u32 = 1;

/// The audit archive.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct AuditSettings {
    /// Where runs are archived: `s3://bucket/prefix`, `az://account/container/prefix`, `gs://bucket/prefix` or
    /// `file:///folder`. A production stack is not changed without it.
    pub url: Option<String>,
}

/// What one run did to one stack.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    pub format: u32,
    /// `plan`, `apply`, `destroy`, `drift`, `waiver`, or an operation on state.
    pub kind: String,
    pub stack: String,
    pub time: Time,
    /// Written before the change. A run that ends writes a second entry.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub started: bool,
    /// How many changes there are of each action.
    #[serde(default)]
    pub totals: BTreeMap<String, usize>,
    /// The run's record, without the other stacks.
    pub record: Record,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Timeline {
    /// Oldest first.
    pub entries: Vec<Event>,
    /// Whether the limit left out older entries.
    pub more: bool,
    /// The latest spell of drift of each resource that was asked for.
    pub drift: Vec<Spell>,
    /// How many of the archive's entries were read for this answer.
    pub read: usize,
}

/// An entry as the timeline shows it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Event {
    pub time: Time,
    pub run_id: String,
    pub kind: String,
    pub stack: String,
    /// Absent for a waiver, an operation on state, and a change that never reported its end.
    pub status: Option<Status>,
    pub unfinished: bool,
    pub commit: String,
    pub pull_request: Option<u64>,
    pub actor: Option<String>,
    pub approvers: Vec<String>,
    pub run_url: Option<String>,
    pub changes: Vec<Touch>,
    pub gates: BTreeMap<String, Outcome>,
    pub waivers: Vec<Waiver>,
    pub surgery: Vec<Surgery>,
    pub failure: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Touch {
    pub address: String,
    pub action: Action,
    pub cause: Cause,
    pub attributes: Vec<String>,
}

/// A run of scans that all found one resource drifted.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Spell {
    pub stack: String,
    pub address: String,
    /// As the first of the scans gave it.
    pub cause: Cause,
    /// The last scan before it that found the resource in sync.
    pub last_clean: Option<Moment>,
    /// The applies that touched the resource between that scan and the next.
    pub applies: Vec<Moment>,
    pub first_seen: Moment,
    pub last_seen: Moment,
    /// The first scan after it that found the resource in sync.
    pub clean_again: Option<Moment>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Moment {
    pub time: Time,
    pub run_id: String,
    pub actor: Option<String>,
}

/// An entry's key in the archive, and what the key alone says about it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Key {
    pub time: Time,
    pub run_id: String,
    pub stack: String,
    pub kind: String,
    pub started: bool,
    /// Kept for six years rather than one.
    pub production: bool,
}

/// What the index finds entries by.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Subject {
    /// Any address of this entry of a stack.
    Address(String),
    /// A login in lower case.
    Person(String),
    Run(String),
}

impl Entry {
    pub fn result(&self) -> Option<&StackResult> {
        self.record.stacks.first()
    }

    /// Every address that it changed or moved.
    pub fn addresses(&self) -> impl Iterator<Item = &String> {
        let changes = self.record.stacks.iter().flat_map(|stack| &stack.changes);
        let objects = self.record.surgery.iter().flat_map(|surgery| &surgery.objects);
        let changed = changes.flat_map(|change| std::iter::once(&change.address).chain(&change.previous_address));
        changed.chain(objects.map(|object| &object.address)).chain(self.waivers().map(|waiver| &waiver.address))
    }

    /// Those that overrode a finding, in an entry of the kind `waiver`.
    pub fn waivers(&self) -> impl Iterator<Item = &Waiver> {
        let gates = self.record.stacks.iter().filter(|_| self.kind == "waiver").flat_map(|stack| &stack.gates);
        gates.flat_map(|gate| &gate.findings).filter_map(|finding| finding.waiver.as_ref())
    }

    /// Whoever triggered or approved it, in lower case.
    pub fn people(&self) -> impl Iterator<Item = String> {
        let origin = &self.record.origin;
        let names = origin.actor.iter().chain(&origin.approvers).chain(self.waivers().map(|waiver| &waiver.approver));
        names.map(|name| login(name))
    }
}

pub fn login(name: &str) -> String {
    name.trim_start_matches('@').to_lowercase()
}
