//! The health plan.

use super::*;

#[test]
fn the_canary_is_silent_when_healthy_and_alerts_at_every_failure() {
    let world = World::new("");
    world.sandbox.stack("app", "terraform_data: { a: { input: x } }");
    assert_eq!(world.sandbox.run("canary app").ok().changes(), ["create terraform_data.a"]);
    assert_eq!((world.told(), world.sandbox.state("app", "terraform_data")), (vec![], Value::Null));

    world.sandbox.script("tofu", "echo 'Error: the plugin crashed' >&2; exit 1");
    for _ in 0..2 {
        let run = world.sandbox.run("canary app").exits(1);
        let messages = world.messages();
        assert_eq!(messages.len(), 2);
        let parts = ["IaC canary failed: acme/infra", "app", "failed (", run.record["run_id"].as_str().unwrap()];
        messages.iter().for_each(|(_, message)| assert_in_order(&message.to_string(), &parts));
    }
    world.sandbox.write("config.yaml", "backend: [").run("canary").exits(1);
    assert_eq!(world.told(), BOTH);
}
