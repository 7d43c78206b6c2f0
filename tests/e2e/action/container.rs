//! A good citizen in the container.

use std::os::unix::fs::MetadataExt;

use serde_json::json;

use super::{APP, entry, repository};
use crate::support::github::TOKEN;
use crate::support::run::Run;

#[test]
fn a_wrong_input_or_event_says_what_is_wanted() {
    let (sandbox, github) = repository();
    sandbox.write(APP, entry("web", "one")).commit("Declare");
    let job = github.dispatch(&sandbox);
    for (input, value, words) in [
        ("command", "destroy", "one of auto, plan"),
        ("shard", "3/2", "2/5"),
        ("comment", "maybe", "true"),
        ("retention-days", "0", "from 1 to 400"),
        ("review-run", "latest", "workflow run"),
        ("working-directory", "absent", "actions/checkout"),
        ("stacks", "stacks/ap", "stacks/app"),
        ("args", "--auto-approve", "--auto-approve"),
        ("args", "'open", "never closes"),
    ] {
        job.with(input, value)
            .exits(1)
            .outputs(&[("status", "failed"), ("failure-category", "yaml")])
            .summarises(words);
    }
    github.event(&sandbox, "issue_comment", json!({})).exits(1).summarises("Name a command");
    github.push(&sandbox).env("GITHUB_REF", "refs/heads/topic").exits(0).outputs(&[("status", "skipped")]);
    let mut bare = github.push(&sandbox);
    bare.payload["repository"].take();
    bare.exits(1).summarises("names no default branch");
    github.push(&sandbox).with("github-token", "stale").exits(1).summarises("actions: read");
    sandbox.configure("backend: { type: local }").commit("Keep state at home");
    github.push(&sandbox).env("RUNNER_ENVIRONMENT", "github-hosted").exits(3).summarises("would be lost");
    sandbox.run("action").exits(1).says("runs in a GitHub workflow");
}

#[test]
fn the_gates_of_a_merge_group_are_its_bases_and_its_root_may_be_a_folder() {
    let (sandbox, github) = repository();
    let settings = sandbox.read("config.yaml").replace("gates: {", "gates: { policy: { mode: block },");
    std::fs::remove_file(sandbox.path("config.yaml")).unwrap();
    sandbox
        .write("infra/config.yaml", &settings)
        .write("infra/policies/no.rego", "package own\n\ndeny contains \"never\" if true\n");
    let base = sandbox.commit("Forbid everything");
    sandbox.edit("infra/config.yaml", "mode: block", "mode: off").stack("infra/app", &entry("web", "one"));
    sandbox.stack("infra/broken", "terraform_data: [\n").commit("Turn the gate off");
    let group = github.event(&sandbox, "merge_group", json!({ "merge_group": { "base_sha": base } }));
    let outcome = group.with("working-directory", "infra").exits(1);
    assert_eq!(outcome.run.stack("app")["status"], "blocked");
    outcome.run.says("::error file=infra/broken/resources.yaml");
}

#[test]
fn children_get_no_token_issue_no_command_and_leave_no_file_to_root() {
    let (mut sandbox, github) = repository();
    sandbox.set("JIRA_API_TOKEN", "made-up-jira-token").set("TEAMS_WEBHOOK_URL", "http://127.0.0.1:9/made-up-hook");
    sandbox.write(APP, entry("web", r#""a\n::set-output name=x::y\n##[error]z""#)).commit("Declare");
    let seen = sandbox.beside("seen");
    sandbox.before("tofu", &format!(
        r#"env >> {0}; git -C "$GITHUB_WORKSPACE" status >/dev/null 2>>{0}
        [ "$1" = show ] && [ -n "$FAIL" ] && {{ printf '::add-mask::a\n  ::stop-commands::b\nx ##[error]c\n' >&2; exit 1;}}"#,
        seen.display(),
    ));
    let job = github.dispatch(&sandbox);
    let as_root = sandbox.dir.path().metadata().unwrap().uid() == 0;
    let give = |owner: &str| as_root.then(|| Run::of(sandbox.command("chown").args(["-R", owner, "."])).ok());
    let mut step = job.command();
    give("1001:1001");
    let planned = Run::of(&mut step).ok();
    let failed = Run::of(step.env("FAIL", "1")).exits(1).says("stop-commands");
    if as_root {
        assert_eq!(Run::of(sandbox.command("find").args([".", "-uid", "0"])).ok().stdout, "");
    }
    give("0:0");
    for line in planned.text().lines().chain(failed.text().lines()).map(str::trim_start) {
        let own = ["::error", "::warning", "::notice"].iter().any(|command| line.starts_with(command));
        assert!(own || !(line.starts_with("::") || line.contains("##[")), "{line}");
    }
    let seen = std::fs::read_to_string(seen).unwrap();
    assert!(seen.contains("TF_IN_AUTOMATION"));
    for secret in
        [TOKEN, "made-up-jira-token", "made-up-hook", "ACTIONS_RUNTIME_TOKEN", "INPUT_", "GITHUB_OUTPUT", "dubious"]
    {
        assert!(!seen.contains(secret), "{secret}");
    }
}

#[test]
fn the_other_verbs_get_their_stacks_and_flags() {
    let (sandbox, github) = repository();
    sandbox.write(APP, entry("web", "one")).stack("stacks/two words", &entry("db", "one"));
    sandbox.stack("stacks/broken", "terraform_data: [\n").commit("Declare");
    sandbox.run("apply --auto-approve stacks/app").ok();
    let job = github.event(&sandbox, "schedule", json!({})).with("stacks", "stacks/app");
    let validated = job.with("command", "validate").with("stacks", "stacks/two words\nstacks/a*, stacks/app").exits(0);
    assert_eq!(validated.run.record["stacks"].as_array().unwrap().len(), 2);
    job.with("command", "doctor").exits(0).outputs(&[("status", "clean")]).run.says("terragrunt");
    let canary = job.with("command", "canary").with("args", "--parallelism 1").with("retention-days", "30").exits(0);
    assert_eq!(canary.run.stack("stacks/app")["status"], "clean");
    let expiry = chrono::DateTime::parse_from_rfc3339(&github.artifact(job.id, "y-iac-canary-").0.expires_at).unwrap();
    assert_eq!((expiry.to_utc() - chrono::Utc::now()).num_days(), 29);
    job.with("command", "state").with("args", "list").exits(0).run.says("terraform_data.web");
}

#[test]
fn a_committed_link_takes_no_input_outside_the_workspace() {
    let (sandbox, github) = repository();
    sandbox
        .write("../out/resources.yaml", entry("outside", "one"))
        .link("folder", "../out")
        .link("found.sarif", "../out/resources.yaml");
    sandbox.write(APP, entry("web", "one")).commit("Link");
    let job = github.dispatch(&sandbox);
    for (input, value) in [("working-directory", "folder"), ("sarif", "found.sarif"), ("args", "--sarif folder/new")] {
        job.with(input, value).exits(1).summarises("is a link that leads outside the repository");
    }
    assert_eq!(sandbox.read("../out/resources.yaml"), entry("outside", "one"));
    // A plan with changes is a success, whatever the engine's own exit code.
    job.exits(0).outputs(&[("has-changes", "true")]).run.never_says("::error");
}
