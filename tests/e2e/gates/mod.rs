//! Gates and pre-flight.

mod cost;
mod credentials;
mod policy;
mod scanner;
mod secrets;
mod starter;

use serde_json::Value;

use crate::support::Sandbox;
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

/// For tests in production that are not about the scanner, which takes seconds to start.
fn content_scanner(sandbox: &Sandbox) {
    sandbox.script("trivy", r#"echo '{"Results":[{"Target":".","MisconfSummary":{"Successes":1}}]}'"#);
}

/// Puts a script in front of the real engine.
fn before_the_engine(sandbox: &Sandbox, script: &str) {
    let real = crate::support::tools().join("bin/tofu");
    sandbox.script("tofu", &format!("{script}\nexec {} \"$@\"", real.display()));
}

/// Leaves only the engine, Terragrunt and what the test has put there on `PATH`.
fn without_other_programs(sandbox: &mut Sandbox) {
    for name in ["tofu", "terragrunt"] {
        std::os::unix::fs::symlink(crate::support::tools().join("bin").join(name), sandbox.beside("bin").join(name))
            .unwrap();
    }
    std::os::unix::fs::symlink("/bin/bash", sandbox.beside("bin/bash")).unwrap();
    let path = sandbox.beside("bin").display().to_string();
    sandbox.set("PATH", &path);
}
