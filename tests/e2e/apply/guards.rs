//! What is refused, and how failures point at the YAML.

use super::apply_clean;
use crate::support::Sandbox;

#[test]
fn a_missing_backend_lists_the_ways_to_supply_one() {
    let sandbox = Sandbox::empty();
    sandbox.write("config.yaml", "units: by-type\n").stack("app", "terraform_data:\n  a: {}\n");
    for command in ["generate", "plan"] {
        let run = sandbox.run(command).exits(1).says("type: local").says("type: s3");
        assert_eq!(run.stack("app")["failure"]["category"], "backend");
    }
}

#[test]
fn an_engine_error_points_at_the_yaml_line() {
    let sandbox = Sandbox::new();
    sandbox
        .stack("app", "terraform_data:\n  a:\n    triggers_replace: x\n    input: ${cidrsubnet(\"nonsense\", 8, 1)}\n");
    let run = sandbox.run("plan").exits(1).says("app/resources.yaml:4");
    assert_eq!(run.stack("app")["failure"]["owner"], "yaml");
    let run_id = run.record["run_id"].as_str().unwrap();
    assert!(run.stderr.lines().next().unwrap().contains(run_id));
}

#[test]
fn what_units_cannot_do_safely_is_refused_with_the_way_on() {
    let sandbox = Sandbox::new();
    let stack = "terraform_data:
  up: { _unit: up, triggers_replace: one, lifecycle: { create_before_destroy: true } }
  down: { _unit: down, input: '${terraform_data.up.id}' }
";
    sandbox.stack("app", stack);
    apply_clean(&sandbox);
    let before = sandbox.state("app", "up");
    let cases = [
        ("one", "two", "_unit: up"),
        ("_unit: down", "_unit: elsewhere", "y-iac state mv terraform_data.down --stack app"),
        ("  down:", "  new: {}\n  many: { count: '${length(terraform_data.new.id)}' }\n  down:", "count"),
    ];
    for (old, new, way_on) in cases {
        sandbox.stack("app", &stack.replace(old, new));
        let run = sandbox.run("apply --auto-approve").exits(3).says(way_on);
        assert_eq!(run.stack("app")["status"], "blocked");
        assert_eq!(sandbox.state("app", "up"), before);
    }
}

#[test]
fn a_provider_with_unknown_settings_is_refused() {
    let sandbox = Sandbox::new();
    sandbox.configure(
        "providers: { helm: { config: { kubernetes: { host: 'https://127.0.0.1:9/${terraform_data.cluster.id}' } } } }",
    );
    sandbox.stack(
        "app",
        "terraform_data:\n  cluster: {}\nhelm_release:\n  web: { name: web, chart: '${terraform_data.cluster.id}' }\n",
    );
    sandbox.run("plan").exits(3).says("Apply terraform_data.cluster first");
}

#[test]
fn a_unit_whose_plan_differs_from_the_stack_plan_is_not_applied() {
    let sandbox = Sandbox::new();
    let note = sandbox.path("app/note.txt");
    sandbox.write("app/note.txt", "as planned").stack(
        "app",
        &format!(
            "terraform_data:
  first: {{ _unit: first, provisioner: [{{ local-exec: {{ command: 'echo changed > {}' }} }}] }}
  second: {{ input: '${{file(\"note.txt\")}}', depends_on: [terraform_data.first] }}
",
            note.display()
        ),
    );
    sandbox.run("apply --auto-approve").exits(3).says("terraform_data.second has another value for `input`");
    assert!(sandbox.state("app", "terraform_data")["resources"].as_array().is_none_or(Vec::is_empty));
}
