//! The relay in front of a large provider: which process serves which of the engine's starts.

use std::os::unix::fs::PermissionsExt;

use super::{ENGINES, apply_clean, with_engine};
use crate::support::moto::Moto;
use crate::support::{Sandbox, tools};

const PET: &str = "random_pet:\n  it: { length: 2 }\n";

/// Makes the `random` provider large, and runs `before` at each of its starts.
fn enlarge(sandbox: &mut Sandbox, before: &str) {
    for host in ["registry.opentofu.org", "registry.terraform.io"] {
        let release = format!("mirror/{host}/hashicorp/random/3.9.0");
        let package = tools().join(&release).read_dir().unwrap().next().unwrap().unwrap();
        let real = package.path().join("terraform-provider-random*");
        let name = format!("../{release}/{}/terraform-provider-random", package.file_name().display());
        sandbox.write(&name, format!("#!/bin/bash\necho $$ >> $HOME/starts\n{before}\nexec {}\n", real.display()));
        let file = std::fs::File::options().write(true).open(sandbox.path(&name)).unwrap();
        file.set_len(121 << 20).unwrap();
        file.set_permissions(std::fs::Permissions::from_mode(0o755)).unwrap();
    }
    let mirror = sandbox.beside("mirror");
    sandbox.write("../rc", format!("provider_installation {{\n filesystem_mirror {{ path = {mirror:?} }}\n}}\n"));
    let settings = sandbox.beside("rc");
    sandbox.set("TF_CLI_CONFIG_FILE", settings.to_str().unwrap());
}

/// The ID of each provider that has been started since the last call.
fn starts(sandbox: &Sandbox) -> Vec<String> {
    let all = sandbox.read("../home/starts");
    sandbox.write("../home/starts", "");
    all.lines().map(str::to_owned).collect()
}

#[test]
fn a_large_provider_starts_once_for_a_plan_and_is_gone_afterwards() {
    for engine in ENGINES {
        let mut sandbox = with_engine(engine);
        enlarge(&mut sandbox, "");
        sandbox.stack("app", PET);
        assert_eq!(sandbox.run("plan").ok().changes(), ["create random_pet.it"]);
        assert_eq!(starts(&sandbox).len(), 1, "{engine}");
        // The plan, the apply and the closing plan each configure one.
        apply_clean(&sandbox);
        let started = starts(&sandbox);
        assert_eq!(started.len(), 3, "{engine}");
        let is_running =
            |id: &String| sandbox.command("bash").args(["-c", "kill -0 $0", id]).output().unwrap().status.success();
        assert!(!started.iter().any(is_running), "{engine}");
    }
}

#[test]
fn a_provider_that_crashes_or_does_not_start_behind_a_relay_is_the_platforms_fault() {
    let mut sandbox = Sandbox::new();
    enlarge(&mut sandbox, "[[ -e $HOME/broken ]] && exit 2");
    sandbox.stack("app", PET).write("../home/broken", "");
    let run = sandbox.run("plan").exits(1);
    assert_eq!(run.stack("app")["failure"]["owner"], "platform", "{}", run.text());

    // Here the plan succeeds, and the provider of the apply is the first to fail.
    std::fs::remove_file(sandbox.beside("home/broken")).unwrap();
    sandbox.before("tofu", "[[ $1 == apply ]] && touch $HOME/broken");
    let run = sandbox.run("apply --auto-approve").exits(1).says("Plugin did not respond");
    assert_eq!(run.stack("app")["failure"]["owner"], "platform", "{}", run.text());
}

#[test]
fn two_configurations_of_a_large_provider_never_share_a_process() {
    let mut sandbox = Sandbox::new();
    let _moto = Moto::start(&mut sandbox);
    sandbox
        .configure(&Moto::CONFIG.replace("aws: { config", "aws: { aliases: { west: { region: us-west-2 } }, config"))
        .stack(
            "app",
            "aws_sns_topic:\n  near: { name: a }\n  far: { name: b, provider: aws.west }\n\
         outputs:\n  regions: ${aws_sns_topic.near.region} ${aws_sns_topic.far.region}\n",
        );
    apply_clean(&sandbox);
    sandbox.run("output app regions").ok().says("us-east-1 us-west-2");
}
