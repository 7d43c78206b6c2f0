//! A simulated fleet. As it makes each run it notes what the metrics must then be, so the expected
//! figures never pass through a record.

use std::collections::BTreeMap;

use chrono::{DateTime, Datelike, SubsecRound, TimeDelta, Utc};
use serde_json::{Value, json};

use super::github::Run;

pub struct World {
    pub now: DateTime<Utc>,
    pub repositories: BTreeMap<String, Vec<Run>>,
    /// By the metric's line in the text format, without its value.
    pub counts: BTreeMap<String, f64>,
    /// The same without the quantile, and each value that went into it.
    pub spreads: BTreeMap<String, Vec<f64>>,
    random: fastrand::Rng,
    runs: u64,
}

/// A failure's entry in the catalog, its category and its owner.
pub type Fault = [&'static str; 3];

pub const CRASH: Fault = ["provider-crash", "provider", "platform"];
const FAULTS: [Fault; 4] = [
    ["lock-held", "lock", "cloud"],
    ["aws-denied", "auth", "cloud"],
    ["invalid-value", "yaml", "yaml"],
    ["", "gate", "yaml"],
];

/// The stack's name is as awkward as a folder's can be.
const STACKS: [&str; 2] = ["stacks/network", "stacks/<b>\"app\""];

impl World {
    pub fn empty() -> Self {
        let (now, random) = (Utc::now().trunc_subsecs(0), fastrand::Rng::with_seed(7));
        Self { now, repositories: BTreeMap::new(), counts: BTreeMap::new(), spreads: BTreeMap::new(), random, runs: 0 }
    }

    /// Fifty consumers. `v1` moved to a crashing release five hours ago, and one of its four victims has pinned back.
    pub fn fifty() -> Self {
        let mut world = Self::empty();
        for index in 0..50 {
            let name = format!("app-{index:02}");
            let release = if index % 5 == 4 { ("v1.1.0", "1.1.0") } else { ("v1", "1.2.0") };
            for _ in 0..6 {
                let minutes = world.random.i64(600..28 * 1440);
                let command = ["plan", "plan", "apply"][world.random.usize(..3)];
                let fault = FAULTS.get(world.random.usize(..24)).copied();
                world.step(&name, command, minutes, release, fault);
            }
            world.scan(&name, index, release);
            if index % 9 == 0 {
                let cancelled = Run { conclusion: "cancelled", event: "pull_request", ..world.run(700) };
                world.repositories.entry(name.clone()).or_default().push(cancelled);
                world.count(format!("y_iac_cancelled_runs{{consumer=\"acme/{name}\"}}"), 1.0);
            }
        }
        for (index, minutes) in [(0, 300), (1, 280), (2, 200), (3, 100)] {
            world.step(&format!("app-0{index}"), "plan", minutes, ("v1", "1.3.0"), Some(CRASH));
        }
        world.step("app-01", "plan", 255, ("v1.2.0", "1.2.0"), None);
        world.step("app-05", "canary", 400, ("v1", "1.2.0"), None);
        // Other workflows, more of them than one list gives, and a repository that is no consumer.
        for (name, runs) in [("app-07", 1300), ("website", 3)] {
            let others: Vec<_> = (0..runs)
                .map(|index| Run { workflow: 9, jobs: vec![(1, 600)], ..world.run(30 + index * 20) })
                .collect();
            world.repositories.entry(name.to_owned()).or_default().extend(others);
        }
        world.repositories.values_mut().for_each(|runs| runs.sort_by_key(|run| run.created_at));
        world
    }

    pub fn run(&mut self, minutes_ago: i64) -> Run {
        self.runs += 1;
        let created_at = self.now - TimeDelta::minutes(minutes_ago);
        Run {
            id: self.runs,
            workflow: 1,
            event: "push",
            conclusion: "success",
            attempt: 1,
            created_at,
            ..Run::default()
        }
    }

    fn count(&mut self, line: String, amount: f64) {
        *self.counts.entry(line).or_default() += amount;
    }

    /// Adds a run with a record, and notes what does not depend on its stacks.
    fn add(
        &mut self,
        name: &str,
        command: &str,
        minutes_ago: i64,
        release: (&str, &str),
        result: &str,
        mut record: Value,
    ) {
        let mut run = self.run(minutes_ago);
        let (queued, minutes) = (self.random.i64(1..90), self.random.i64(1..9));
        run.jobs = vec![(queued, minutes * 60 - self.random.i64(0..60)), (queued + 500, 61)];
        run.conclusion = if result == "success" { "success" } else { "failure" };
        let fields = json!({ "format": 1, "run_id": format!("r{}", run.id), "command": command, "started_at": run.created_at,
            "version": release.1, "origin": { "action_ref": release.0 } });
        record.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        // Every third run is sharded, and must still count once.
        let names = if run.id.is_multiple_of(3) {
            vec![format!("{command}-shard-1of1"), "collect".to_owned()]
        } else {
            vec![command.to_owned()]
        };
        for own in names {
            record["run_id"] = json!(format!("{own}{}", run.id));
            run.artifacts.push((format!("y-iac-{own}-{}", run.id), record.clone()));
        }
        let consumer = format!("consumer=\"acme/{name}\"");
        self.count(format!("y_iac_runs{{command=\"{command}\",{consumer},result=\"{result}\"}}"), 1.0);
        self.count(format!("day {} {command} {result}", run.created_at.date_naive()), 1.0);
        self.count(format!("y_iac_ci_minutes{{{consumer},kind=\"{command}\"}}"), (minutes + 2) as f64);
        self.spreads.entry(format!("y_iac_queue_seconds{{{consumer},quantile=Q}}")).or_default().push(queued as f64);
        self.repositories.entry(name.to_owned()).or_default().push(run);
    }

    pub fn step(&mut self, name: &str, command: &str, minutes_ago: i64, release: (&str, &str), fault: Option<Fault>) {
        let consumer = format!("consumer=\"acme/{name}\"");
        let (stack_name, seconds) = (STACKS[self.random.usize(..2)], f64::from(self.random.u32(50..2400)) / 10.0);
        let (status, result, gate) = match fault {
            None => (if command == "apply" { "applied" } else { "changes" }, "success", Some("pass")),
            Some([_, "gate", _]) => ("blocked", "refused", Some("blocked")),
            Some([_, "lock", _]) => ("locked", "failure", None),
            Some(_) => ("failed", "failure", None),
        };
        let mut stack = json!({ "name": stack_name, "status": status, "plan_seconds": seconds });
        if let Some(outcome) = gate {
            stack["gates"] = json!([{ "name": "policy", "outcome": outcome }]);
            self.count(format!("y_iac_gate_outcomes{{{consumer},gate=\"policy\",outcome=\"{outcome}\"}}"), 1.0);
        }
        if gate.is_some() && command == "plan" {
            self.spreads
                .entry(format!("y_iac_plan_seconds{{{consumer},quantile=Q,stack={stack_name:?}}}"))
                .or_default()
                .push(seconds);
        }
        if let Some([id, category, owner]) = fault {
            stack["failure"] = json!({ "id": id, "category": category, "owner": owner, "transient": false, "message": "m", "refused": result == "refused" });
            self.count(format!("y_iac_failures{{category=\"{category}\",{consumer},owner=\"{owner}\"}}"), 1.0);
            self.count(format!("y_iac_lock_errors{{{consumer}}}"), f64::from(category == "lock"));
        }
        if status == "applied" {
            let clean = self.random.u8(..25) > 0;
            stack["clean_after_apply"] = json!(clean);
            self.count(format!("clean {clean}"), 1.0);
        }
        self.add(name, command, minutes_ago, release, result, json!({ "stacks": [stack] }));
    }

    /// Every consumer had drift two weeks ago, and every fourth still has, with a ticket.
    fn scan(&mut self, name: &str, index: i64, release: (&str, &str)) {
        let change = json!([{ "unit": "u", "address": "a.b", "action": "update", "cause": "outside" }]);
        let opened = self.now - TimeDelta::days(index / 2 + 2);
        for (days_ago, drifted) in [(14, true), (1, index % 4 == 0)] {
            let stack = if drifted {
                json!({ "name": STACKS[0], "status": "changes", "changes": change })
            } else {
                json!({ "name": STACKS[0], "status": "clean" })
            };
            let scan = json!({ "complete": true, "ticket": format!("OPS-{index}"), "ticket_opened_at": drifted.then_some(opened) });
            self.add(name, "drift", days_ago * 1440, release, "success", json!({ "stacks": [stack], "scan": scan }));
        }
        if index % 4 == 0 {
            let consumer = format!("consumer=\"acme/{name}\"");
            let age = (0..index / 2 + 2)
                .filter(|back| (self.now - TimeDelta::days(*back)).weekday().num_days_from_monday() < 5)
                .count();
            self.count(format!("y_iac_drifted_stacks{{{consumer}}}"), 1.0);
            self.count(format!("y_iac_open_tickets{{{consumer}}}"), 1.0);
            self.count(format!("y_iac_ticket_age_working_days{{{consumer},ticket=\"OPS-{index}\"}}"), age as f64);
        }
    }

    /// The sum of the counts whose lines hold all of the words.
    pub fn sum(&self, words: &[&str]) -> f64 {
        self.counts
            .iter()
            .filter(|(line, _)| words.iter().all(|word| line.contains(word)))
            .map(|(_, count)| count)
            .sum()
    }
}
