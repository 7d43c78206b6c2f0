use serde_json::{Value, json};

use super::generated;
use crate::support::Sandbox;

pub const VARIABLES: &str = "release: 1.10
account: ${0}12345678901
size: 2
env: dev
sizes: { dev: 1, prod: 3 }
tags: { a: root, b: root }
zones: [a, b]
title: v${var.release}-${var.env}
";

pub const RESOURCES: &str = r#"env: prod
random_pet:
  - _label: typed
    length: ${var.size}
    keepers: { account: 012345678901, release: "${var.release}", answer: no, day: 2026-01-02, title: "${var.title}" }
  - _label: none
    count: 0
  - _label: many
    count: ${var.sizes[var.env]}
    prefix: p${count.index}
local_file:
  note:
    filename: out/note.txt
    content: ${templatefile("note.tpl", { who = var.env })}
  zone:
    for_each: ${var.zones}
    filename: ${each.key}.txt
    content: ${file("parts/${each.key}")}
    file_permission: 0600
terraform_data:
  hook:
    input: ${try(random_pet.none[0].id, "none")}
    depends_on: [local_file.note]
    lifecycle:
      ignore_changes: [triggers_replace]
      postcondition: { condition: "${self.output == \"none\"}", error_message: not none }
    provisioner:
      - local-exec: { command: "echo ${self.output} > hook.txt", working_dir: . }
outputs:
  keepers: ${random_pet.typed.keepers}
  text: ${aws:username} ${HOME} %{x} $${var.env} ${A:-${var.env}} \n "q"
  tags: ${var.tags}
  zones: ${var.zones}
  prefixes: ${random_pet.many[*].prefix}
  shadowed: ${[for var in [{ env = "inner" }] :var.env]}
  plain: [1, 1.5, 1.10, true, "true", no, null]
  read_back: ${file(local_file.zone["c"].id == "" ? "" :"parts/c")}
  spread: |-
    ${merge(
      var.tags, # the inherited ones
      { size = var.size * 2, missing = try(var.tags.z, "-") },
    )}
  beside: ${file("${path.module}/../shared.txt")}
"#;

#[test]
fn values_reach_the_engine_as_they_were_meant() {
    let sandbox = Sandbox::new();
    sandbox.configure("units: single").write("common_vars.yaml", VARIABLES);
    sandbox.write("stacks/common_vars.yml", "tags: { b: below }\nzones: [c]").write("stacks/shared.txt", "shared");
    sandbox.write("stacks/a/note.tpl", "for ${who}").write("stacks/a/parts/c", "part c");
    sandbox.stack("stacks/a", RESOURCES).apply();
    let state = sandbox.state("stacks/a", "main");
    let outputs = state["outputs"].as_object().unwrap().iter().filter(|(name, _)| !name.starts_with("y_iac_"));
    let expected = json!({
        "keepers": { "account": "012345678901", "release": "1.10", "answer": "no", "day": "2026-01-02", "title": "v1.10-prod" },
        "text": r#"${aws:username} ${HOME} %{x} ${var.env} ${A:-prod} \n "q""#,
        "tags": { "a": "root", "b": "below" },
        "zones": ["c"],
        "prefixes": ["p0", "p1", "p2"],
        "shadowed": ["inner"],
        "plain": [1, 1.5, "1.10", true, "true", "no", null],
        "read_back": "part c",
        "spread": { "a": "root", "b": "below", "size": 4, "missing": "-" },
        "beside": "shared",
    });
    assert_eq!(outputs.map(|(name, output)| (name.clone(), output["value"].clone())).collect::<Value>(), expected);
    assert_eq!(sandbox.read("stacks/a/out/note.txt"), "for prod");
    assert_eq!(sandbox.read("stacks/a/c.txt"), "part c");
    assert_eq!(sandbox.read("stacks/a/hook.txt"), "none\n");
}

#[test]
fn blocks_are_written_as_the_provider_takes_them() {
    let sandbox = Sandbox::new();
    let resources = r#"aws_security_group:
  a:
    ingress: [{ from_port: "22", to_port: 22, protocol: tcp }]
    egress: []
    dynamic: {}
aws_dynamodb_table:
  a:
    name: a
    ttl: { enabled: yes }
    dynamic:
      attribute:
        for_each: [id]
        iterator: field
        content: { name: "${field.value}", type: S }
azurerm_resource_group:
  - { name: rg-app, location: westeurope }
"#;
    let code = generated(sandbox.stack("a", resources), "a");
    for expected in [
        r#"ingress { from_port = 22 to_port = 22 protocol = "tcp" }"#,
        "egress = []",
        "ttl { enabled = true }",
        r#"dynamic "attribute" { for_each = ["id"] iterator = field content { name = field.value type = "S" } }"#,
        r#"resource "azurerm_resource_group" "rg-app""#,
        "features {}",
    ] {
        assert!(code.contains(expected), "no `{expected}` in {code}");
    }
    // Drawing needs no schema, and must still know the iterator.
    sandbox.run("visualize").ok();
}

#[test]
fn an_expression_may_stand_for_blocks() {
    let sandbox = Sandbox::new();
    let resources = r#"kubernetes_service_v1:
  a:
    metadata: ${merge({ name = "from-code" }, {})}
    spec:
      port:
        - { port: 22 }
        - "${[for number in [80, 443] : { port = number }]}"
        - ${null}
"#;
    sandbox.configure("providers: { kubernetes: { config: { host: 'http://127.0.0.1:9', token: made-up-token } } }");
    sandbox.stack("a", resources).run("plan").ok().says("from-code").says("= 22").says("= 80").says("= 443");
}
