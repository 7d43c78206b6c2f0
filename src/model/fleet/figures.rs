//! Figures across consumers, as `fleet --figures` writes them.

use std::collections::BTreeMap;

use serde::Serialize;

use super::Release;
use crate::model::failure::{Category, Owner};
use crate::model::gate::Outcome;
use crate::model::time::Time;

#[derive(Clone, Debug, Default, Serialize)]
pub struct Figures {
    pub format: u32,
    pub from: Time,
    pub to: Time,
    /// Why a repository's runs are missing in whole or in part.
    pub incomplete: BTreeMap<String, String>,
    pub alarms: Vec<Alarm>,
    pub slos: Vec<Slo>,
    /// By UTC day, then by command.
    pub days: BTreeMap<String, BTreeMap<String, Tally>>,
    pub consumers: BTreeMap<String, Consumer>,
    /// The consumers whose latest run used each ref.
    pub refs: BTreeMap<String, Vec<String>>,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Consumer {
    /// By command.
    pub runs: BTreeMap<String, Tally>,
    pub applied_stacks: usize,
    pub clean_after_apply: usize,
    pub failures: BTreeMap<Category, BTreeMap<Owner, usize>>,
    pub gates: BTreeMap<String, BTreeMap<Outcome, usize>>,
    pub drifted_stacks: Vec<String>,
    pub ticket: Option<Ticket>,
    /// By stack.
    pub plan_seconds: BTreeMap<String, Spread>,
    pub queue_seconds: Option<Spread>,
    pub cancelled_runs: usize,
    /// Failed workflow runs that left no record, or whose record had expired.
    pub unrecorded_failures: usize,
    pub lock_errors: usize,
    /// By kind of run.
    pub ci_minutes: BTreeMap<String, u64>,
    /// Whether each stack planned in the latest canary run.
    pub canary: BTreeMap<String, bool>,
}

#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Tally {
    pub success: usize,
    pub failure: usize,
    pub refused: usize,
}

impl Tally {
    /// A refusal is a gate at work, so it counts neither way.
    pub fn success_ratio(self) -> Option<f64> {
        ratio(self.success, self.success + self.failure)
    }
}

pub fn ratio(part: usize, whole: usize) -> Option<f64> {
    (whole > 0).then(|| part as f64 / whole as f64)
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Spread {
    pub count: usize,
    pub p50: f64,
    pub p95: f64,
}

#[derive(Clone, Debug, Serialize)]
pub struct Ticket {
    pub key: String,
    pub opened_at: Time,
    pub working_days: usize,
}

#[derive(Clone, Debug, Serialize)]
pub struct Slo {
    pub name: &'static str,
    pub title: &'static str,
    pub unit: &'static str,
    pub target: f64,
    /// Whether the value must reach the target, rather than stay under it.
    pub at_least: bool,
    /// Both are absent when there was nothing to measure.
    pub value: Option<f64>,
    pub met: Option<bool>,
}

/// One cause that hit several consumers within a day.
#[derive(Clone, Debug, Serialize)]
pub struct Alarm {
    pub cause: String,
    pub consumers: Vec<String>,
    pub started_at: Time,
    pub last_seen_at: Time,
    /// It was seen in the last day, and not every consumer has succeeded since.
    pub active: bool,
    pub shared: Option<Release>,
    pub pin_back_to: Option<String>,
    /// When one of the consumers first succeeded on another release.
    pub pinned_back_at: Option<Time>,
}

/// One value of a Prometheus gauge.
pub struct Sample {
    pub name: &'static str,
    pub labels: BTreeMap<&'static str, String>,
    pub value: f64,
}
