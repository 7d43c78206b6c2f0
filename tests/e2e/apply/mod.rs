//! Generating, planning and applying, through the real engines and Terragrunt.

mod disk;
mod flat;
mod focus;
mod generate;
mod guards;
mod journal;
mod language;
mod order;
mod property;
mod reference;
mod relay;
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
pub fn counted(sandbox: &Sandbox, label: &str, more: &str) -> String {
    let command = format!("echo {label} >> {}", sandbox.beside("made").display());
    format!("  {label}: {{ provisioner: {{ local-exec: {{ command: '{command}' }} }}, {more} }}\n")
}

pub fn made(sandbox: &Sandbox) -> Vec<String> {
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
pub fn apply_clean(sandbox: &Sandbox) -> Run {
    let run = sandbox.apply();
    for stack in run.record["stacks"].as_array().unwrap() {
        assert!(stack["status"] == "clean" || stack["clean_after_apply"] == true, "{}\n{}", stack["notes"], run.stderr);
    }
    run
}

/// The ordinary path on any backend: a stack with a module is applied, changed, moved and destroyed.
pub fn life_of_a_module(sandbox: &Sandbox) {
    let module = "variable \"name\" {}\nresource \"terraform_data\" \"it\" { triggers_replace = var.name }\n\
        output \"id\" { value = terraform_data.it.id }\n";
    let stack = "module:\n  named:\n    one: { _unit: first, name: plain-words }
terraform_data:\n  user: { input: '${module.named.one.id}' }\noutputs: { id: '${module.named.one.id}' }\n";
    sandbox.write("modules/named/main.tf", module).stack("life", stack).run("apply life --auto-approve").ok();
    sandbox.stack("life", &stack.replace("first, name: plain-words", "second, name: plain-words-2"));
    let run = sandbox.run("apply life --auto-approve").ok().says("from unit first to unit second");
    let inner = "module.named__one.terraform_data.it";
    assert_eq!(
        operations(&run),
        [format!("delete {inner}"), format!("create {inner}"), "update terraform_data.user".into()]
    );
    assert_eq!(run.stack("life")["clean_after_apply"], true);
    let run = sandbox.run("destroy life --auto-approve").ok();
    assert_eq!(operations(&run), ["delete terraform_data.user".to_owned(), format!("delete {inner}")]);
    assert_eq!((run.changes().len(), &run.stack("life")["clean_after_apply"]), (3, &true.into()));
    sandbox.run("state list life").ok().says("no state");
    std::fs::remove_dir_all(sandbox.path("life")).unwrap();
}

/// Runs plain Terragrunt on a freshly generated stack.
pub fn terragrunt(sandbox: &Sandbox, stack: &str, command: &[&str]) -> Run {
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
pub fn operations(run: &Run) -> Vec<String> {
    let operation = |line: &str| {
        let (address, rest) = line.rsplit_once("] ")?.1.split_once(": ")?;
        let words =
            [("Creation complete", "create"), ("Modifications complete", "update"), ("Destruction complete", "delete")];
        words.iter().find(|(word, _)| rest.starts_with(word)).map(|(_, action)| format!("{action} {address}"))
    };
    run.stderr.lines().filter_map(operation).collect()
}
