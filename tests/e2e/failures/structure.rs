//! The usual owner of an error that the catalog does not know by its words.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::{explain, rules};
use crate::support::Sandbox;

/// An error as the engine prints it, with the range that it gives to anything that goes wrong with a block.
fn about(address: &str, words: &str) -> String {
    let (kind, rest) = address.strip_prefix("data.").map_or(("resource", address), |rest| ("data", rest));
    let header = format!("{kind} \"{}\"", rest.replace('.', "\" \""));
    format!(
        "╷\n│ Error: {words}\n│ \n│   with {address},\n│   on main.tf line 4, in {header}:\n│    4: {header} {{\n╵\n"
    )
}

fn explain_all(logs: impl IntoIterator<Item = String>) -> Vec<Value> {
    explain(&Sandbox::empty(), &logs.into_iter().map(String::into_bytes).collect::<Vec<_>>())
}

const ARGUMENT: &str = "Error: pick a shorter one\n\n  with aws_lb.a,\n  on main.tf line 5:\n   5:   name = var.name\n";

#[test]
fn each_rule_takes_the_errors_of_its_structure() {
    #[rustfmt::skip]
    let blocks = [
        ("usual-bug", "aws_vpc.a", "setting tags_all: Invalid address to set: []string{\"tags\"}"),
        ("usual-throttle", "acme_site.a", "creating site: the account is rate limited"),
        ("usual-quota", "azurerm_service_plan.a", "creating Plan: unexpected status 401 with error: more quota is needed"),
        ("usual-denied", "google_project.a", "reading Project: googleapi: Error 403: it was not found, or is hidden"),
        ("usual-denied", "aws_vpc.a", "creating VPC: StatusCode: 400, api error OptInRequired: enable the region"),
        ("usual-busy", "google_sql_user.a", "creating user: googleapi: Error 409: another operation is running"),
        ("usual-outage", "azurerm_subnet.a", "waiting for update: Code=\"InternalServerError\" Message=\"It failed.\""),
        ("usual-exists", "azurerm_mssql_server.a", "creating Server: with error: NameAlreadyExists: pick another"),
        ("usual-in-use", "google_compute_network.a", "waiting for Deleting Network: it is already being used by a route"),
        ("usual-in-use", "google_tags_tag_key.a", "updating Key: googleapi: Error 400: delete all of its values first"),
        ("usual-exists", "aws_lex_bot.a", "creating Bot: StatusCode: 400, BadRequestException: that alias is already used"),
        ("usual-quota", "google_folder.a", "creating Folder: googleapi: Error 400: it has reached maximum number of children"),
        ("usual-account", "google_folder.a", "creating Folder: googleapi: Error 400: the customer is not eligible for this"),
        ("usual-denied", "google_sql_user.a", "creating: googleapi: Error 400: make sure that the agent has read access"),
        ("usual-object-state", "google_dataflow_job.a", "waiting for job: it ended with state FAILED, and RUNNING was expected"),
        ("usual-unseen", "google_folder.a", "creating: Error 400: service-12@gcp-sa-x.iam.gserviceaccount.com does not exist"),
        ("usual-bug", "acme_site.a", "invalid character 'N' looking for beginning of value"),
        ("usual-workload", "google_cloud_run_v2_service.a", "creating Service: the container failed to start"),
        ("usual-not-ready", "helm_release.a", "timed out waiting for the condition"),
        ("usual-not-ready", "kubernetes_deployment.a", "Waiting for rollout to finish: 3 replicas wanted; 0 ready"),
        ("usual-slow", "aws_db_instance.a", "waiting for create: timeout while waiting for state to become 'available'"),
        ("usual-slow", "kubernetes_namespace.a", "deleting namespace: timed out waiting for the condition"),
        ("usual-object-state", "aws_rds_cluster.a", "updating: StatusCode: 400, InvalidDBClusterStateFault: it is stopped"),
        ("usual-object-state", "azurerm_lb.a", "updating: unexpected status 409 (409 Conflict) with error: NotNow: no"),
        ("usual-not-deletable", "aws_lb.a", "deleting Load Balancer: StatusCode: 400, OperationNotPermitted: protected"),
        ("usual-gone", "azurerm_key_vault.a", "retrieving Key Vault: unexpected status 404 with error: Gone: no"),
        ("usual-hidden", "github_team.a", "POST https://api.github.com/orgs/acme/teams: 404 Not Found []"),
        ("usual-missing", "aws_instance.a", "creating Instance: StatusCode: 400, InvalidKeyPair.NotFound: no key"),
        ("usual-missing", "data.azurerm_subnet.a", "retrieving Subnet: unexpected status 404 with error: Gone: no"),
        ("usual-value", "azurerm_lb.a", "creating: unexpected status 400 (400 Bad Request) with error: SkuMismatch: no"),
        ("usual-value", "aws_api_gateway_stage.a", "updating: StatusCode: 400, Odd: the throttling rate limit must be positive"),
        ("usual-value", "aws_dynamodb_table.a", "creating: StatusCode: 400, Odd: this billing mode takes no capacity"),
        ("usual-value", "azurerm_storage_share.a", "expected quota to fall within 1 and 5120"),
        ("usual-bug", "azurerm_lb.a", "retrieving Load Balancer: `properties` was nil"),
        ("usual-bug", "azurerm_lb.a", "deleting Load Balancer: unexpected status 415 with error: Odd: send JSON"),
        ("usual-sign-in", "acme_site.a", "building Acme client: this way to sign in is not supported"),
        ("usual-sign-in", "helm_release.a", "Kubernetes cluster unreachable"),
        ("usual-unfinished", "google_redis_instance.a", "Error waiting for Creating Instance: it went wrong"),
        ("usual-exists", "aws_iam_role.a", "creating Role: StatusCode: 400, InvalidInput: that name has been taken"),
        ("usual-object-state", "google_container_node_pool.a", "the pool has status \"DEGRADED\""),
        ("usual-not-deletable", "aws_sns_topic.a", "deleting Topic: StatusCode: 400, InvalidParameter: no"),
        ("usual-workload", "kubectl_manifest.a", "shop failed to roll out"),
        ("usual-value", "aws_db_instance.a", "updating: StatusCode: 400, InvalidSubnetStateFault: Choose another subnet"),
        ("usual-account", "azurerm_linux_virtual_machine.a", "creating: status 400: the image's terms were never accepted"),
        ("usual-account", "google_dns_managed_zone.a", "creating: googleapi: Error 400: first verify ownership of it"),
        ("usual-network", "acme_site.a", "reading site: invalid character '<' looking for beginning of value"),
        ("usual-unseen", "aws_route.a", "waiting for Route create: couldn't find resource (5 retries)"),
        ("usual-unseen", "google_pubsub_topic.a", "reading topic after creation: googleapi: Error 404: none"),
        ("usual-protected", "google_sql_database_instance.a", "will not delete it while deletion_protection is on"),
        ("usual-file", "aws_lambda_function.a", "reading archive: open shop.zip: no such file or directory"),
        ("usual-exists", "azurerm_search_service.a", "creating: unexpected status 400: that name is not available"),
        ("usual-object-state", "aws_acm_certificate.a", "expected it to be issued, but it was in state PENDING"),
        ("usual-workload", "docker_container.a", "starting it: pull access denied for shop"),
        ("usual-unfinished", "awscc_logs_log_group.a", "waiter state transitioned to FAILED. ErrorCode: GeneralServiceException"),
        ("usual-named-argument", "azurerm_redis_cache.a", "`shard_count` goes with the Premium tier"),
        ("usual-value", "azurerm_storage_account.a", "`delete_retention_policy` must be set as well"),
        // A provider's own faults, each beside a look-alike that is the user's.
        ("usual-bug", "aws_lb.a", "setting access_logs: a list was wanted"),
        ("usual-value", "aws_lb.a", "setting attributes: StatusCode: 400, Odd: no"),
        ("usual-bug", "azurerm_lb.a", "retrieving: json: cannot unmarshal number into Go value of type string"),
        ("usual-value", "aws_batch_job_definition.a", "its JSON is invalid: cannot unmarshal number into Go value of type string"),
        ("usual-bug", "azurerm_lb.a", "creating: unexpected status 400 with error: InvalidApiVersionParameter: no"),
        ("usual-value", "azapi_resource.a", "creating: RESPONSE 400: ERROR CODE: InvalidApiVersionParameter"),
        ("usual-bug", "acme_site.a", "expected a client. Please report this to the provider developers."),
        ("usual-value", "acme_site.a", "creating: status 400. Please report this to the provider developers."),
        ("usual-bug", "aws_vpc.a", "tagging VPC: %!s(<nil>)"),
        ("usual-object-state", "aws_vpc.a", "waiting: unexpected state 'Broken'. last error: %!s(<nil>)"),
        ("usual-misread", "aws_iam_role.a", "reading Role (app): empty result"),
        ("usual-missing", "data.aws_iam_role.a", "reading Role (app): empty result"),
        ("usual-misread", "azurerm_lb.a", "retrieving Load Balancer: ID was missing the `loadBalancers` element"),
        ("usual-bug", "azurerm_lb.a", "creating: unexpected status 204 with no body"),
        ("usual-bug", "kubernetes_manifest.a", "Failed to morph the object"),
        // Google's operations end with a gRPC status.
        ("usual-value", "google_workflows_workflow.a", "Error waiting for Creating: Error code 3, message: no"),
        ("usual-missing", "google_workflows_workflow.a", "Error waiting for Creating: Error code 5, message: no"),
        ("usual-denied", "google_workflows_workflow.a", "Error waiting for Creating: Error code 7, message: no"),
        ("usual-quota", "google_workflows_workflow.a", "Error waiting for Creating: Error code 8, message: no"),
        ("usual-object-state", "google_workflows_workflow.a", "Error waiting for Creating: Error code 9, message: no"),
        // The names that users choose do not decide.
        ("usual-value", "aws_sqs_queue.a", "creating Queue (quota-alerts) \"throttled-jobs\": StatusCode: 400, Odd: no"),
    ];
    let whole = [
        ("usual-argument", ARGUMENT),
        ("usual-code", "Error: Quota module is not expected\n\n  on main.tf line 2:\n   2: module \"quota\" {\n"),
        ("usual-declaration", "Error: Invalid module source address\n\nNo kind of source is spelt that way.\n"),
        ("usual-lock", "Error: Error releasing the state lock\n\nError message: the session has ended\n"),
        ("usual-wiring", "Error: Provider configuration not present\n\nIts block has been removed.\n"),
        ("usual-not-read", "Error: reading Queue (orders): api error Gone: StatusCode: 404\n"),
        ("usual-missing", "Error: Failed to create deployment: namespaces \"shop\" not found\n"),
        // A pasted error has lost its mark, and an old engine lists errors below a count.
        ("usual-slow", "Error waiting for the function: timeout while waiting for state to become 'done'\n"),
        ("usual-missing", "Error: Error applying plan:\n\n1 error(s) occurred:\n\n* aws_eip.a: no such instance\n"),
    ];
    let blocks = blocks.map(|(id, address, words)| (id, about(address, words)));
    let cases: Vec<_> = blocks.into_iter().chain(whole.map(|(id, log)| (id, log.to_owned()))).collect();
    let rules = rules();
    assert_eq!(cases.iter().map(|(id, _)| *id).collect::<BTreeSet<_>>(), rules.keys().map(String::as_str).collect());
    for ((id, log), failure) in cases.iter().zip(explain_all(cases.iter().map(|(_, log)| log.clone()))) {
        assert_eq!((&failure["id"], &failure["owner"]), (&json!(id), &rules[*id]["owner"]), "{log}");
    }
}

