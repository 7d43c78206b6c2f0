//! An apply that is held up while another one, or plain Terragrunt, writes the same stack.

use regex::Regex;

use super::{APPLY, Backend, Edit, UNITS, after, before, objects};
use crate::apply::{apply_clean, follow_fix, made, operations, stored};
use crate::support::Sandbox;
use crate::support::run::Run;

/// Runs a second Y-IaC to its end from inside a step, and notes its exit code.
fn other(arguments: &str) -> String {
    let binary = env!("CARGO_BIN_EXE_y-iac");
    format!("(cd $HOME/../repo && env -u TF_ENCRYPTION {binary} {arguments} > ../other.log 2>&1; echo $? > ../other)")
}

/// The script of a step before which a second Y-IaC applies a later edit, which only replaces `net`.
fn later_edit_first(sandbox: &Sandbox) -> String {
    sandbox.write("later.yaml", before(sandbox).replace("replace: one", "replace: two"));
    format!("cp $HOME/../repo/{{later,app/resources}}.yaml; {}; engine", other("apply --auto-approve"))
}

fn overtaken_after_every_step(backend: Backend) {
    let edit = Edit::on(backend);
    let steps = edit.at_every_step(&format!("engine; code=$?; {}; exit $code", other(APPLY)), |context, run| {
        let context = format!("{context}\nThe other run:\n{}", edit.sandbox.read("../other.log"));
        assert_eq!(edit.sandbox.read("../other"), "0\n", "{context}");
        let status = run.stack("app")["status"].as_str().unwrap();
        assert!(
            status == "applied" || (["locked", "clean"].contains(&status) && operations(&run).is_empty()),
            "{context}"
        );
        edit.holds_the_edit(&context);
    });
    assert!(steps >= 11, "{steps}");
}

/// The other run empties a unit that the first is about to write, and the engine lets anyone write over an empty state.
fn overtaken_by_a_later_edit_before_every_step(backend: Backend) {
    let edit = Edit::on(backend);
    // With time left to wait, the first run would plan again and apply after the other, as if it had started later.
    let patient = edit.sandbox.read("config.yaml");
    let hasty = Regex::new("lock_timeout: .*").unwrap().replace(&patient, "lock_timeout: 0s").into_owned();
    edit.sandbox.write("patient.yaml", &patient).write("config.yaml", &hasty);
    let script = format!("cp $HOME/../repo/{{patient,config}}.yaml; {}", later_edit_first(&edit.sandbox));
    edit.at_every_step(&script, |context, _| {
        assert_eq!(edit.sandbox.read("../other"), "0\n", "{context}\n{}", edit.sandbox.read("../other.log"));
        let held =
            |unit: &&str| Vec::from_iter(objects(&edit.state(unit)).into_iter().map(|(label, _)| label)).join(" ");
        assert_eq!(Vec::from_iter(UNITS.iter().map(held)), ["left net", "key", "", "host right"], "{context}");
        assert_eq!(made(&edit.sandbox).iter().filter(|label| *label == "net").count(), 1, "{context}");
        edit.sandbox.run("plan --detailed-exitcode").ok();
        edit.sandbox.write("config.yaml", &hasty);
    });
}

#[test]
fn another_apply_runs_to_its_end_after_every_step() {
    overtaken_after_every_step(Backend::Local);
}

#[test]
#[ignore = "slow"]
fn another_apply_runs_to_its_end_after_every_step_on_s3() {
    overtaken_after_every_step(Backend::S3);
}

#[test]
#[ignore = "slow"]
fn a_run_that_was_held_up_brings_back_nothing_that_a_later_one_deleted() {
    [Backend::Local, Backend::S3].into_iter().for_each(overtaken_by_a_later_edit_before_every_step);
}

#[test]
fn a_run_that_is_overtaken_before_it_opens_the_journal_plans_again_within_its_lock_timeout() {
    let edit = Edit::on(Backend::Local);
    edit.sandbox.configure("lock_timeout: 600s");
    let (context, run) = edit.apply_with(1, &later_edit_first(&edit.sandbox)).unwrap();
    assert_eq!(edit.sandbox.read("../other"), "0\n", "{context}");
    // The other run has replaced `net`, so only the rest of the review is left.
    assert!(!operations(&run.ok()).iter().any(|it| it.ends_with(".net")), "{context}");
    edit.holds_the_edit(&context);
}

#[test]
fn two_applies_that_start_together_make_nothing_twice() {
    let edit = Edit::on(Backend::Local);
    let apply = || edit.sandbox.run(APPLY);
    let runs = std::thread::scope(|scope| [scope.spawn(apply), scope.spawn(apply)].map(|run| run.join().unwrap()));
    assert_eq!(edit.sandbox.read("app/resources.yaml"), after(&edit.sandbox));
    edit.is_finished_by_the_next_apply(&runs.map(|run| run.text()).concat());
}

