//! Changes that are easily taken for none.

use super::apply_clean;
use crate::support::Sandbox;

#[test]
fn a_change_to_only_the_first_unit_or_only_an_output_counts() {
    let sandbox = Sandbox::new();
    let stack = "terraform_data:\n  a: { _unit: a_first, input: one }\n  z: { _unit: z_last }\noutputs:\n  name: old\n";
    apply_clean(sandbox.stack("app", stack).stack("last", "outputs:\n  same: same\n"));
    let scan = sandbox.run("drift --detailed-exitcode --dry-run").ok().never_says("Would");
    assert_eq!(scan.record["scan"]["in_sync"], 2);
    for (old, new, change) in [("one", "two", "update terraform_data.a"), ("old", "new", "update output.name")] {
        let run =
            sandbox.edit("app/resources.yaml", old, new).run("plan --detailed-exitcode --markdown plan.md").exits(2);
        assert_eq!((run.changes(), run.record.get("failure")), (vec![change.to_owned()], None));
        assert!(sandbox.read("plan.md").contains(change));
        assert_eq!(apply_clean(&sandbox).changes(), [change]);
    }
    assert_eq!(sandbox.state("app", "outputs")["outputs"]["name"]["value"], "new");
}
