//! What `generate` writes.

use super::stored;
use crate::support::Sandbox;
use crate::support::run::Run;

#[test]
fn generating_starts_clean_and_plain_terragrunt_applies_the_result() {
    let sandbox = Sandbox::new();
    let stack = "stacks/é x";
    sandbox.stack(stack, "terraform_data:\n  a: { _unit: old }\n");
    sandbox.run("generate").ok();
    sandbox.write(".y-iac/stacks/é x/stale.tf", "broken {");
    sandbox.write("stacks/é x/note.txt", "from a file");
    sandbox.stack(stack, "terraform_data:\n  a: { _unit: up, input: '${file(\"note.txt\")}' }\n  b: { input: '${terraform_data.a.output}' }\n");
    sandbox.commit("start");
    sandbox.run("generate").ok();
    assert!(!sandbox.path(".y-iac/stacks/é x/stale.tf").exists());
    assert!(!sandbox.path(".y-iac/stacks/é x/units/old").exists());
    assert!(!sandbox.read(".y-iac/stacks/é x/terragrunt.stack.hcl").contains("old"));
    assert_eq!(sandbox.git(&["status", "--porcelain"]), "");

    let mut plain = sandbox.command("terragrunt");
    plain.current_dir(sandbox.path(".y-iac/stacks/é x")).args(["stack", "run", "apply", "--non-interactive"]);
    Run::of(&mut plain).ok();
    assert_eq!(stored(&sandbox, stack, "terraform_data", "b", "input"), "from a file");
    sandbox.run("plan --detailed-exitcode").ok();
}

#[test]
fn the_generated_stack_reads_as_shown() {
    let sandbox = Sandbox::new();
    sandbox.configure("backend: { type: s3, bucket: acme-state, prefix: acme/infra, region: us-east-1 }");
    sandbox.stack(
        "network",
        "aws_vpc:\n  main: { cidr_block: 10.0.0.0/16, tags: { Name: main } }
aws_subnet:\n  web: { vpc_id: '${aws_vpc.main.id}', cidr_block: '${cidrsubnet(aws_vpc.main.cidr_block, 8, 1)}' }\n",
    );
    sandbox.run("generate").ok();
    let unit =
        ["terragrunt.hcl", "main.tf", "providers.tf", "inputs.tf"].map(|name| format!("units/aws_subnet/{name}"));
    let files = ["terragrunt.stack.hcl", "preview/main.tf", "units/aws_vpc/outputs.tf"]
        .into_iter()
        .chain(unit.iter().map(String::as_str));
    let text: String =
        files.map(|file| format!("=== {file}\n{}", sandbox.read(&format!(".y-iac/network/{file}")))).collect();
    insta::assert_snapshot!(text);
}
