//! What `y-iac init` writes.

use crate::support::run::Run;
use crate::support::{Sandbox, project, read};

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
