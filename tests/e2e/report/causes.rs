use serde_json::{Value, json};

use super::{change, plan, report, resource, update, with};

#[test]
fn the_cause_follows_from_state_cloud_and_declaration() {
    let rule = |port: u16| json!({ "port": port, "description": "" });
    // Recorded in state, found in the cloud, declared; the cause, and what was changed outside.
    let cases = [
        (json!({ "size": 1 }), json!({ "size": 1 }), json!({ "size": 2 }), "unapplied", Value::Null),
        (json!({ "size": 1 }), json!({ "size": 5 }), json!({ "size": 1 }), "outside", json!(["size"])),
        (json!({ "size": 1 }), json!({ "size": 5 }), json!({ "size": 2 }), "both", json!(["size"])),
        (json!({ "a": 1, "b": 1 }), json!({ "a": 5, "b": 1 }), json!({ "a": 1, "b": 2 }), "both", json!(["a"])),
        (json!({ "tags": null }), json!({ "tags": {} }), json!({ "tags": { "a": "x" } }), "unapplied", Value::Null),
        (
            json!({ "tags": null }),
            json!({ "tags": { "a": "x" } }),
            json!({ "tags": null }),
            "outside",
            json!(["tags.a"]),
        ),
        (
            json!({ "etag": "1", "a": 1 }),
            json!({ "etag": "2", "a": 1 }),
            json!({ "etag": "2", "a": 2 }),
            "unapplied",
            Value::Null,
        ),
        (
            json!({ "p": "{\"a\":1}" }),
            json!({ "p": "{ \"a\": 1 }" }),
            json!({ "p": "{\"a\":2}" }),
            "unapplied",
            Value::Null,
        ),
        (
            json!({ "in": [rule(80), rule(443)] }),
            json!({ "in": [rule(22), rule(80), rule(443)] }),
            json!({ "in": [{ "port": 443, "description": null }, rule(80)] }),
            "outside",
            json!(["in"]),
        ),
    ];
    let address = |index: usize| format!("a_b.n{index}");
    let mut plan =
        plan(cases.iter().enumerate().map(|(index, case)| update(&address(index), case.1.clone(), case.2.clone())));
    plan["resource_drift"] =
        cases.iter().enumerate().map(|(index, case)| update(&address(index), case.0.clone(), case.1.clone())).collect();
    let run = report(&plan);
    for (index, (.., cause, outside)) in cases.iter().enumerate() {
        let change = change(&run, &address(index));
        assert_eq!((&change["cause"], &change["outside"]), (&json!(cause), outside), "case {index}");
    }
    run.says("Applying this undoes changes that were made in the cloud")
        .says("- update `a_b.n1`: changed outside: size");
}

#[test]
fn what_follows_from_a_deleted_object_is_outside_too() {
    let follows = |address: &str, vpc: &str| {
        let replaced = resource(address, &["delete", "create"], json!({ "id": "s", "vpc_id": vpc }), json!({}));
        with(replaced, json!({ "after_unknown": { "id": true, "vpc_id": true }, "replace_paths": [["vpc_id"]] }))
    };
    let mut plan = plan([
        resource("a_vpc.main", &["create"], Value::Null, json!({})),
        follows("a_net.in", "v1"),
        follows("a_net.other", "v2"),
    ]);
    let causes = |plan: &Value| {
        let run = report(plan);
        ["a_vpc.main", "a_net.in", "a_net.other"]
            .map(|address| change(&run, address)["cause"].as_str().unwrap().to_owned())
    };
    assert_eq!(causes(&plan), ["unapplied"; 3]);
    plan["resource_drift"] = json!([resource("a_vpc.main", &["delete"], json!({ "id": "v1" }), Value::Null)]);
    assert_eq!(causes(&plan), ["outside", "outside", "unknown"]);
    (plan["resource_drift"], plan["format_version"]) = (Value::Null, json!("0.1"));
    assert_eq!(causes(&plan), ["unknown"; 3]);
}
