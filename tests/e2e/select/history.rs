//! Finding the base: branches that moved on, shallow clones, force pushes and no base at all.

use super::{THING, listed};
use crate::support::Sandbox;
use crate::support::run::Run;

const A: &str = "a: its resources changed: a/resources.yaml";
const B: &str = "b: its resources changed: b/resources.yaml";

/// `main` edits `b` and adds `c` after `topic`, which edits `a`, has left it. Gives the fork and main's tip.
fn diverged() -> (Sandbox, String, String) {
    let sandbox = Sandbox::new();
    let fork = sandbox.stack("a", THING).stack("b", THING).commit("first");
    sandbox.edit("b/resources.yaml", "one", "two").commit("edit b");
    let tip = sandbox.stack("c", THING).commit("add c");
    sandbox.git(&["checkout", "-q", "-b", "topic", &fork]);
    sandbox.edit("a/resources.yaml", "one", "two").commit("edit a");
    sandbox.commit("nothing");
    (sandbox, fork, tip)
}

#[test]
fn what_the_base_gained_is_left_out_unless_a_force_push_dropped_it() {
    let (sandbox, _, tip) = diverged();
    assert_eq!(listed(&sandbox.run("changed --base main").ok()), [A]);
    assert_eq!(listed(&sandbox.run(&format!("changed --base {tip}")).ok()), [A]);
    sandbox.git(&["branch", "-M", "main"]);
    assert_eq!(listed(&sandbox.run(&format!("changed --base {tip}")).ok()), [A, B, "c: it was removed"]);
}

#[test]
fn a_shallow_clone_fetches_what_it_lacks_and_a_full_one_stays_full() {
    let (sandbox, fork, _) = diverged();
    let origin = format!("file://{}", sandbox.path("").display());
    for (n, base) in ["main", "origin/main", "HEAD~2", &fork].into_iter().enumerate() {
        sandbox.git(&["clone", "-q", "--depth=1", "--branch=topic", &origin, &format!("../shallow{n}")]);
        let run = sandbox.run(&format!("-C ../shallow{n} changed --base {base}")).ok();
        assert_eq!(listed(&run), [A], "{base}");
    }
    sandbox.git(&["clone", "-q", "--single-branch", "--branch=topic", &origin, "../full"]);
    assert_eq!(listed(&sandbox.run("-C ../full changed --base main").ok()), [A]);
    assert_eq!(sandbox.git(&["-C", "../full", "rev-parse", "--is-shallow-repository"]), "false");
}

#[test]
fn a_base_that_cannot_be_found_selects_everything_and_says_so() {
    let (sandbox, ..) = diverged();
    sandbox.git(&["remote", "add", "origin", "."]);
    let refs = sandbox.git(&["for-each-ref"]);
    for base in ["nowhere", &"0".repeat(40), &"e".repeat(40), "HEAD~9", "--output=../written", "main:refs/heads/made"] {
        let run = sandbox.run(&format!("changed --base={base}")).ok().says("Every stack is selected, because");
        assert_eq!(listed(&run).len(), 2, "{base}");
    }
    assert!(!sandbox.beside("written").exists());
    assert_eq!(sandbox.git(&["for-each-ref"]), refs);

    std::fs::remove_dir_all(sandbox.path(".git")).unwrap();
    assert_eq!(listed(&sandbox.run("changed --base main").ok().says("not in a git repository")).len(), 2);
}

#[test]
fn a_checkout_that_belongs_to_another_user_is_read_and_its_index_left_alone() {
    let (mut sandbox, ..) = diverged();
    let head = sandbox.git(&["rev-parse", "HEAD"]);
    // Only its time changes, which `git diff` would note in the index.
    sandbox.stack("b", THING);
    sandbox.set("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1");
    Run::of(sandbox.command("git").arg("status")).says("dubious ownership");
    let index = std::fs::read(sandbox.path(".git/index")).unwrap();
    let run = sandbox.run("changed --base main").ok();
    assert_eq!((listed(&run), run.record["commit"].as_str()), (vec![A.to_owned()], Some(head.as_str())));
    assert_eq!(std::fs::read(sandbox.path(".git/index")).unwrap(), index);
}
