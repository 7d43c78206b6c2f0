//! Stacks that read one another.

use serde_json::json;

use super::{ENGINES, apply_clean, operations, stored, terragrunt, with_engine};
use crate::support::Sandbox;

const NETWORK: &str = "terraform_data:
  vpc: { triggers_replace: one }
outputs:
  vpc: { id: '${terraform_data.vpc.id}', name: main-network }
  zones: ${toset([\"a\", \"b\"])}
  token: ${secret.TOKEN}
";

const APP: &str = "terraform_data:
  host: { input: '${stack[\"../network\"].vpc.id}' }
  name: { input: '${stack[\"prod/network\"].vpc.name}' }
  zone: { for_each: '${stack[\"../network\"].zones}' }
  token: { input: '${stack[\"../network\"].token}' }
";

#[test]
fn a_reader_is_planned_on_planned_outputs_and_applied_after_them() {
    for engine in ENGINES {
        let mut sandbox = with_engine(engine);
        sandbox.set("TF_VAR_TOKEN", "canary-2b8e4d61").stack("prod/network", NETWORK).stack("prod/app", APP);
        sandbox.run("plan prod/app").exits(1).says("Apply prod/network first");
        let plan = sandbox.run("plan --out review.json").ok().never_says("canary-2b8e4d61");
        assert!(plan.stack("prod/app").to_string().contains("main-network"), "{:#}", plan.record);
        sandbox.run("apply --auto-approve --review review.json").ok().never_says("canary-2b8e4d61");
        sandbox.run("plan prod/app --detailed-exitcode").ok();
        terragrunt(&sandbox, "prod/app", &["plan", "-detailed-exitcode"]).ok();

        sandbox.edit("prod/network/resources.yaml", "one", "two");
        assert_eq!(
            apply_clean(&sandbox).changes(),
            ["replace terraform_data.vpc", "update output.vpc", "update terraform_data.host"]
        );
        let id = stored(&sandbox, "prod/network", "terraform_data", "vpc", "id");
        assert_eq!(stored(&sandbox, "prod/app", "terraform_data", "host", "input"), id);

        let destroyed = operations(&sandbox.run("destroy prod/* --auto-approve").ok());
        assert_eq!((destroyed.len(), destroyed.last().unwrap().as_str()), (6, "delete terraform_data.vpc"));
    }
}

#[test]
fn a_reader_waits_for_what_only_an_apply_tells_and_is_skipped_after_a_failure() {
    let sandbox = Sandbox::new();
    sandbox.stack("b", "random_integer:\n  n: { min: 2, max: 2 }\noutputs: { n: '${random_integer.n.result}' }\n");
    sandbox.stack("a", "terraform_data:\n  many: { count: '${stack[\"b\"].n}' }\n");
    sandbox.run("plan").exits(3);
    assert!(apply_clean(&sandbox).changes().contains(&"create terraform_data.many[1]".to_owned()));

    sandbox.edit("b/resources.yaml", "min: 2", "min: '${tonumber(\"x\")}'");
    let run = sandbox.run("plan").exits(1);
    assert_eq!((&run.stack("b")["status"], &run.stack("a")["status"]), (&json!("failed"), &json!("skipped")));

    sandbox.edit("b/resources.yaml", "min: '${tonumber(\"x\")}'", "min: 2").edit(
        "b/resources.yaml",
        "outputs",
        "_destroy: true\noutputs",
    );
    sandbox.run("plan").exits(1).says("is to be destroyed, but is still read");
    sandbox.edit("a/resources.yaml", "terraform_data", "_destroy: true\nterraform_data");
    assert_eq!(operations(&apply_clean(&sandbox)).last().unwrap(), "delete random_integer.n");
}

#[test]
fn a_provider_that_reads_a_stack_binds_only_the_stacks_that_use_it() {
    let mut sandbox = Sandbox::new();
    sandbox.configure("providers: { helm: { config: { kubernetes: { host: '${stack[\"cluster\"].host}', token: '${secret.K8S}' } } } }");
    sandbox.stack("network", "terraform_data:\n  vpc: {}\noutputs: { id: '${terraform_data.vpc.id}' }\n");
    sandbox.stack("cluster", "terraform_data:\n  api: { input: '${stack[\"network\"].id}' }\noutputs: { host: '${terraform_data.api.id}' }\n");
    sandbox.stack("app", "helm_release:\n  web: { name: web, chart: web }\n");
    sandbox.run("plan network").ok();
    let run =
        sandbox.set("TF_VAR_K8S", "made-up-cluster-token").run("plan").exits(3).says("Apply the stack cluster first");
    assert_eq!(run.stack("cluster")["status"], "changes");
}

#[test]
fn a_stack_is_not_destroyed_under_its_reader_and_its_drift_is_not_the_readers_fault() {
    let sandbox = Sandbox::new();
    sandbox.stack("net", "local_file:\n  a: { filename: a.txt, content: one }\noutputs:\n  id: ${local_file.a.id}\n");
    let reader = "terraform_data:\n  near: { input: '${stack[\"net\"].id}' }\n  far: { input: '${terraform_data.near.output}' }\n  own: { input: one }\n";
    apply_clean(sandbox.stack("app", reader));
    sandbox.run("destroy net --auto-approve").exits(3).says("app has objects, and reads net");
    sandbox.answer("destroy app", "no\n").exits(1).says("Not approved").never_says("Your YAML");

    let run = sandbox.write("net/a.txt", "edited").edit("app/resources.yaml", "one", "two").run("drift").ok();
    let changes = run.stack("app")["changes"].as_array().unwrap();
    let causes: Vec<_> = changes.iter().map(|change| format!("{} {}", change["address"], change["cause"])).collect();
    let expected = [("far", "unknown"), ("near", "unknown"), ("own", "unapplied")];
    assert_eq!(causes, expected.map(|(label, cause)| format!("\"terraform_data.{label}\" \"{cause}\"")));
    apply_clean(&sandbox);
    sandbox.run("destroy app --auto-approve").ok();
    sandbox.run("destroy net --auto-approve").ok();
}
