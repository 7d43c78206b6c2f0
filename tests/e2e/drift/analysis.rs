//! Counts, ignores, cadence and the fingerprint.

use super::*;
use crate::support::{read, windows};

fn fingerprint(world: &World, stacks: &[Value]) -> String {
    world.collect("", stacks).record["fingerprint"].as_str().unwrap().to_owned()
}

#[test]
fn a_stored_scan_keeps_its_fingerprint_and_keeps_the_next_one_quiet() {
    let world = World::new(JIRA);
    let stored: Value = serde_json::from_str(&read("tests/fixtures/formats/drift-scan-1.json")).unwrap();
    let stacks = stored["stacks"].as_array().unwrap();
    assert_eq!(fingerprint(&world, stacks), stored["fingerprint"]);

    // Only the property can tell that a scan of one stack has nothing new.
    world.jira.state().add("IaC Drift: acme/infra");
    let body = format!("Run {} iac-drift-fingerprint:{}", stored["run_id"], stored["fingerprint"].as_str().unwrap());
    world.jira.state().issues[0].fields["description"] = body.into();
    world.jira.state().issues[0].properties.insert("iac-drift".into(), stored["scan"]["told"].clone());
    world.notify(&stacks[..1]).ok();
    assert_eq!((world.jira.writes(), world.told()), (vec![], vec![]));

    world.sandbox.configure("").write("last.json", windows(&format!("{stored:#}")));
    assert_eq!(world.notify_after_last(stacks).record["scan"]["standing"]["net"]["failures_in_a_row"], 2);
    assert_eq!(world.told(), NONE);
}

#[test]
fn the_fingerprint_follows_the_findings_and_nothing_else() {
    let world = World::new("");
    let (a, b) = (edited("aws_vpc.a", "x"), deleted("aws_vpc.b"));
    let with = |changes: &[Value], category| {
        fingerprint(&world, &[drifted("app", changes), failed("net", "failed", category)])
    };
    let base = with(&[a.clone(), b.clone()], "auth");
    let reordered =
        [failed("net", "failed", "auth"), failed("db", "locked", "lock"), drifted("app", &[b.clone(), a.clone()])];
    assert_eq!(fingerprint(&world, &reordered), base);
    let mut both = a.clone();
    both["cause"] = "both".into();
    let others = [
        with(&[a.clone(), b.clone()], "quota"),
        with(&[edited("aws_vpc.a", "y"), b.clone()], "auth"),
        with(&[both, b.clone()], "auth"),
        with(&[b], "auth"),
        base,
    ];
    assert_eq!(others.iter().collect::<std::collections::BTreeSet<_>>().len(), others.len());
}

#[test]
fn stacks_are_counted_apart_and_repeated_failure_is_a_broken_pipeline() {
    let world = World::new("");
    let mut wired = drifted("wired", &[]);
    wired["wiring"] = json!(["u"]);
    let scan =
        || [one_edit("a")[0].clone(), failed("net", "failed", "auth"), failed("db", "locked", "lock"), wired.clone()];
    let first = world.notify(&scan()).exits(1);
    assert_eq!(["in_sync", "drifted", "failed", "locked"].map(|name| first.record["scan"][name].clone()), [1; 4]);
    assert_eq!(first.record["scan"]["broken"], Value::Null);
    assert_in_order(&world.messages()[0].1.to_string(), &["1 in sync, 1 drifted, 1 failed, 1 locked (retry later)"]);
    world.notify_after_last(&scan());
    world.notify_after_last(&[failed("net", "locked", "lock")]).ok();
    assert_eq!(world.told(), NONE);
    assert_eq!(world.notify_after_last(&scan()).record["scan"]["broken"], json!(["net"]));
    assert_in_order(&world.messages()[1].1.to_string(), &["broken pipeline, 3 scans in a row"]);
    world.notify_after_last(&scan());
    assert_eq!(world.told(), NONE);
}

