use super::{TWO_UNITS, ends_clean, kill_after_pushes, objects, state, store_locally};
use crate::support::Sandbox;
use crate::support::moto::Moto;

#[test]
fn a_migration_to_s3_that_is_killed_halfway_is_finished_by_the_next_run() {
    let mut sandbox = Sandbox::new();
    let moto = Moto::start(&mut sandbox);
    sandbox.stack("app", TWO_UNITS).commit("local");
    sandbox.apply();
    let (before, local) = (objects(&sandbox), sandbox.state("app", "base"));
    let in_bucket = |unit| moto.request("GET", "s3", &format!("/state/test/app/{unit}/terraform.tfstate"), "").0 == 200;
    sandbox.configure(Moto::CONFIG);

    sandbox.answer("state migrate --from-ref HEAD", "no\n").exits(3).says("s3://state/test/app/top/terraform.tfstate");
    assert!(!in_bucket("base"));

    kill_after_pushes(&sandbox, 1);
    sandbox.run("state migrate --from-ref HEAD --auto-approve").exits(-1);
    assert!(in_bucket("base") && !in_bucket("top"));
    assert_eq!(sandbox.state("app", "base"), local);

    // This time it dies with one of the old states emptied.
    kill_after_pushes(&sandbox, 2);
    sandbox.run("state migrate --from-ref HEAD --auto-approve").exits(-1).says("(copied already)");
    assert_eq!(sandbox.state("app", "base")["resources"], serde_json::json!([]));

    let run = ends_clean(sandbox.answer("state migrate --from-ref HEAD", "yes\n"), &["app"]);
    assert_eq!(objects(&sandbox), before);
    let entry = &run.record["surgery"][0];
    assert_eq!((&entry["operation"], &entry["finished"]), (&"migrate".into(), &true.into()));
    let (address, id) = (entry["objects"][0]["address"].as_str().unwrap(), entry["objects"][0]["id"].as_str().unwrap());
    assert!(before.contains(&format!("{address}  {id}")));
    assert!(std::fs::read_to_string(entry["copies"][0].as_str().unwrap()).unwrap().contains(id));
    ends_clean(sandbox.run("state migrate --from-ref HEAD"), &["app"]).says("nothing to migrate");
}

#[test]
fn a_renamed_stack_is_an_orphan_until_it_is_migrated() {
    let sandbox = Sandbox::new();
    sandbox.stack("old", &format!("{TWO_UNITS}outputs:\n  id: ${{terraform_data.top.id}}\n"));
    sandbox.apply();
    let before = objects(&sandbox);
    sandbox.stack("new", "terraform_data: { x: {} }");
    sandbox.run("state migrate new --from old --auto-approve").exits(3).says("old is still a stack");

    std::fs::rename(sandbox.path("old/resources.yaml"), sandbox.path("new/resources.yaml")).unwrap();
    sandbox.run("state orphans").ok().says("old, unit base: 1 object").says("old, unit top: 1 object");
    sandbox.run("state versions old").ok().says("old, unit base");
    sandbox.run("state unlock nwe").exits(1).says("Did you mean `new`?");
    sandbox.run("state migrate new --from typo --auto-approve").exits(1).says("no state to migrate");
    let run = ends_clean(sandbox.run("state migrate new --from old --auto-approve"), &["new"]);
    assert_eq!(run.record["surgery"][0]["objects"].as_array().unwrap().len(), 2);
    assert_eq!(objects(&sandbox), before);
    assert_eq!(sandbox.run("state orphans").ok().stdout, "");
}

#[test]
fn a_migration_neither_overwrites_another_state_nor_empties_its_own() {
    let sandbox = Sandbox::new();
    sandbox.stack("app", "terraform_data: { a: {} }");
    let own = state(3, &[("a", "id-own")]);
    store_locally(&sandbox, "app/terraform_data", &own);

    std::os::unix::fs::symlink(sandbox.beside("state"), sandbox.beside("alias")).unwrap();
    let run = sandbox.run("state migrate --from-backend file://../alias --auto-approve");
    ends_clean(run, &["app"]).says("the old place is the new one");

    sandbox.write("../other/app/terraform_data/terraform.tfstate", state(9, &[("a", "id-other")]).to_string());
    sandbox.run("state migrate --from-backend file://../other --auto-approve").exits(3).says("differs from");
    assert_eq!(sandbox.state("app", "terraform_data"), own);
}