#[test]
fn an_error_whose_structure_says_too_little_has_no_owner() {
    let logs = [
        about("aws_vpc.a", "creating VPC: something odd happened on port 443 after 500 ms"),
        // A refresh sends no value that could be wrong.
        about("azurerm_lb.a", "retrieving Load Balancer: unexpected status 400 with error: Odd: no"),
        "Error: the file notes.txt was not found".to_owned(),
        "Error: Unsupported state file format".to_owned(),
        "lint failed: a line must not be this long".to_owned(),
    ];
    for (log, failure) in logs.iter().zip(explain_all(logs.clone())) {
        assert_eq!((&failure["owner"], &failure["transient"]), (&json!("unknown"), &json!(false)), "{log}");
    }
}

#[test]
fn passing_failures_are_transient_and_lasting_ones_are_not() {
    #[rustfmt::skip]
    let cases = [
        (true, "aws_s3_bucket_policy.a", "putting Policy: StatusCode: 409, api error OperationAborted: try it again"),
        (true, "aws_lambda_function.a", "InvalidParameterValueException: The role defined for the function cannot be assumed by Lambda."),
        (true, "aws_apigatewayv2_route.a", "creating route: StatusCode: 409, ConflictException: a concurrent modification"),
        (true, "azurerm_subnet.a", "creating: unexpected status 409 with error: AnotherOperationInProgress: wait"),
        (true, "azurerm_nat_gateway.a", "polling failed: Status: \"InternalServerError\" Message: \"It failed.\""),
        (true, "google_compute_subnetwork.a", "googleapi: Error 400: The resource 'projects/p/networks/n' is not ready, resourceNotReady"),
        (true, "google_project_iam_member.a", "googleapi: Error 409: There were concurrent policy changes."),
        (true, "google_cloudfunctions_function.a", "waiting for Creating: Error code 13, message: an internal error"),
        (true, "kubernetes_config_map.a", "Operation cannot be fulfilled on configmaps \"a\": the object has been modified"),
        (false, "aws_eks_cluster.a", "waiting for create: timeout while waiting for state to become 'ACTIVE'"),
        (false, "helm_release.a", "context deadline exceeded"),
        (false, "kubernetes_job.a", "client rate limiter Wait returned an error: context deadline exceeded"),
        (false, "aws_instance.a", "creating: StatusCode: 400, InvalidParameterValue: no such size. Please try again later."),
    ];
    let failures = explain_all(cases.map(|(_, address, words)| about(address, words)));
    for ((transient, _, words), failure) in cases.iter().zip(failures) {
        assert_eq!(failure["transient"], *transient, "{words}");
        // An apply does not retry a lock.
        assert!(!transient || failure["owner"] == "cloud" && failure["category"] != "lock", "{failure}");
    }
}

