//! The reference stack, with the real AWS provider and the s3 backend on moto.

use super::{apply_clean, terragrunt};
use crate::support::moto::Moto;
use crate::support::{Sandbox, project};

const STACK: &str = "stacks/shop/resources.yaml";

fn life_of_the_reference_stack(engine: &str) {
    let mut sandbox = Sandbox::empty();
    let _moto = Moto::start(&mut sandbox);
    sandbox.copy(&project().join("examples/aws-30"));
    sandbox.edit("config.yaml", "name: tofu }", &format!("name: {engine} }}\ngates: {{ scanner: {{ mode: off }} }}"));
    assert_eq!(apply_clean(&sandbox).changes().len(), 90);
    terragrunt(&sandbox, "stacks/shop", &["plan", "-detailed-exitcode"]).ok();

    sandbox.edit(STACK, "10.0.0.0/16", "10.0.0.0/17");
    let changes = apply_clean(&sandbox).changes();
    let count = |action: &str| changes.iter().filter(|change| change.starts_with(action)).count();
    assert_eq!((count("replace"), count("update"), changes.len()), (7, 2, 9), "{changes:?}");

    let users = [
        "vpc",
        "subnet",
        "internet_gateway",
        "route_table",
        "route",
        "route_table_association",
        "security_group",
        "vpc_security_group_ingress_rule",
        "ssm_parameter",
    ];
    let (mut kept, mut in_user, mut dropped) = (String::new(), false, false);
    for line in sandbox.read(STACK).lines() {
        if !line.starts_with(' ') {
            in_user = users.iter().any(|user| line == format!("aws_{user}:"));
        }
        if !line.starts_with("   ") {
            dropped = in_user && line == "  billing:";
        }
        if !dropped {
            kept += &format!("{line}\n");
        }
    }
    sandbox.write(STACK, kept);
    let mut expected = users.map(|user| format!("delete aws_{user}.billing"));
    expected.sort();
    assert_eq!(apply_clean(&sandbox).changes(), expected);
}

#[test]
#[ignore = "slow"]
fn the_reference_stack_lives_under_opentofu() {
    life_of_the_reference_stack("tofu");
}

#[test]
#[ignore = "slow"]
fn the_reference_stack_lives_under_terraform() {
    life_of_the_reference_stack("terraform");
}
