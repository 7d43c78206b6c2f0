//! Applies that are killed, or that race.

use super::{apply_clean, counted, made, operations};
use crate::support::Sandbox;
use crate::support::run::Run;

const BEFORE: &str = "terraform_data:
  net: { _unit: net, triggers_replace: one }
  subnet: { _unit: subnet, triggers_replace: '${terraform_data.net.id}' }
  key: { _unit: key }
  host: { _unit: host, input: ['${terraform_data.subnet.id}', '${terraform_data.key.id}'] }
  unused: { _unit: host }
";

const AFTER: &str = "terraform_data:
  net: { _unit: net, triggers_replace: two }
  subnet: { _unit: subnet, triggers_replace: '${terraform_data.net.id}' }
  new_key: { _unit: key }
  host: { _unit: host, input: ['${terraform_data.subnet.id}', '${terraform_data.new_key.id}'] }
";

#[track_caller]
fn assert_each_was_done_once(sandbox: &Sandbox, mut done: Vec<String>) {
    let all = [
        "create net",
        "create new_key",
        "create subnet",
        "delete key",
        "delete net",
        "delete subnet",
        "delete unused",
        "update host",
    ];
    done.sort();
    assert_eq!(done, all.map(|operation| operation.replace(' ', " terraform_data.")));
    sandbox.run("plan --detailed-exitcode").ok();
}

fn reviewed_edit() -> Sandbox {
    let sandbox = Sandbox::new();
    apply_clean(sandbox.stack("app", BEFORE));
    sandbox.stack("app", AFTER).run("plan --out review.json").ok();
    sandbox
}

#[test]
fn an_apply_that_is_killed_after_each_step_is_finished_under_the_same_review() {
    let sandbox = reviewed_edit();
    let mark = sandbox.beside("applied");
    let body = format!("[[ -e {0} ]] && kill -9 $PPID && exit\n[[ $* == *'-- apply'* ]] && touch {0}", mark.display());
    sandbox.before("terragrunt", &body);
    let mut done = Vec::new();
    let runs = (1..20).find(|_| {
        let _ = std::fs::remove_file(&mark);
        let run = sandbox.run("apply --auto-approve --review review.json --parallelism 1");
        assert!(run.code <= 0, "{}", run.text());
        done.extend(operations(&run));
        run.code == 0
    });
    assert!(runs.is_some_and(|runs| runs >= 6), "{runs:?} runs did {done:?}");
    let at = |operation: &str| done.iter().position(|other| other == operation);
    assert!(at("update terraform_data.host") < at("delete terraform_data.key"), "{done:?}");
    assert_each_was_done_once(&sandbox, done);
}

#[test]
fn two_applies_at_once_make_and_delete_nothing_twice() {
    let sandbox = reviewed_edit();
    let apply = || sandbox.run("apply --auto-approve --review review.json");
    let racing = std::thread::scope(|scope| [scope.spawn(apply), scope.spawn(apply)].map(|run| run.join().unwrap()));
    let done = racing.iter().chain([&apply().ok()]).flat_map(operations).collect();
    assert_each_was_done_once(&sandbox, done);
}

#[test]
fn an_apply_that_was_overtaken_leaves_the_new_objects_alone() {
    let sandbox = reviewed_edit();

    // Just before the first step, another apply does all the work.
    let overtake = format!(
        "cd {} && {} apply --auto-approve >/dev/null 2>&1",
        sandbox.path(".").display(),
        env!("CARGO_BIN_EXE_y-iac")
    );
    let once = sandbox.beside("once").display().to_string();
    sandbox.before("terragrunt", &format!("[[ $* == *'-- plan'* ]] && mkdir {once} 2>/dev/null && ({overtake})"));
    let run = sandbox.run("apply --auto-approve --parallelism 1").exits(1).says("another run has changed the state");
    assert_eq!((run.stack("app")["status"].as_str(), operations(&run)), (Some("locked"), Vec::new()));
    sandbox.run("plan --detailed-exitcode").ok();
}

#[test]
fn an_apply_whose_every_process_is_killed_inside_each_step_is_finished_and_leaves_no_folder() {
    let sandbox = Sandbox::new();
    let entries = counted(&sandbox, "a", "_unit: first") + &counted(&sandbox, "b", "input: '${terraform_data.a.id}'");
    sandbox.stack("app", &format!("terraform_data:\n{entries}")).run("plan --out review.json").ok();
    // Each run gets one engine command further than the last. Then Y-IaC, Terragrunt and the engine all die.
    let top = sandbox.dir.path().display();
    let body = format!(
        r#"[[ $1 =~ ^(init|plan|show|apply)$ ]] && mkdir "{top}/$1-$(pwd | grep -o 'steps/./[a-z_]*' | cut -d/ -f3)" 2> /dev/null && kill -9 "$(cat {top}/pid)" 0"#
    );
    sandbox.before("tofu", &body);
    let apply =
        format!("echo $$ > {top}/pid; exec {} apply --auto-approve --review review.json", env!("CARGO_BIN_EXE_y-iac"));
    let runs = (1..20).find(|_| {
        let run = Run::of(sandbox.command("sh").args(["-c", &apply]));
        assert!(run.code <= 0, "{}", run.text());
        assert_eq!(sandbox.leftovers(), usize::from(run.code != 0));
        run.code == 0
    });
    assert_eq!((runs, made(&sandbox)), (Some(12), vec!["a".to_owned(), "b".to_owned()]));
    sandbox.run("plan --detailed-exitcode").ok();
}

#[test]
fn what_a_killed_engine_had_not_stored_is_named_and_not_made_again() {
    let sandbox = Sandbox::new();
    let killer = "provisioner: { local-exec: { command: 'kill -9 $PPID' } }, depends_on: [terraform_data.a]";
    sandbox.stack("app", &format!("terraform_data:\n{}  killer: {{ {killer} }}\n", counted(&sandbox, "a", "")));
    let run = sandbox.run("apply --auto-approve").exits(1).says("y-iac import --stack app");
    let (failure, state) = (&run.stack("app")["failure"], sandbox.state("app", "terraform_data").to_string());
    assert_eq!((&failure["id"], &failure["transient"]), (&"killed".into(), &false.into()));
    for label in ["a", "killer"] {
        let named = failure["message"].as_str().unwrap().contains(&format!("terraform_data.{label}"));
        assert_ne!(named, state.contains(&format!(r#""name":"{label}""#)), "{failure:#}\n{state}");
    }
    assert_eq!(made(&sandbox), ["a"]);
}
