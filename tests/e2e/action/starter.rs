//! What `y-iac init` writes, and that action.yml, the code and the docs agree.

use std::collections::BTreeSet;

use serde_json::Value;

use super::repository;
use crate::support::run::Run;
use crate::support::{Sandbox, project, read};

fn captures(pattern: &str, text: &str) -> BTreeSet<String> {
    regex::Regex::new(pattern).unwrap().captures_iter(text).map(|found| found[1].to_owned()).collect()
}

#[test]
fn the_starter_plans_as_it_is_and_its_workflows_pass_actionlint() {
    let sandbox = Sandbox::empty();
    sandbox.git(&["init", "-q", "-b", "master"]);
    std::fs::create_dir(sandbox.path("infra")).unwrap();
    sandbox.run("-C infra init --action acme").exits(1).says("names no action");
    sandbox.run("-C infra init --action acme/y-iac@v1").ok();
    assert_eq!(
        sandbox.run("-C infra plan").ok().changes(),
        ["create output.greeting", "create terraform_data.greeting"]
    );
    let stack = sandbox.read("infra/stacks/dev/hello/resources.yaml");
    let schema = stack.lines().next().unwrap().split_once("$schema=").unwrap().1;
    assert!(sandbox.read(&format!("infra/stacks/dev/hello/{schema}")).contains("terraform_data"));
    assert!(!sandbox.git(&["status", "--porcelain", "-uall"]).contains(".y-iac/"));
    let apply = sandbox.read(".github/workflows/y-iac-apply.yml");
    assert!(
        ["branches: [master]", "working-directory: infra", "uses: acme/y-iac@v1"]
            .iter()
            .all(|line| apply.contains(line))
    );

    sandbox.write("infra/config.yaml", "# Mine\n").edit(".github/workflows/y-iac-apply.yml", "master", "mine");
    sandbox.run("-C infra init").ok().says("Kept");
    assert!(
        sandbox.read("infra/config.yaml").contains("# Mine")
            && sandbox.read(".github/workflows/y-iac-apply.yml").contains("mine")
    );

    // As a local action, its inputs and outputs are checked too.
    sandbox.write("action/action.yml", read("action.yml")).write("action/Dockerfile", "");
    let folders = [sandbox.path(".github/workflows"), project().join("examples/workflows")];
    let files: Vec<_> =
        folders.iter().flat_map(|folder| folder.read_dir().unwrap()).map(|file| file.unwrap().path()).collect();
    assert!(files.len() > 3);
    for file in files {
        let text = std::fs::read_to_string(&file).unwrap();
        let local = regex::regex!(r"\S+/y-iac@\S+").replace_all(&text, "./action");
        sandbox.write(&format!(".github/workflows/{}", file.file_name().unwrap().display()), local.as_bytes());
    }
    Run::of(&mut sandbox.command("actionlint")).ok();
}

#[test]
fn init_keeps_existing_terraform_as_roots() {
    let sandbox = Sandbox::empty();
    sandbox.write("legacy/main.tf", "terraform {\n  backend \"local\" {}\n}\nresource \"terraform_data\" \"old\" {}\n");
    sandbox.run("init").ok();
    assert!(sandbox.read("config.yaml").contains("roots:\n  - legacy\n") && !sandbox.path("stacks").exists());
    sandbox.run("validate").ok().stack("legacy");
}

#[test]
fn action_yml_the_code_and_the_docs_are_in_step() {
    let action: Value = serde_saphyr::from_str(&read("action.yml")).unwrap();
    let declared = |section: &str| action[section].as_object().unwrap().keys().cloned().collect::<BTreeSet<_>>();
    let docs = read("docs/action.md");
    let section = |title: &str| docs.split("\n## ").find(|section| section.starts_with(title)).unwrap();
    let rows = |title| captures(r"(?m)^\| `([a-z-]+)` \|", section(title));

    let mut in_code = captures(r#"(?:input|parsed|flag|number)\(\s*"([a-z-]+)""#, &read("src/action/inputs.rs"));
    in_code
        .extend(captures(r#""INPUT_([A-Z-]+)""#, &read("src/remote/github.rs")).iter().map(|name| name.to_lowercase()));
    assert_eq!(declared("inputs"), in_code);
    assert_eq!(declared("inputs"), rows("Inputs"));

    // With every default passed, as the runner passes them.
    let (sandbox, github) = repository();
    let mut job = github.push(&sandbox).env("GITHUB_REF", "refs/heads/topic");
    for (name, input) in action["inputs"].as_object().unwrap().iter().filter(|(name, _)| *name != "github-token") {
        let default = input["default"].as_str().unwrap_or_default();
        let cell = if default.is_empty() { String::new() } else { format!("`{default}` ") };
        assert!(section("Inputs").contains(&format!("| `{name}` | {cell}|")), "the default of {name}");
        job = job.with(name, default);
    }
    assert_eq!(declared("outputs"), job.exits(0).outputs.into_keys().collect());
    assert_eq!(declared("outputs"), rows("Outputs"));

    let listed = |text: &str| captures(r"([a-z]+)", captures(r"ne of (auto[a-z, ]+)", text).first().unwrap());
    let refusal = job.with("command", "none").exits(1).run.record["failure"]["fix"].to_string();
    assert_eq!(listed(&refusal), listed(action["inputs"]["command"]["description"].as_str().unwrap()));
    assert_eq!(listed(&refusal), rows("Commands"));
}
