//! The real cloud providers, against what can stand in for their clouds on loopback.

use serde_json::json;

use super::{ends_clean, objects};
use crate::support::Sandbox;
use crate::support::azure::Azure;

const NETWORK: &str = "
azurerm_resource_group:
  app: { name: rg-app, location: westeurope, tags: { team: shop } }
azurerm_virtual_network:
  app:
    name: vnet-app
    resource_group_name: ${azurerm_resource_group.app.name}
    location: westeurope
    address_space: [10.0.0.0/16]
azurerm_network_security_group:
  web:
    name: nsg-web
    resource_group_name: ${azurerm_resource_group.app.name}
    location: westeurope
    security_rule:
      - name: https
        priority: 100
        direction: Inbound
        access: Allow
        protocol: Tcp
        source_port_range: '*'
        destination_port_range: '443'
        source_address_prefix: 10.0.0.0/8
        destination_address_prefix: '*'
";

#[test]
#[ignore = "slow"]
fn an_azure_stack_is_applied_drifted_repaired_and_adopted() {
    let mut sandbox = Sandbox::new();
    let azure = Azure::with_blobs(&mut sandbox);
    let provider = "providers: { azurerm: { config: { resource_provider_registrations: none } } }";
    sandbox
        .set("ARM_ACCESS_KEY", Azure::KEY)
        .configure(&format!("{}\n{provider}", Azure::BACKEND))
        .stack("app", NETWORK);
    assert_eq!(sandbox.apply().stack("app")["clean_after_apply"], true);
    let before = objects(&sandbox);

    let group = format!("/subscriptions/{}/resourcegroups/rg-app", sandbox.env["ARM_SUBSCRIPTION_ID"]);
    let firewall = format!("{group}/providers/microsoft.network/networksecuritygroups/nsg-web");
    let source = "/properties/securityRules/0/properties/sourceAddressPrefix";
    {
        let mut resources = azure.resources.lock().unwrap();
        *resources.get_mut(&firewall).unwrap().pointer_mut(source).unwrap() = json!("*");
        resources.remove(&format!("{group}/providers/microsoft.network/virtualnetworks/vnet-app")).unwrap();
    }
    let scan = sandbox.run("drift --detailed-exitcode").exits(2);
    assert_eq!(scan.changes(), ["create azurerm_virtual_network.app", "update azurerm_network_security_group.web"]);
    assert!(scan.stack("app")["changes"].as_array().unwrap().iter().all(|change| change["cause"] == "outside"));
    assert_eq!(sandbox.apply().stack("app")["clean_after_apply"], true);
    assert_eq!(azure.resources.lock().unwrap()[&firewall].pointer(source).unwrap(), "10.0.0.0/8");

    // With the states out of sight, the built-in catalog finds all three again, and changes none.
    sandbox.edit("config.yaml", "prefix: test", "prefix: lost");
    sandbox.run("apply --auto-approve").exits(1).says("y-iac import");
    sandbox.stack(
        "app",
        &format!(
            "{NETWORK}azurerm_route_table:\n  new: {{ name: rt, resource_group_name: rg-app, location: westeurope }}"
        ),
    );
    azure.manager.take();
    let run =
        sandbox.run("import --auto-approve").ok().says("azurerm_route_table.new is not imported: no object has the ID");
    assert_eq!(run.changes(), ["create azurerm_route_table.new"]);
    assert_eq!(objects(&sandbox), before);

    // The three states as one, which is what a Terraform root module would have.
    sandbox.configure(provider).stack("app", NETWORK).write("app/config.yaml", "units: single");
    ends_clean(sandbox.run("import --auto-approve"), &["app"]);
    let run = sandbox.run("import --from-state ../state/app/main/terraform.tfstate --stack copy").ok();
    assert!(run.changes().iter().all(|change| change.starts_with("import ")), "{}", run.text());
    let written = sandbox.read("copy/resources.yaml");
    eprintln!("{written}");
    assert!(written.contains("team: shop") && written.contains("10.0.0.0/8"), "{written}");
    assert!(azure.manager.take().iter().all(|request| ["GET", "POST"].contains(&request.method.as_str())));
}
