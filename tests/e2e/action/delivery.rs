//! From the pull request to the merge, and every way in which that goes astray.

use serde_json::{Value, json};

use super::{APP, applied, entry, repository};
use crate::support::github::TOKEN;
use crate::support::server::{Reply, Server};

#[test]
fn a_pull_request_is_planned_merged_and_applied_and_tampering_is_refused() {
    let (mut sandbox, github) = repository();
    let jira = Server::start(|_| Reply::bytes(200, ""));
    sandbox.set("JIRA_AUTOMATION_WEBHOOK_URL", &format!("{}/hook", jira.url));
    sandbox.write(APP, entry("web", "one"));
    let first = github.open(&sandbox, "OPS-7-web");
    let job = github.pull_request(&sandbox, first);
    let plan = job.with("sarif", "../gates.sarif").exits(0);
    let plan =
        plan.outputs(&[("status", "changes"), ("has-changes", "true"), ("to-add", "1"), ("has-destroys", "false")]);
    let (run_id, head) = (&plan.outputs["run-id"], github.state().pulls[&first].head.clone());
    let [comment] = &github.comments(first)[..] else { panic!("not one comment") };
    for text in [comment, &plan.summary] {
        assert!([run_id.as_str(), &head[..7], "terraform_data.web"].iter().all(|part| text.contains(part)), "{text}");
    }
    assert!(plan.run.stderr.contains(run_id));
    // A plan with changes is a success, whatever the engine's own exit code.
    assert!(!plan.run.text().contains("::error"));
    assert_ne!(plan.run.stack("stacks/app")["reasons"], Value::Null);
    assert!(sandbox.read("../gates.sarif").contains("2.1.0"));
    let (artifact, files) = github.artifact(job.id, "y-iac-plan-");
    let names: Vec<_> = files.keys().collect();
    assert_eq!(
        names,
        ["log.txt", "plans/stacks/app/plan.json", "record.json", "report.md", "review.json", "summary.md"]
    );
    assert!(files.values().all(|text| !text.is_empty() && !text.contains(TOKEN)));
    let expiry = chrono::DateTime::parse_from_rfc3339(&artifact.expires_at).unwrap().to_utc();
    assert_eq!((expiry - chrono::Utc::now()).num_days(), 6);
    assert_eq!(sandbox.git(&["status", "--porcelain"]), "");

    let verdicts = [("second", "APPROVED"), ("first", "APPROVED"), ("first", "COMMENTED"), ("second", "DISMISSED")];
    github.state().pulls.get_mut(&first).unwrap().reviews = verdicts.into();
    github.merge(&sandbox, first);
    let apply = github.push(&sandbox).exits(0).outputs(&[("status", "applied"), ("to-add", "1")]);
    assert_eq!(applied(&sandbox, "stacks/app"), ["web=one"]);
    assert_eq!(apply.run.stack("stacks/app")["clean_after_apply"], true);
    let origin = &apply.run.record["origin"];
    assert_eq!(
        [&origin["approvers"], &origin["pull_request"], &origin["actor"]],
        [&json!(["first"]), &json!(first), &json!("author")]
    );
    let comments = github.comments(first);
    assert!(
        comments.len() == 2 && comments[1].contains(&apply.outputs["run-id"]) && comments[1].contains("clean"),
        "{comments:?}"
    );
    let linked = jira.take();
    assert!(linked.len() == 2 && linked.iter().all(|call| call.json().to_string().contains("OPS-7")));

    // What reaches the branch is not what the pull request showed.
    sandbox.edit(APP, "one", "two");
    let second = github.open(&sandbox, "second");
    github.pull_request(&sandbox, second).exits(0).outputs(&[("to-change", "1"), ("to-add", "0")]);
    github.merge(&sandbox, second);
    sandbox.edit(APP, "two", "tampered").commit("Push directly");
    let before = sandbox.state("stacks/app", "terraform_data");
    let refused = github.push(&sandbox).exits(3).outputs(&[("status", "blocked"), ("failure-category", "gate")]);
    refused.summarises("input").summarises("review-run").summarises("without a pull request").run.says("::error");
    assert_eq!(sandbox.state("stacks/app", "terraform_data"), before);
    assert!(github.comments(second)[1].contains("review-run"));

    // The way on: a dispatched plan, and its apply behind an approval.
    let dispatch = github.dispatch(&sandbox);
    let approved = dispatch.with("command", "apply");
    approved.exits(3).summarises("review-run");
    dispatch.exits(0).outputs(&[("status", "changes")]);
    assert_eq!(applied(&sandbox, "stacks/app"), ["web=one"]);
    github.state().runs.get_mut(&dispatch.id).unwrap().approver = Some("on-call");
    let apply = approved.with("review-run", &dispatch.id.to_string()).exits(0);
    assert_eq!(apply.run.record["origin"]["approvers"], json!(["on-call"]));
    assert_eq!(applied(&sandbox, "stacks/app"), ["web=tampered"]);
    github.conforms();
}