#[test]
fn ignores_mute_noise_and_let_real_drift_through() {
    let world = World::new(
        "drift:
  ignore:
    - { stack: net, reason: being rebuilt }
    - { address: aws_instance.fleet, reason: autoscaled, expiry: 2999-01-01 }
    - { address: 'aws_vpc.*', attribute: 'tags.scan:at', reason: the scanner's }
    - { address: aws_eip.old, reason: until the move, expiry: 2020-01-31 }",
    );
    let noisy = |time: &str, also: &[&str]| {
        let paths: Vec<_> = ["tags[\"scan:at\"]", "tags_all[\"scan:at\"]"].iter().chain(also).collect();
        let tag = format!("-   \"scan:at\" = \"{time}\"");
        let diff = json!(["  tags = {", tag, "+   Name = \"x\"", "  }", "  tags_all = {", tag, "  }"]);
        json!({ "unit": "u", "address": "aws_vpc.main", "action": "update", "cause": "outside", "attributes": paths, "outside": paths, "diff": diff })
    };
    let muted =
        [drifted("app", &[noisy("1", &[]), edited("aws_instance.fleet[3]", "x")]), drifted("net", &[deleted("a.b")])];
    let run = world.notify(&muted).ok();
    assert_eq!((&run.stack("app")["status"], &run.record["scan"]["in_sync"]), (&json!("clean"), &json!(2)));
    assert_in_order(&run.stack("app")["notes"].to_string(), &["Ignored aws_instance.fleet[3]: autoscaled"]);
    assert_eq!(world.told(), NONE);
    let quiet = run.record["fingerprint"].clone();

    let real =
        |time| [drifted("app", &[noisy(time, &["tags.Name"]), deleted("aws_eip.old"), deleted("aws_instance.fleet2")])];
    let run = world.notify_after_last(&real("1")).ok();
    assert_ne!(run.record["fingerprint"], quiet);
    assert_eq!(world.told(), BOTH);
    assert_eq!(run.changes(), ["delete aws_eip.old", "delete aws_instance.fleet2", "update aws_vpc.main"]);
    assert_eq!(run.stack("app")["changes"][0]["attributes"], json!(["tags.Name"]));
    assert_in_order(&run.stack("app")["notes"].to_string(), &["expired on 2020-01-31"]);
    assert_eq!(fingerprint(&world, &real("2")), run.record["fingerprint"]);

    world.sandbox.configure("drift: { outside_only: true }");
    assert_eq!(world.collect("", &[drifted("app", &[edited("a.b", "x"), deleted("a.c")])]).changes(), ["update a.b"]);
}

#[test]
fn mistakes_in_the_settings_name_their_line() {
    let world = World::new("");
    for (settings, message) in [
        ("drift:\n  ignore:\n    - { address: a.b }", "reason"),
        ("drift:\n  ignore:\n    - { reason: all }", "would mute everything"),
        ("drift:\n  ignore:\n    - { address: a.b, reason: x, expiry: 01-02-03 }", "YYYY-MM-DD"),
        ("drift:\n  cadence:\n    default: biweekly", "fortnightly"),
        ("owners:\n  pay:\n    slack_webhook: https://hooks.example.test/x", "name of the environment variable"),
    ] {
        world.sandbox.configure(settings).run("validate").exits(1).says("config.yaml:3").says(message);
    }
    world.sandbox.configure("").write("plan.json", world.sandbox.run("validate").record.to_string());
    world.sandbox.run("drift --previous plan.json").exits(1).says("plan.json is the record of `validate`");
}

#[test]
fn a_scheduled_scan_leaves_out_what_is_not_due() {
    let world =
        World::new("drift: { cadence: { staging: daily, default: monthly }, stagger_seconds: 1, parallelism: 1 }");
    world.sandbox.write("net/config.yaml", "environment: staging");
    let mut last = world.collect("", &[clean("app"), clean("net")]).record;
    last["scan"]["standing"]["net"]["scanned_at"] =
        (chrono::Utc::now() - chrono::Duration::days(1)).to_rfc3339().into();
    world.sandbox.write("last.json", last.to_string());
    let run = world.sandbox.run("drift --scheduled --previous last.json").ok();
    assert_eq!([&run.stack("app")["status"], &run.stack("net")["status"]], ["skipped", "clean"]);
    assert_eq!((&run.record["scan"]["skipped"], &run.record["scan"]["complete"]), (&json!(1), &json!(false)));
    assert_eq!(run.record["scan"]["standing"]["app"], last["scan"]["standing"]["app"]);
}
