//! Generating, planning and applying, through the real engines and Terragrunt.

mod disk;
mod faults;
mod generate;
mod guards;
mod order;
mod property;
mod reference;
mod review;
mod size;
mod small_changes;
mod stacks;
mod storage;
mod values;

use crate::support::Sandbox;
use crate::support::run::Run;

const ENGINES: [&str; 2] = ["tofu", "terraform"];

fn with_engine(engine: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.configure(&format!("engine: {{ name: {engine} }}"));
    sandbox
}

/// An entry whose every creation adds its label to `made`, which a lost state cannot hide.
fn counted(sandbox: &Sandbox, label: &str, more: &str) -> String {
    let command = format!("echo {label} >> {}", sandbox.beside("made").display());
    format!("  {label}: {{ provisioner: {{ local-exec: {{ command: '{command}' }} }}, {more} }}\n")
}

fn made(sandbox: &Sandbox) -> Vec<String> {
    std::fs::read_to_string(sandbox.beside("made")).unwrap_or_default().lines().map(str::to_owned).collect()
}

/// Runs the command that a failure's fix names.
#[track_caller]
fn follow_fix(sandbox: &Sandbox, failure: &serde_json::Value) -> Run {
    let command = failure["fix"].as_str().unwrap().split('`').find_map(|part| part.strip_prefix("y-iac "));
    sandbox.answer(command.unwrap_or_else(|| panic!("no command in {failure:#}")), "yes\n")
}

/// Applies, and requires that the stacks plan clean afterwards.
#[track_caller]
fn apply_clean(sandbox: &Sandbox) -> Run {
    let run = sandbox.apply();
    for stack in run.record["stacks"].as_array().unwrap() {
        assert!(stack["status"] == "clean" || stack["clean_after_apply"] == true, "{}\n{}", stack["notes"], run.stderr);
    }
    run
}

/// Runs plain Terragrunt on a freshly generated stack.
fn terragrunt(sandbox: &Sandbox, stack: &str, command: &[&str]) -> Run {
    sandbox.run(&format!("generate {stack}")).ok();
    let mut terragrunt = sandbox.command("terragrunt");
    terragrunt.current_dir(sandbox.path(&format!(".y-iac/{stack}")));
    let flags = ["--non-interactive", "--no-color", "--no-auto-provider-cache-dir", "--parallelism=4"];
    Run::of(terragrunt.args(["stack", "run"]).args(flags).arg("--").args(command))
}

/// An attribute of a unit's first instance of a resource.
fn stored(sandbox: &Sandbox, stack: &str, unit: &str, name: &str, attribute: &str) -> serde_json::Value {
    let state = sandbox.state(stack, unit);
    let resource = state["resources"].as_array().unwrap().iter().find(|resource| resource["name"] == name);
    let value = &resource.unwrap_or_else(|| panic!("no {name} in {state:#}"))["instances"][0]["attributes"][attribute];
    // `terraform_data` stores its input with the type beside it.
    value.get("value").filter(|_| value.get("type").is_some()).unwrap_or(value).clone()
}

/// The log's finished operations in order, as `create terraform_data.a`.
fn operations(run: &Run) -> Vec<String> {
    let operation = |line: &str| {
        let (address, rest) = line.rsplit_once("] ")?.1.split_once(": ")?;
        let words =
            [("Creation complete", "create"), ("Modifications complete", "update"), ("Destruction complete", "delete")];
        words.iter().find(|(word, _)| rest.starts_with(word)).map(|(_, action)| format!("{action} {address}"))
    };
    run.stderr.lines().filter_map(operation).collect()
}
