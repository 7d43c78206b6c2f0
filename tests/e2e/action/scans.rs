//! Drift scans in a workflow.

use serde_json::json;

use super::{APP, applied, entry, repository};
use crate::support::server::{Reply, Server};

#[test]
fn a_scan_is_told_once_whether_it_is_whole_or_sharded() {
    let (mut sandbox, github) = repository();
    let slack = Server::start(|_| Reply::bytes(200, "ok"));
    sandbox.set("SLACK_WEBHOOK_URL", &format!("{}/hook", slack.url));
    sandbox.write(APP, entry("web", "one")).commit("Declare, and never apply");

    let dispatch = github.event(&sandbox, "workflow_dispatch", json!({ "inputs": { "drift_scan": "true" } }));
    dispatch.with("args", "--dry-run").exits(0);
    assert_eq!(slack.take().len(), 0);
    let scheduled = github.event(&sandbox, "schedule", json!({}));
    let first = scheduled.exits(0).outputs(&[("status", "changes"), ("ticket", "")]);
    let fingerprint = first.outputs["fingerprint"].as_str();
    assert_eq!((fingerprint.len(), slack.take().len()), (64, 1));
    scheduled.env("GITHUB_RUN_ATTEMPT", "2").exits(0).run.never_says("::warning title=Y-IaC");

    let sharded = github.event(&sandbox, "schedule", json!({}));
    sharded.with("shard", "1/2").exits(0);
    sharded.with("shard", "2/2").exits(0).outputs(&[("status", "skipped")]);
    sharded.with("command", "collect").exits(0).outputs(&[("fingerprint", fingerprint)]);
    assert_eq!(slack.take().len(), 0);

    // A shard that is missing must not pass for one that found nothing.
    let broken = github.event(&sandbox, "schedule", json!({}));
    broken.with("shard", "2/2").exits(0);
    broken.with("command", "collect").exits(1).summarises("shard 1/2 left no record");
    assert_eq!(applied(&sandbox, "stacks/app"), [""; 0]);
}
