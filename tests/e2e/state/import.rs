use serde_json::json;

use super::{ends_clean, objects};
use crate::support::run::Run;
use crate::support::{Sandbox, read, utf16, windows};

#[test]
fn an_import_by_hand_is_normalised_and_applies_nothing_else() {
    let sandbox = Sandbox::new();
    sandbox.stack("app", "terraform_data:\n  found: {}\n  pending: {}\nrandom_integer:\n  n: { min: 1, max: 9 }\n");
    let command =
        "import terraform_data.found /subscriptions/s/resourcegroups/RG/providers/microsoft.insights/components/x";
    let id = "/subscriptions/s/resourceGroups/RG/providers/Microsoft.Insights/components/x";
    sandbox.run("import terraform_data.fuond x").exits(1).says("Did you mean `terraform_data.found`?");
    sandbox.run(command).exits(3).says(id);
    assert_eq!(objects(&sandbox), [""; 0]);

    let run = sandbox.answer(command, "yes\n").ok();
    assert_eq!(run.changes(), ["create random_integer.n", "create terraform_data.pending"]);
    assert_eq!(run.record["surgery"][0]["objects"][0]["id"], id);
    assert_eq!(objects(&sandbox), [format!("terraform_data.found  {id}")]);
    sandbox.run(command).ok().says("imported already");
    sandbox.run("import terraform_data.found other --auto-approve").exits(3).says("managed already");
    sandbox
        .run(&format!("import terraform_data.pending {id} --auto-approve"))
        .exits(3)
        .says("terraform_data.found manages");

    sandbox
        .run("import random_integer.n 4,1,5 --auto-approve")
        .exits(3)
        .says("app/resources.yaml:5")
        .says("    max: 5\n");
    sandbox.edit("app/resources.yaml", "max: 9", "max: 5").edit("app/resources.yaml", "  pending: {}\n", "");
    ends_clean(sandbox.run("import random_integer.n 4,1,5 --auto-approve"), &["app"]);
}

#[test]
fn auto_import_finds_objects_by_template_and_by_lookup() {
    let mut sandbox = Sandbox::new();
    let rules = "types:
      random_integer: { lookup: 'find-number --up-to {target.max}' }
      random_string: { id: 'ab{target.length}' }
      terraform_data: { lookup: 'find-number {target.input}' }";

    let calls = sandbox.beside("calls").display().to_string();
    sandbox.catalog("auto-import.yaml", rules).script(
        "find-number",
        &format!(
            r#"printf '[%s]' "$@" >> {calls}
            case "$2" in 9) echo '{{"id": "7,1,9"}}';; 7) echo 3,1,7;; *) echo ResourceNotFound >&2; exit 3;; esac"#
        ),
    );
    // The second can be found only once the first is known.
    let stack = "random_integer:
      first: { min: 1, max: 9 }
      second: { _unit: later, min: 1, max: '${random_integer.first.result}' }";
    sandbox.stack(
        "app",
        &format!("{stack}\nrandom_pet: {{ pet: {{}} }}\nterraform_data: {{ odd: {{ input: 'a b; touch $(pwned)' }} }}"),
    );

    let run = sandbox.answer("import", "yes\nno\n").ok();
    let run = run.says("terraform_data.odd is not imported: no such object exists").says("no way to find a random_pet");
    assert_eq!(
        run.record["surgery"][0]["objects"],
        json!([{ "stack": "app", "unit": "random_integer", "address": "random_integer.first", "id": "7,1,9" }])
    );
    assert!(sandbox.read("../calls").contains("[a b; touch $(pwned)]"));

    sandbox.stack("app", stack);
    ends_clean(sandbox.answer("import --confirm all", "yes\n"), &["app"]).says("Import 1 object?");
    assert_eq!(objects(&sandbox), ["random_integer.first  7", "random_integer.second  3"]);

    sandbox.stack("app", &format!("{stack}\nrandom_string: {{ word: {{ length: 5 }} }}"));
    sandbox.run("import random_string.word --auto-approve").exits(3).says("    length: 3\n");
}

