//! Many runners.

use serde_json::{Value, json};

use super::{applied, entry, repository};
use crate::support::Sandbox;

#[test]
fn shards_end_in_one_comment_and_their_reviews_are_applied() {
    let (sandbox, github) = repository();
    sandbox.stack("stacks/a", &entry("a", "one")).stack("stacks/b", &entry("b", "one"));
    sandbox.write("stacks/b/config.yaml", "environment: staging\n");
    let number = github.open(&sandbox, "both");
    let run = github.pull_request(&sandbox, number);
    let changed = run.with("command", "changed").exits(0).outputs(&[("has-changes", "true"), ("status", "selected")]);
    let matrix: Value = serde_json::from_str(&changed.outputs["matrix"]).unwrap();
    assert_eq!(matrix["include"][1], json!({ "shard": "2/2", "stacks": "stacks/b", "environment": "staging" }));

    let collect = run.with("command", "collect");
    collect.exits(1).summarises("no shard left a record");
    assert_eq!(run.with("shard", "1/2").exits(0).run.changes(), ["create terraform_data.a"]);
    collect.exits(1).summarises("shard 2/2 left no record");
    assert_eq!(run.with("shard", "2/2").with("stacks", "stacks/b").exits(0).run.changes(), ["create terraform_data.b"]);
    let whole = collect.exits(0).outputs(&[("status", "changes"), ("to-add", "2")]);
    assert_ne!(whole.run.stack("stacks/b")["reasons"], Value::Null);
    assert!(matches!(&github.comments(number)[..], [only] if only.contains("stacks/a") && only.contains("stacks/b")));

    github.merge(&sandbox, number);
    let run = github.push(&sandbox);
    run.with("shard", "1/2").exits(0);
    assert_eq!((applied(&sandbox, "stacks/a").len(), applied(&sandbox, "stacks/b").len()), (1, 0));
    run.with("shard", "2/2").exits(0);
    run.with("command", "collect").exits(0).outputs(&[("status", "applied"), ("to-add", "2")]);
    assert_eq!(github.comments(number).len(), 2);
}

#[test]
fn collect_joins_records_and_refuses_those_that_do_not_belong_together() {
    let sandbox = Sandbox::new();
    let record = |shard: &str, commit: &str, status: &str| {
        json!({
            "format": 1, "run_id": format!("run-{shard}"), "command": "plan", "commit": commit,
            "started_at": "2026-01-01T00:00:00Z", "origin": { "shard": shard },
            "stacks": [{ "name": format!("stacks/{}", &shard[..1]), "status": status }],
        })
        .to_string()
    };
    sandbox
        .write("1.json", record("1/2", "abc", "clean"))
        .write("2.json", format!("\u{feff}{}\r\n", record("2/2", "abc", "clean")));
    sandbox.write("blocked.json", record("2/2", "abc", "blocked")).write("other.json", record("2/2", "def", "clean"));
    sandbox.write("newer.json", r#"{"format": 99}"#).write("cut.json", &record("2/2", "abc", "clean")[..40]);
    let whole = sandbox.run("collect 2.json 1.json 1.json").ok();
    assert_eq!(whole.record["origin"]["joined"], json!(["run-1/2", "run-2/2"]));
    assert_eq!(whole.record["stacks"].as_array().unwrap().len(), 2);
    sandbox.run("collect 1.json blocked.json").exits(3);
    for (files, words) in [
        ("1.json", "shard 2/2 left no record"),
        ("1.json other.json", "differ in their commit"),
        ("newer.json", "newer than this release"),
        ("cut.json", "cut.json is not a run record"),
        ("absent.json", "cannot read absent.json"),
    ] {
        sandbox.run(&format!("collect {files}")).exits(1).says(words);
    }
}