#[test]
fn an_error_that_resembles_another_gets_its_own_owner_and_advice() {
    let busy = "StatusCode: 409, OperationAborted: A conflicting conditional operation is in progress on the bucket";
    #[rustfmt::skip]
    let cases = [
        ("aws_s3_bucket.a", busy, "Your cloud (conflict): aws_s3_bucket.a: AWS is still working on that object. Run it again."),
        ("helm_release.a", "could not download chart: Chart.yaml file is missing", "Your YAML: helm_release.a: a Helm chart"),
        ("helm_release.a", "execution error at (shop/templates/job.yaml:3:4): panic: set a name", "Your YAML: helm_release.a: execution"),
        ("helm_release.a", "pod shop-0 was OOMKilled", "Your YAML: helm_release.a: pod shop-0"),
        ("azurerm_api_management_api.a", "unexpected status 400 with error: ValidationError: a field is wrong", "Your YAML: azurerm_api_management_api.a: Azure rejects"),
        ("aws_iam_role.a", "StatusCode: 400, api error ValidationError: a field is wrong", "Your YAML: aws_iam_role.a: AWS rejects"),
        ("azurerm_public_ip.a", "unexpected status 400 with error: AddressLimitExceeded: no more", "Your cloud (quota): azurerm_public_ip.a: unexpected"),
    ];
    let failures = explain_all(cases.map(|(address, words, _)| about(address, words)));
    for ((_, _, start), failure) in cases.iter().zip(failures) {
        assert!(failure["headline"].as_str().unwrap().starts_with(start), "{failure}");
    }
}