#[test]
fn one_apply_covers_a_dropped_run_and_an_older_commit_never_follows() {
    let (sandbox, github) = repository();
    let first = github.push(&sandbox);
    github.state().runs.get_mut(&first.id).unwrap().conclusion = Some("success");
    sandbox.write(APP, entry("a", "one") + "\n\n\n  b:\n    input: one\n");
    sandbox.commit("Declare two");
    sandbox.apply();
    github.push(&sandbox).exits(0).outputs(&[("status", "clean")]);

    // Two pull requests on one stack, neither planned with the other.
    sandbox.edit(APP, "a:\n    input: one", "a:\n    input: two");
    let one = github.open(&sandbox, "one");
    sandbox.edit(APP, "b:\n    input: one", "b:\n    input: two");
    let two = github.open(&sandbox, "two");
    let reviews = [one, two].map(|number| github.pull_request(&sandbox, number));
    reviews.iter().for_each(|job| drop(job.exits(0)));
    github.merge(&sandbox, one);
    let dropped = github.push(&sandbox);
    github.state().runs.get_mut(&dropped.id).unwrap().conclusion = Some("cancelled");
    github.merge(&sandbox, two);
    let newest = github.push(&sandbox);

    // A review counts only from a successful run of this repository, and only until it expires.
    let run = github.state().runs[&reviews[0].id].clone();
    github.state().runs.get_mut(&reviews[0].id).unwrap().fork = true;
    github.state().runs.get_mut(&reviews[1].id).unwrap().conclusion = Some("failure");
    newest
        .exits(3)
        .summarises("Pull request 1 has no successful run")
        .summarises("Pull request 2 has no successful run");
    github.state().runs.insert(reviews[0].id, run);
    github.state().runs.get_mut(&reviews[1].id).unwrap().conclusion = Some("success");
    let expire =
        |expired| github.state().artifacts.iter_mut().for_each(|own| own.expired = expired && own.run == reviews[0].id);
    expire(true);
    newest.exits(3).summarises("The review of pull request 1 has expired").summarises("terraform_data.a");
    assert_eq!(applied(&sandbox, "stacks/app"), ["a=one", "b=one"]);
    expire(false);
    // A newer run that has only begun already stands in the way.
    dropped.exits(3).summarises("newer commit");

    let apply = newest.exits(0).outputs(&[("status", "applied"), ("to-change", "2")]);
    for number in [one, two] {
        let comments = github.comments(number);
        assert!(comments.len() == 2 && comments[1].contains(&apply.outputs["run-id"]), "{comments:?}");
    }
    dropped.exits(3).summarises("newer commit");
    assert_eq!(applied(&sandbox, "stacks/app"), ["a=two", "b=two"]);
    assert!(github.comments(one)[1].contains(&apply.outputs["run-id"]));

    // A stack's folder goes while it still has resources.
    sandbox.git(&["mv", "stacks/app", "stacks/renamed"]);
    sandbox.commit("Rename");
    let refused = github.push(&sandbox).exits(3).summarises("_destroy");
    assert_eq!(refused.run.stack("stacks/renamed")["status"], "skipped");
    assert_eq!(applied(&sandbox, "stacks/renamed"), [""; 0]);
}

#[test]
fn two_merges_apply_in_turn_and_a_rerun_finishes_a_broken_apply() {
    let (sandbox, github) = repository();
    let blocker = sandbox.beside("blocker");
    let file = format!(
        "local_file:\n  note:\n    filename: {}/note\n    content: ${{terraform_data.web.output}}\n",
        blocker.display()
    );
    sandbox.write(APP, entry("web", "one") + &file);
    let one = github.open(&sandbox, "one");
    sandbox.stack("stacks/other", &entry("db", "one"));
    let two = github.open(&sandbox, "two");
    [one, two].iter().for_each(|number| drop(github.pull_request(&sandbox, *number).exits(0)));
    github.merge(&sandbox, one);
    let older = github.push(&sandbox);
    github.merge(&sandbox, two);
    let newer = github.push(&sandbox);

    // A file stands where the provider needs a folder.
    std::fs::write(&blocker, "").unwrap();
    let broken = older.exits(1).outputs(&[("status", "failed")]);
    assert_eq!(applied(&sandbox, "stacks/app"), ["web=one"]);
    assert!(github.artifact(older.id, "y-iac-apply-").1["errors.md"].contains("not a directory"), "{}", broken.summary);
    std::fs::remove_file(&blocker).unwrap();
    assert_eq!(older.env("GITHUB_RUN_ATTEMPT", "2").exits(0).run.changes(), ["create local_file.note"]);
    assert_eq!(sandbox.read("../blocker/note"), "one");

    let apply = newer.exits(0);
    assert_eq!(apply.run.changes(), ["create terraform_data.db"]);
    assert_eq!(apply.run.record["stacks"].as_array().unwrap().len(), 1);
    assert_eq!(apply.run.record["origin"]["merges"], json!([two]));
}