#[test]
fn the_built_in_catalog_finds_at_least_25_types() {
    let text = read("config/auto-import.yaml");
    let rules: serde_json::Value = serde_saphyr::from_str(&text).unwrap();
    assert!(rules["types"].as_object().unwrap().len() >= 25);
    let sandbox = Sandbox::new();
    sandbox.stack("app", "terraform_data: { a: {} }");
    sandbox.run("import terraform_data.a").exits(1).says("no way to find a terraform_data");
}

#[test]
fn a_terraform_state_becomes_yaml_that_adopts_it() {
    let sandbox = Sandbox::new();
    sandbox.write("../old/inner/main.tf", "resource \"random_uuid\" \"id\" {}").write(
        "../old/main.tf",
        r#"resource "random_integer" "port" {
          for_each = { "web a" = 80, db = 90 }
          min      = 0
          max      = each.value
        }
        resource "random_id" "suffix" { byte_length = 4 }
        module "inner" { source = "./inner" }"#,
    );
    for args in ["init", "apply -auto-approve"] {
        Run::of(sandbox.command("tofu").current_dir(sandbox.beside("old")).args(args.split(' '))).ok();
    }
    // As PowerShell's `>` saves it.
    let text = sandbox.read("../old/terraform.tfstate");
    sandbox.write("../pulled.json", utf16(&windows(&text), u16::to_le_bytes));
    sandbox.run("import --from-state ../old/main.tf --stack stacks/new").exits(1).says("is not a state (line 1)");

    let command = "import --from-state ../pulled.json --stack stacks/new";
    let adopted = ["random_id.suffix", "random_integer.port_db", "random_integer.port_web_a", "random_uuid.inner_id"];
    assert_eq!(sandbox.run(command).ok().changes(), adopted.map(|address| format!("import {address}")));
    sandbox.run(command).exits(3).says("is a stack already");
    assert_eq!(sandbox.apply().stack("stacks/new")["clean_after_apply"], true);
    let now = objects(&sandbox);
    assert_eq!(now.len(), 4);
    for line in now {
        assert!(text.contains(&format!("\"id\":\"{}\"", line.split_once("  ").unwrap().1)), "{line}");
    }
}

#[test]
fn adopted_yaml_gains_the_argument_that_a_provider_demands_and_holds_no_secret() {
    let sandbox = Sandbox::new();
    let mut old = super::state(1, &[("plain", "id-1"), ("private", "id-2")]);
    let files = [("content", "${HOME} stays"), ("sensitive_content", "canary-content")];
    for (at, (argument, text)) in files.into_iter().enumerate() {
        let resource = &mut old["resources"][at];
        resource["type"] = json!("local_file");
        resource["provider"] = json!("provider[\"registry.opentofu.org/hashicorp/local\"]");
        resource["instances"][0]["attributes"] =
            json!({ "id": format!("id-{at}"), "filename": "a.txt", argument: text });
        resource["instances"][0]["sensitive_attributes"] =
            json!([[{ "type": "get_attr", "value": "sensitive_content" }]]);
    }
    sandbox.write("../old.json", old.to_string());
    // The provider wants one of four kinds of content, and then cannot import the type at all.
    let run = sandbox.run("import --from-state ../old.json --stack new").exits(1).never_says("canary-content");
    run.says("Set TF_VAR_local_file_private_sensitive_content").says("Finish it by hand");
    let written = sandbox.read("new/resources.yaml");
    assert!(written.contains("$${HOME} stays") && !written.contains("canary-content"), "{written}");
}

#[test]
fn an_object_that_its_id_does_not_adopt_is_pointed_out() {
    let sandbox = Sandbox::new();
    sandbox.stack("old", "random_password:\n  p: { length: 12 }\n").apply();
    let run = sandbox.run("import --from-state ../state/old/random_password/terraform.tfstate --stack new").ok();
    run.says("An apply would make these anew").says("random_password.p");
}
