use serde_json::json;

use super::{generated, problems, refuses};
use crate::support::Sandbox;

const NAMER: &str = r#"variable "prefix" { type = string }
variable "shape" {
  type    = object({ words = number, separator = optional(string, "+") })
  default = { words = 1 }
}
resource "random_pet" "first" {
  prefix    = var.prefix
  length    = var.shape.words
  separator = var.shape.separator
}
module "inner" { source = "../inner" }
output "start" { value = "${substr(random_pet.first.id, 0, 5)}${module.inner.mark}" }
"#;

const OLD_INPUTS: &str = "old_inputs:
  shape: { when: scalar, last_release: 1.4.0, becomes: { shape: { words: '${old}' } } }
  naming: { last_release: 1.2.0, becomes: { prefix: '${old.start}' } }
";

fn with_module(sandbox: &Sandbox, folder: &str) {
    sandbox.write(&format!("{folder}/namer/main.tf"), NAMER);
    sandbox.write(&format!("{folder}/inner/main.tf"), "output \"mark\" { value = \"!\" }\n");
}

#[test]
fn a_catalog_module_applies_keeps_its_old_inputs_and_follows_its_moves() {
    let mut sandbox = Sandbox::new();
    with_module(&sandbox, "../catalog/modules");
    sandbox.catalog("modules/namer/y-iac.yaml", OLD_INPUTS);
    let stack =
        |inputs| format!("module: {{ namer: {{ a: {inputs} }} }}\noutputs:\n  start: ${{module.namer.a.start}}");
    let run = sandbox.stack("a", &stack("{ naming: { start: 1.10 }, shape: 2 }")).apply();
    assert_eq!(run.changes(), ["create module.namer__a.random_pet.first", "create output.start"]);
    run.says("`shape` is an old input of `namer`; 1.4.0 is the last release to take it").says("write `prefix` instead");
    assert_eq!(sandbox.state("a", "outputs")["outputs"]["start"]["value"], json!("1.10+!"));
    assert!(sandbox.state("a", "module_namer").is_object());

    // The consumer's module of that name comes first.
    with_module(&sandbox, "modules");
    let moved = "moved {\n  from = random_pet.first\n  to = random_pet.second\n}\n";
    sandbox.write("modules/namer/main.tf", NAMER.replace("first", "second") + moved);
    let run = sandbox.stack("a", &stack("{ prefix: 1.10, shape: { words: 2 } }")).run("plan").ok();
    assert_eq!(run.changes(), ["move module.namer__a.random_pet.second"]);
    assert_eq!(problems(&run), [""; 0]);
}

#[test]
fn inputs_outputs_and_the_modules_own_code_are_checked() {
    let sandbox = Sandbox::new();
    with_module(&sandbox, "modules");
    sandbox.write(
        "modules/typo/main.tf",
        "resource \"aws_instance\" \"a\" {\n  root_block_device {\n    volum_size = 1\n  }\n}\n",
    );
    sandbox.write("modules/bare/main.tf", "resource \"aws_subnet\" \"a\" {}\n");
    sandbox.write("modules/broken/main.tf", "resource {{");
    sandbox.write("modules/own/main.tf", "provider \"aws\" {}\n");
    sandbox
        .write("modules/old/main.tf", "terraform {\n required_providers {\n aws = { version = \"~> 4.0\" }\n }\n}\n");
    let cases = [
        ("module: { namr: { a: {} } }", "did you mean `namer`?"),
        ("module: { namer: { a: {} } }", "needs the argument `prefix`"),
        ("module: { namer: { a: { prefx: a } } }", "did you mean `prefix`?"),
        ("module: { namer: { a: { prefix: a, shape: { separator: x } } } }", "needs the field `words`"),
        ("module: { namer: { a: { prefix: a, shape: { words: few } } } }", "`words` must be a number"),
        ("module: { namer: { a: { prefix: a } } }\noutputs: { o: '${module.namer.a.strat}' }", "did you mean `start`?"),
        ("module: { typo: { a: {} } }", "modules/typo/main.tf:3:5"),
        ("module: { bare: { a: {} } }", "`aws_subnet` needs the argument `vpc_id`"),
        ("module: { broken: { a: {} } }", "is not valid HCL"),
        ("module: { own: { a: {} } }", "cannot configure a provider"),
        ("module: { old: { a: {} } }", "the stack has 6.46.0"),
        ("module: { x: { a: { _source: ../../elsewhere } } }", "there is no module at"),
        ("module: { x: { a: { _source: ../modules/inner, _version: 1.0.0 } } }", "for modules from a registry"),
        ("module: { x: { a: { _source: acme/x/aws, version: 1.0.0 } } }", "did you mean `_version`?"),
    ];
    refuses(&sandbox, &cases);
}

#[test]
fn a_git_module_plans_and_a_registry_module_is_pinned() {
    let (origin, sandbox) = (Sandbox::empty(), Sandbox::new());
    with_module(&origin, "all");
    let commit = origin.commit("Add a module");
    let source =
        format!("git::file://{}//all/namer?ref={commit}", origin.path("").display().to_string().trim_end_matches('/'));
    sandbox.stack(
        "git",
        &format!("module: {{ pets: {{ a: {{ _source: '{source}', prefix: x, providers: {{ random: random }} }} }} }}"),
    );
    assert_eq!(sandbox.run("plan git").ok().changes(), ["create module.pets__a.random_pet.first"]);

    sandbox.stack(
        "registry",
        "module: { vpc: { edge: { _source: terraform-aws-modules/vpc/aws, _version: 6.0.1, name: edge } } }",
    );
    let code = generated(&sandbox, "registry");
    assert!(code.contains(r#"version = "6.0.1""#) && code.contains("hashicorp/aws"), "{code}");
    sandbox
        .edit("registry/resources.yaml", "6.0.1", "'~> 6.0'")
        .run("validate registry")
        .ok()
        .says("give an exact `_version`");
}

#[test]
fn octal_looking_digits_and_policy_variables_reach_a_module_as_typed() {
    let sandbox = Sandbox::new();
    let module = r#"variable "account" { type = string }
variable "text" { type = string }
variable "nested" { type = map(string) }
resource "terraform_data" "seen" { input = [var.account, var.text, var.nested.home] }
"#;
    let inputs = "{ account: 012345670123, text: '${aws:username}', nested: { home: 'home/${aws:username}' } }";
    sandbox.write("modules/m/main.tf", module).stack("a", &format!("module: {{ m: {{ a: {inputs} }} }}")).apply();
    let seen = &sandbox.state("a", "module_m")["resources"][0]["instances"][0]["attributes"]["input"]["value"];
    assert_eq!(*seen, json!(["012345670123", "${aws:username}", "home/${aws:username}"]));
}
