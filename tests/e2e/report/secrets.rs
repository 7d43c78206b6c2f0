use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};

use super::{change, plan, report, resource, update, with};
use crate::support::Sandbox;

#[test]
fn a_secret_is_hidden_wherever_a_plan_holds_it() {
    let env = |value: &str| json!([{ "name": "SERVICE_API_KEY", "value": value }, { "name": "MODE", "value": "fast" }]);
    let containers = |value: &str| json!([{ "name": "app", "environment": env(value) }]).to_string();
    let copies = json!({
        "old": "was canary-old-1", "variable": "canary-variable", "read": "canary-data", "process": "canary-process",
        "provider": "canary-provider", "line": "canary-second-line", "short": "k9z", "url": "https://h/?p=canary%26new%2F2",
        "encoded": STANDARD.encode("user:canary&new/2"), "json": "{\"a\":\"canary\\u0026new/2\"}", "keys": { "canary-old-1": 1 },
        "address": "postgres://app:canary-in-url@db/shop", "values": "db:\n  password: canary-in-yaml\n  size: 3\n",
    });
    let marks =
        json!({ "before_sensitive": { "word": true, "pem": true, "pin": true }, "after_sensitive": { "word": true } });
    let before = json!({ "word": "canary-old-1", "pem": "canary-first-line\ncanary-second-line\n", "pin": "k9z" });
    let mut plan = plan([
        resource("a_copy.all", &["create"], Value::Null, copies),
        with(update("a_db.main", before, json!({ "word": "canary&new/2", "pem": "canary-now-unmarked" })), marks),
        update("a_pod.app", json!({ "env": env("canary-pair") }), json!({ "env": [] })),
        update(
            "a_task.app",
            json!({ "definitions": containers("canary-a") }),
            json!({ "definitions": containers("canary-b") }),
        ),
        resource(
            "a_app.web",
            &["delete"],
            json!({ "settings": { "DB_PASSWORD": "canary-named", "TIER": "gold" } }),
            Value::Null,
        ),
    ]);
    plan["variables"] = json!({ "db": { "value": "canary-variable" } });
    plan["configuration"] = json!({
        "root_module": { "variables": { "db": { "sensitive": true } } },
        "provider_config": { "a": { "expressions": { "token": { "constant_value": "canary-provider" } } } },
    });
    let data = json!({ "mode": "data", "values": { "v": "canary-data" }, "sensitive_values": { "v": true } });
    plan["prior_state"] = json!({ "values": { "root_module": { "child_modules": [{ "resources": [data] }] } } });
    let planned = json!({ "values": { "v": "canary-planned" }, "sensitive_values": { "v": true } });
    plan["planned_values"] = json!({ "root_module": { "resources": [planned] } });
    plan["output_changes"] =
        json!({ "out": { "actions": ["create"], "after": "canary-output", "after_sensitive": true } });

    let mut sandbox = Sandbox::empty();
    sandbox.set("ARM_ACCESS_KEY", "canary-process");
    let run = sandbox.answer("report - --markdown full.md", &plan.to_string()).ok();
    assert!(!sandbox.read("full.md").contains("canary"));
    let run = run.never_says("canary").never_says("k9z").never_says(&STANDARD.encode("user:canary&new/2")[8..20]);
    run.says("! word = (sensitive value)").says("TIER = \"gold\"").says("size: 3").says("postgres://app:***@db/shop");
}

#[test]
fn common_values_and_cloud_ids_beside_a_secret_stay_readable_elsewhere() {
    let values =
        json!({ "on": "true", "n": "1", "region": "eu-west-1", "vpc": "vpc-0a1b2c3d4e5f67890", "verb": "create" });
    let mut marked = values.clone();
    marked["label"] = json!("a_b.open");
    let run = report(&plan([
        with(
            resource("a_parameter.all", &["create"], Value::Null, json!({ "value": marked })),
            json!({ "after_sensitive": { "value": true } }),
        ),
        resource("a_b.open", &["create"], Value::Null, values),
    ]));
    assert_eq!(change(&run, "a_parameter.all")["diff"], json!(["+ value = (sensitive value)"]));
    let open = [
        "+ n = \"1\"",
        "+ on = \"true\"",
        "+ region = \"eu-west-1\"",
        "+ verb = \"create\"",
        "+ vpc = \"vpc-0a1b2c3d4e5f67890\"",
    ];
    assert_eq!(change(&run, "a_b.open")["diff"], json!(open));
}
