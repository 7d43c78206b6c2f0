//! Selection, and existing code.

mod changed;
mod history;
mod removed;
mod root_selection;
mod roots;

use crate::support::Sandbox;
use crate::support::run::Run;

const INCLUDE: &str = "include \"root\" {\n  path = find_in_parent_folders(\"root.hcl\")\n}\n";
const THING: &str = "terraform_data:\n  thing: { input: one }\n";

/// Each stack of the record as `name: reason; reason`.
fn listed(run: &Run) -> Vec<String> {
    let line = |stack: &serde_json::Value| {
        let reasons: Vec<_> = stack["reasons"].as_array().unwrap().iter().map(|why| why.as_str().unwrap()).collect();
        format!("{}: {}", stack["name"].as_str().unwrap(), reasons.join("; "))
    };
    run.record["stacks"].as_array().unwrap().iter().map(line).collect()
}

/// What the edits since the last commit select. They are committed afterwards.
#[track_caller]
fn selects(sandbox: &Sandbox, expected: &[&str]) {
    assert_eq!(listed(&sandbox.run("changed --base HEAD").ok()), expected);
    sandbox.commit("next");
}