const SHARED: &str = "terraform_data:\n  ours: { _unit: both, input: old }\n  theirs: { _unit: both, input: old }\n";

/// Applies a change to `ours`, while plain Terragrunt applies `theirs` once the engine has finished `command`.
fn beside_terragrunt(sandbox: &Sandbox, theirs: &str, command: &str) -> Run {
    apply_clean(sandbox.stack("app", SHARED));
    sandbox.stack("app", theirs).run("generate").ok();
    let terragrunt = "terragrunt stack run --non-interactive --no-auto-provider-cache-dir -- apply";
    let script = format!(
        r#"if [[ $1 == {command} ]] && mkdir $HOME/once 2> /dev/null; then
  "$real" "$@" && (cd $HOME/../repo/.y-iac/app && {terragrunt}) > $HOME/terragrunt.log 2>&1
  exit
fi"#
    );
    sandbox.stack("app", &SHARED.replacen("old", "new", 1)).before("tofu", &script).run("apply --auto-approve")
}

fn inputs(sandbox: &Sandbox) -> [serde_json::Value; 2] {
    ["ours", "theirs"].map(|label| stored(sandbox, "app", "both", label, "input"))
}

#[test]
fn what_plain_terragrunt_writes_to_other_objects_meanwhile_is_kept() {
    let sandbox = Sandbox::new();
    let theirs = format!(
        "{}  added: {{ _unit: both }}\n",
        SHARED.replace("theirs: { _unit: both, input: old", "theirs: { _unit: both, input: plain")
    );
    let run = beside_terragrunt(&sandbox, &theirs, "apply").ok();
    assert_eq!(
        (inputs(&sandbox), &run.stack("app")["clean_after_apply"]),
        (["new".into(), "plain".into()], &false.into())
    );
    assert_eq!(sandbox.run("plan").ok().changes(), ["delete terraform_data.added", "update terraform_data.theirs"]);

    // Before the apply, such a write makes Y-IaC plan again.
    let sandbox = Sandbox::new();
    let run = beside_terragrunt(&sandbox, &theirs, "show").ok();
    assert_eq!((run.changes().len(), inputs(&sandbox)), (3, ["new".into(), "old".into()]));
}

#[test]
fn an_object_that_both_have_changed_leaves_the_journal_open_until_someone_chooses() {
    for (side, kept) in [("journal", "new"), ("units", "plain")] {
        let sandbox = Sandbox::new();
        let run = beside_terragrunt(&sandbox, &SHARED.replacen("old", "plain", 1), "apply");
        let run = run.exits(1).says("have both changed terraform_data.ours in unit both");
        assert_eq!(run.stack("app")["changes"][0]["done"], true);
        for command in ["plan", "apply --auto-approve", "state settle", "state mv --auto-approve"] {
            sandbox.run(command).exits(1).says("y-iac state settle app --keep journal");
        }
        assert_eq!(inputs(&sandbox)[0], "plain");
        let mut failure = run.stack("app")["failure"].clone();
        failure["fix"] =
            failure["fix"].as_str().unwrap().replacen("--keep journal", &format!("--keep {side}"), 1).into();
        let settled = follow_fix(&sandbox, &failure).ok();
        assert_eq!(settled.record["surgery"][0]["copies"].as_array().unwrap().len(), 2);
        assert_eq!(inputs(&sandbox), [kept, "old"]);
    }
}

#[test]
fn a_closing_plan_made_during_the_storing_counts_only_for_what_the_units_then_hold() {
    let sandbox = Sandbox::new();
    let unit = sandbox.beside("state/app/terraform_data/terraform.tfstate");
    // The journal closes only after the second plan, and something else then writes the unit.
    let script = format!(
        r#"[[ $1 == show ]] && echo >> $HOME/plans
if [[ $2 == push && -e {unit} ]] && grep -q .journal backend.tf.json; then
  until (( $(wc -l < $HOME/plans) >= 2 )); do sleep 0.1; done
  "$real" "$@" && sed -i "s/\"stored\"/\"$WRITTEN\"/" {unit}
  exit
fi"#,
        unit = unit.display()
    );
    for (written, plans, is_clean) in [("stored", 2, true), ("other", 3, false)] {
        let _ = std::fs::remove_dir_all(sandbox.beside("state"));
        sandbox.before("tofu", &script.replace("$WRITTEN", written)).write("../home/plans", "");
        let run = sandbox.stack("app", "terraform_data:\n  it: { input: stored }\n").apply();
        assert_eq!(sandbox.read("../home/plans").lines().count(), plans, "{}", run.text());
        assert_eq!(run.stack("app")["clean_after_apply"], is_clean, "{}", run.text());
    }
}
