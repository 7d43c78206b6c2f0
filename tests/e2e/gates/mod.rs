//! The policy, scanner and cost gates.

mod cost;
mod policy;
mod scanner;
mod starter;

use serde_json::Value;

use crate::support::run::Run;

const APP: &str = "terraform_data:\n  good: { input: fine }\n  bad: { input: forbidden }\n";

#[track_caller]
fn gate<'a>(run: &'a Run, name: &str) -> &'a Value {
    let gates = run.record["stacks"][0]["gates"].as_array();
    let found = gates.and_then(|gates| gates.iter().find(|gate| gate["name"] == name));
    found.unwrap_or_else(|| panic!("no {name} gate in {:#}\n{}", run.record, run.text()))
}

#[track_caller]
fn assert_gate(run: &Run, name: &str, outcome: &str, summary: &str) {
    let gate = gate(run, name);
    assert_eq!(gate["outcome"], outcome, "{gate:#}");
    assert!(gate["summary"].as_str().unwrap().contains(summary), "no `{summary}` in {gate:#}");
}

/// Each finding as `outcome rule address file:line`.
fn findings(run: &Run, name: &str) -> Vec<String> {
    let line = |finding: &Value| {
        let text = |pointer| finding.pointer(pointer).and_then(Value::as_str).unwrap_or("-");
        let (file, line) = (text("/location/file"), &finding["location"]["line"]);
        format!("{} {} {} {file}:{line}", text("/outcome"), text("/rule"), text("/address"))
    };
    gate(run, name)["findings"].as_array().into_iter().flatten().map(line).collect()
}