#[test]
fn a_value_that_a_provider_rejects_is_the_yamls_however_it_is_reported() {
    let sandbox = Sandbox::new();
    sandbox.stack("app", "local_file:\n  a:\n    filename: a.txt\n    content: a\n    file_permission: rwx\n");
    let run = sandbox.run("plan").exits(1);
    let failure = &run.stack("app")["failure"];
    assert_eq!((&failure["owner"], &failure["location"]["line"]), (&json!("yaml"), &json!(5)), "{failure}");

    let event = json!({ "@level": "error", "diagnostic": { "severity": "error", "summary": "pick a shorter one",
        "address": "aws_lb.a", "range": { "filename": "main.tf", "start": { "line": 5 } },
        "snippet": { "code": "  name = var.name" } } });
    let owners: Vec<_> = explain_all([run.text(), event.to_string()]).iter().map(|it| it["owner"].clone()).collect();
    assert_eq!(owners, ["yaml"; 2]);
}

#[test]
fn an_entry_of_a_platform_team_can_ask_for_a_structure() {
    let mut sandbox = Sandbox::empty();
    let entry = |when: &str| {
        format!("- {{ id: ours, category: auth, owner: platform, when: {when}, fix: Ask us., runbook: runner }}")
    };
    sandbox.catalog("errors/99-ours.yaml", entry("{ provider: [azure], operation: [delete], status: [400] }"));
    let logs = ["deleting: status 400", "creating: status 400", "deleting: status 404"];
    let failures = explain(&sandbox, &logs.map(|words| about("azurerm_lb.a", words).into_bytes()));
    let ids: Vec<_> = failures.iter().map(|failure| failure["id"].clone()).collect();
    assert_eq!(ids, ["ours", "usual-value", "usual-not-deletable"]);

    sandbox.catalog("errors/99-ours.yaml", entry("{ provider: [azurerm] }"));
    sandbox.answer("explain", "Error: x").exits(1).says("`ours` has the unknown provider `azurerm`").says("aws, azure");
}
