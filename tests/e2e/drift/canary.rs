//! The health plan.

use super::*;
use crate::support::azure::Azure;
use crate::support::moto::Moto;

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

#[test]
#[ignore = "slow"]
fn the_three_health_stacks_plan_with_their_real_providers() {
    let mut sandbox = Sandbox::example("canary");
    let (_moto, azure) = (Moto::start(&mut sandbox), Azure::start(&mut sandbox, crate::support::free_port()));
    let id = &sandbox.env["ARM_SUBSCRIPTION_ID"];
    let path = format!("/subscriptions/{id}");
    let subscription = json!({ "id": path, "subscriptionId": id, "displayName": "canary", "state": "Enabled" });
    azure.resources.lock().unwrap().insert(path, subscription);
    let google = Server::start(|_| Reply::json(200, &json!({ "email_address": "storage@example.test" })));
    sandbox.set("GOOGLE_PROJECT", "made-up-project");
    sandbox.set("GOOGLE_STORAGE_CUSTOM_ENDPOINT", &format!("{}/storage/v1/", google.url));
    let created = ["aws_ssm_parameter", "azurerm_resource_group", "google_pubsub_topic"];
    assert_eq!(sandbox.run("canary").ok().changes(), created.map(|kind| format!("create {kind}.canary")));
    assert_eq!(google.take()[0].path, "/storage/v1/projects/made-up-project/serviceAccount");
}
