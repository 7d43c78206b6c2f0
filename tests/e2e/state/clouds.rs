//! The real cloud providers, against what can stand in for their clouds on loopback.

use serde_json::json;

use super::{ends_clean, objects};
use crate::support::azure::Azure;
use crate::support::daemon::Daemon;
use crate::support::moto::Moto;
use crate::support::run::Run;
use crate::support::{Sandbox, free_port};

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
    assert!(written.contains("team: shop") && written.contains("10.0.0.0/8"), "{written}");
    assert!(azure.manager.take().iter().all(|request| ["GET", "POST"].contains(&request.method.as_str())));
}

const AWS: &str = r#"
aws_vpc:
  main: { cidr_block: 10.0.0.0/16, enable_dns_support: false, tags: { Name: main, Cost: "007", Note: "no" } }
aws_subnet:
  web: { vpc_id: "${aws_vpc.main.id}", cidr_block: 10.0.1.0/24 }
aws_s3_bucket:
  logs: { bucket: acme-logs }
aws_cloudwatch_log_group:
  app: { name: /acme/app, retention_in_days: 7 }
aws_iam_role:
  app:
    name: app
    assume_role_policy: '{"Statement":[{"Action":"sts:AssumeRole","Effect":"Allow","Principal":{"Service":"ec2.amazonaws.com"}}],"Version":"2012-10-17"}'
aws_iam_role_policy:
  home:
    name: home
    role: ${aws_iam_role.app.name}
    policy: '{"Version":"2012-10-17","Statement":[{"Action":"s3:GetObject","Effect":"Allow","Resource":"arn:aws:s3:::acme-logs/${aws:username}"}]}'
aws_ssm_parameter:
  key: { name: /acme/key, type: SecureString, value: "${secret.key}" }
"#;

#[test]
#[ignore = "slow"]
fn an_aws_state_is_adopted_with_its_references_and_without_its_secrets() {
    let mut sandbox = Sandbox::new();
    let _moto = Moto::start(&mut sandbox);
    let provider = Moto::CONFIG.lines().last().unwrap();
    sandbox
        .set("TF_VAR_key", "canary-parameter")
        .configure(&format!("{provider}\nunits: single"))
        .stack("app", AWS)
        .apply();

    let run = sandbox.run("import --from-state ../state/app/main/terraform.tfstate --stack copy").ok();
    let run = run.says("Set TF_VAR_aws_ssm_parameter_key_value").never_says("canary-parameter");
    let written = sandbox.read("copy/resources.yaml");
    assert_eq!(run.changes().iter().filter(|change| change.starts_with("import ")).count(), 7, "{}", run.text());
    assert!(written.contains("${aws_vpc.main.id}") && !written.contains("canary-parameter"), "{written}");

    // The built-in templates find the same objects for the original YAML.
    sandbox.stack("again", AWS).script("aws", "echo '[]'");
    let run = sandbox.run("import --stack again --auto-approve").ok();
    assert_eq!(run.changes(), ["create aws_subnet.web", "create aws_vpc.main"]);
}

#[test]
#[ignore = "slow"]
fn the_kubernetes_example_is_applied_to_a_real_api_server() {
    let mut sandbox = Sandbox::example("kubernetes");
    let (client, peer, port) = (free_port(), free_port(), free_port());

    let (store, peers) = (format!("http://127.0.0.1:{client}"), format!("http://127.0.0.1:{peer}"));
    let args = format!(
        "--data-dir etcd --listen-client-urls {store} --advertise-client-urls {store} --listen-peer-urls {peers}
         --initial-advertise-peer-urls {peers} --initial-cluster default={peers}"
    );
    let _etcd = Daemon::start(&sandbox, "etcd", &args, client);
    Run::of(sandbox.command("openssl").args(["genrsa", "-out", "../accounts.key", "2048"])).ok();
    sandbox.write("../tokens.csv", "made-up-kube-token,admin,1,system:masters\n");
    let args = format!(
        "--etcd-servers {store} --bind-address 127.0.0.1 --advertise-address 127.0.0.1 --endpoint-reconciler-type none
         --secure-port {port} --cert-dir certs --token-auth-file tokens.csv --service-cluster-ip-range 10.96.0.0/24
         --service-account-key-file accounts.key --service-account-signing-key-file accounts.key
         --service-account-issuer https://127.0.0.1"
    );
    let _server = Daemon::start(&sandbox, "kube-apiserver", &args, port);
    let url = format!("https://127.0.0.1:{port}");
    let call = |sandbox: &Sandbox, method: &str, path: &str| {
        let args = ["-fsS", "--retry", "60", "--retry-delay", "1", "--cacert", "../certs/apiserver.crt", "-X", method];
        let token = ["-H", "Authorization: Bearer made-up-kube-token"];
        Run::of(sandbox.command("curl").args(args).args(token).arg(format!("{url}{path}"))).ok().stdout
    };
    call(&sandbox, "GET", "/readyz");
    let config = json!({
        "apiVersion": "v1", "kind": "Config", "current-context": "test",
        "clusters": [{ "name": "test", "cluster": { "server": url, "certificate-authority": sandbox.beside("certs/apiserver.crt") } }],
        "users": [{ "name": "admin", "user": { "token": "made-up-kube-token" } }],
        "contexts": [{ "name": "test", "context": { "cluster": "test", "user": "admin" } }],
    });
    let path = sandbox.write("../kubeconfig", config.to_string()).beside("kubeconfig").display().to_string();
    sandbox.set("KUBE_CONFIG_PATH", &path).configure("");

    assert_eq!(sandbox.apply().stack("stacks/shop")["clean_after_apply"], true);
    let data = |name: &str| {
        let text = call(&sandbox, "GET", &format!("/api/v1/namespaces/shop/configmaps/{name}"));
        serde_json::from_str::<serde_json::Value>(&text).unwrap()["data"].clone()
    };
    assert_eq!(data("settings"), json!({ "api_version": "1.10", "gift_wrap": "no" }));
    assert_eq!(data("greeting"), json!({ "greeting": "hello" }));
    call(&sandbox, "DELETE", "/api/v1/namespaces/shop/configmaps/settings");
    assert_eq!(
        sandbox.run("drift --detailed-exitcode").exits(2).changes(),
        ["create kubernetes_config_map_v1.settings"]
    );
}
