//! Only what was reviewed is applied.

use super::stored;
use crate::support::run::Run;
use crate::support::{Sandbox, project, read};

const STACK: &str = "size: small
terraform_data:
  up: { _unit: up, input: { size: '${var.size}', token: '${secret.TOKEN}' } }
  down: { input: '${terraform_data.up.id}-${file(\"note.txt\")}' }
";

fn sandbox() -> Sandbox {
    let mut sandbox = Sandbox::new();
    sandbox.set("TF_VAR_TOKEN", "canary-7f3a9b2c").stack("app", STACK).write("app/note.txt", "note");
    sandbox
}

#[test]
fn anything_but_the_reviewed_change_is_refused_and_changes_nothing() {
    let mut sandbox = sandbox();
    sandbox.stack("other", "terraform_data:\n  innocent: {}\n");
    sandbox.run("plan --out review.json").ok();
    assert!(!sandbox.read("review.json").contains("canary-7f3a9b2c"));
    let cases = [
        ("app/resources.yaml", "small", "large", "`input.size`"),
        ("app/resources.yaml", "  down:", "  extra: {}\n  down:", "terraform_data.extra was not shown"),
        (
            "app/resources.yaml",
            "{ input: '$",
            "{ provisioner: [{ local-exec: { command: 'true' } }], input: '$",
            "terraform_data.down is declared differently",
        ),
        ("app/note.txt", "note", "tampered", "terraform_data.down is declared differently"),
        ("config.yaml", "/state", "/elsewhere", "backend"),
        ("config.yaml", "backend:", "engine: { name: terraform }\nbackend:", "another engine"),
        ("review.json", "\"format\": 1", "\"format\": 2", "newer Y-IaC"),
        ("review.json", "\"app\"", "\"gone\"", "no review covers app"),
    ];
    for (file, old, new, reason) in cases {
        let original = sandbox.read(file);
        sandbox.edit(file, old, new);
        sandbox.run("apply --auto-approve --review review.json").exits(3).says(reason).says("plan --out");
        sandbox.write(file, original);
        assert!(sandbox.state("app", "up").is_null() && sandbox.state("other", "terraform_data").is_null());
    }
    sandbox.run("apply --auto-approve --review absent.json").exits(3);

    // Neither a comment nor a secret's new value is part of a review.
    sandbox.edit("app/resources.yaml", "size: small", "# a comment\nsize: small");
    sandbox.set("TF_VAR_TOKEN", "canary-rotated-5d1e").run("apply --auto-approve --review review.json").ok();
    assert_eq!(stored(&sandbox, "app", "up", "up", "input")["size"], "small");
    assert_eq!(sandbox.run("apply --auto-approve --review review.json").ok().stack("app")["status"], "clean");
}

#[test]
fn a_review_of_format_1_still_applies() {
    let sandbox = sandbox();
    let fixture = read("tests/fixtures/formats/review-1.json");
    sandbox.write("review.json", fixture.replace("/STATE", sandbox.beside("state").to_str().unwrap()));
    assert_eq!(sandbox.run("apply --auto-approve --review review.json").ok().changes().len(), 2);
}

#[test]
fn states_of_format_1_still_plan_clean() {
    let sandbox = sandbox();
    let fixture = project().join("tests/fixtures/formats/states-1");
    Run::of(sandbox.command("cp").arg("-R").arg(fixture).arg(sandbox.beside("state"))).ok();
    sandbox.run("plan --detailed-exitcode").ok();
}
