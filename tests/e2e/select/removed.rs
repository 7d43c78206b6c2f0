//! A folder that goes while its state still holds objects.

use super::{THING, listed};
use crate::support::Sandbox;

#[test]
fn a_stack_is_destroyed_first_and_its_folder_removed_second() {
    let sandbox = Sandbox::new();
    sandbox.stack("stacks/old", THING).apply();
    sandbox.stack("stacks/never", "outputs:\n  a: b\n").commit("first");

    sandbox.git(&["rm", "-rq", "stacks"]);
    let run = sandbox.run("changed --base HEAD").exits(3).says("terraform_data.thing").says("_destroy: true");
    assert_eq!(listed(&run), ["stacks/never: it was removed", "stacks/old: it was removed"]);
    assert_eq!(run.stack("stacks/old")["status"], "removed");
    assert!(run.stack("stacks/never")["failure"].is_null());

    sandbox.git(&["reset", "-q", "--hard"]);
    sandbox.git(&["mv", "stacks/old", "stacks/new"]);
    let run = sandbox.run("changed --base HEAD").exits(3).says("y-iac state migrate stacks/new --from stacks/old");
    assert_eq!(listed(&run), ["stacks/new: it is new", "stacks/old: it was renamed to stacks/new"]);

    sandbox.git(&["reset", "-q", "--hard"]);
    sandbox.stack("stacks/old", &format!("_destroy: true\n{THING}")).run("apply stacks/old --auto-approve").ok();
    sandbox.commit("destroy");
    sandbox.git(&["rm", "-rq", "stacks/old"]);
    assert_eq!(listed(&sandbox.run("changed --base HEAD").ok()), ["stacks/old: it was removed"]);
}

#[test]
fn a_state_that_cannot_be_read_is_not_taken_to_be_empty() {
    let sandbox = Sandbox::new();
    sandbox.stack("old", THING).write("../state/old/terraform_data/terraform.tfstate", "{ damaged").commit("first");
    sandbox.git(&["rm", "-rq", "old"]);
    assert_eq!(sandbox.run("changed --base HEAD").exits(1).stack("old")["failure"]["category"], "state");
}
