use serde_json::Value;

use super::language;
use crate::support::Sandbox;

fn accepts(sandbox: &Sandbox, name: &str) -> impl Fn(&str) -> bool + use<> {
    let schema = sandbox.json(&format!(".y-iac/.schema/{name}.json"));
    let validator = jsonschema::validator_for(&schema).unwrap();
    move |yaml| validator.is_valid(&serde_saphyr::from_str::<Value>(&yaml.replace(": off", ": 'off'")).unwrap())
}

#[test]
fn editors_accept_what_validate_accepts_and_catch_typos() {
    let sandbox = Sandbox::example("github");
    sandbox.stack("unfinished", "random_pet: { a: { prefix: '${var.later}' } }\nlocal_file: { a: {} }");
    sandbox.run("schema").ok();

    let resources = accepts(&sandbox, "resources");
    assert!(resources(&sandbox.read("stacks/repositories/resources.yaml")));
    assert!(resources(language::RESOURCES));
    assert!(resources("module: { storage: { a: { retention_days: 3 }, b: { _source: x/y/aws, other: 1 } } }"));
    for wrong in [
        "random_pet: { a: { lenght: 1 } }",
        "random_pet: [{ _label: a, length: many }]",
        "local_file: { a: { content: x } }",
        "github_branch_protection: { a: { repository_id: a, pattern: b, required_status_checks: [{ strikt: true }] } }",
        "data: { local_file: { a: { filenam: x } } }",
        "module: { storage: { a: { retention: 3 } } }",
    ] {
        assert!(!resources(wrong), "{wrong}");
    }

    let config = accepts(&sandbox, "config");
    for name in ["azure-hub-spoke", "observability", "aws-30"] {
        assert!(config(&Sandbox::example(name).read("config.yaml")), "{name}");
    }
    assert!(config("units: ${var.units}\ngates: { scanner: { mode: off } }\n_anchors: {}"));
    for wrong in ["enviroment: dev", "units: many", "backend: { type: nfs }", "gates: { policy: { mode: maybe } }"] {
        assert!(!config(wrong), "{wrong}");
    }

    let waivers = accepts(&sandbox, "waivers");
    assert!(waivers("- { rule: r, address: a, reason: b, approver: c, ticket: OPS-1, expiry: 2030-01-01 }"));
    assert!(!waivers("- { rule: r }"));
}
