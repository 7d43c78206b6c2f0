use serde_json::{Value, json};

use super::gate;
use super::policy::{conftest, messages};
use crate::support::run::Run;
use crate::support::{Sandbox, project};

/// No emulator serves all three clouds, so the engine is made to show a plan that holds the cases.
#[test]
fn the_starter_policies_find_each_case_as_conftest_does() {
    let cases: Vec<Value> = serde_saphyr::from_str(include_str!("starter.yaml")).unwrap();
    let (mut changes, mut expected) = (Vec::new(), Vec::new());
    for (number, case) in cases.iter().enumerate() {
        let address = format!("{}.case_{number}", case["type"].as_str().unwrap());
        let or = |key: &str, default: Value| case.get(key).cloned().unwrap_or(default);
        let change = json!({
            "actions": or("actions", json!(["create"])), "after": case["after"], "after_unknown": or("unknown", json!({})),
        });
        changes.push(json!({ "address": address, "mode": "managed", "type": case["type"], "change": change }));
        let outcome = if case["advises"] == true { "advisory" } else { "blocked" };
        expected.extend(case["finds"].as_str().map(|rule| format!("{outcome} starter.{rule} {address}")));
    }
    let sandbox = Sandbox::new();
    sandbox.configure("gates: { policy: { mode: block, required_tags: [team] }, scanner: { mode: off } }");
    sandbox.stack("app", "terraform_data: { a: {} }");
    let plan = sandbox.beside("plan.json");
    std::fs::write(&plan, json!({ "format_version": "1.2", "resource_changes": changes }).to_string()).unwrap();
    sandbox.before("tofu", &format!("[ \"$1\" = show ] && exec cat {}", plan.display()));

    let run = sandbox.run("plan").exits(3);
    let reported = gate(&run, "policy")["findings"].as_array().unwrap();
    assert!(reported.iter().all(|finding| finding["fix"].is_string()));
    let line = |finding: &Value| ["outcome", "rule", "address"].map(|key| finding[key].as_str().unwrap()).join(" ");
    let mut found: Vec<_> = reported.iter().map(line).collect();
    found.sort();
    expected.sort();
    assert_eq!(found, expected);

    let policies = project().join("config/policies");
    assert_eq!(messages(&run), conftest(&sandbox, &policies, &json!({ "required_tags": ["team"] })));
    Run::of(sandbox.command("conftest").args(["fmt", "--check"]).arg(policies)).ok();
}
