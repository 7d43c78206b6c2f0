//! The demo, and what a release is made of.

use crate::support::run::Run;
use crate::support::{Sandbox, project, read, tools};

#[test]
fn the_demo_applies_and_then_tells_an_outside_change_from_a_declared_one() {
    let mut sandbox = Sandbox::empty();
    sandbox.set("Y_IAC_BIN", env!("CARGO_BIN_EXE_y-iac")).set("Y_IAC_TEST_TOOLS", tools().to_str().unwrap());
    let run = Run::of(&mut sandbox.command(project().join("scripts/demo.sh"))).ok();
    let run = run.says("now holds: <h1>Hello from shop</h1>");
    let comment = run.stdout.split_once("5. The comment").unwrap().1;
    for expected in ["local_file.page", "random_pet.name", "outside"] {
        assert!(comment.contains(expected), "no {expected} in {comment}");
    }
    assert_eq!(sandbox.leftovers(), 0);
}

#[test]
fn the_image_the_downloads_and_the_tests_pin_the_same_versions() {
    let catalog: serde_json::Value = serde_saphyr::from_str(&read("config/tools.yaml")).unwrap();
    let (dockerfile, script) = (read("Dockerfile"), read("scripts/tools.sh"));
    let tested = |program: &str| {
        let line = script.lines().find(|line| line.starts_with(&format!("{program} "))).unwrap();
        line.rsplit('=').next().unwrap().to_owned()
    };
    for program in ["tofu", "terraform", "terragrunt"] {
        assert_eq!(catalog[program]["version"], tested(program));
    }
    for program in ["tofu", "terragrunt", "trivy"] {
        let pin = format!("ARG {}_VERSION={}\n", program.to_uppercase(), tested(program));
        assert!(dockerfile.contains(&pin), "the Dockerfile lacks {pin}");
    }
    let rust = env!("CARGO_PKG_RUST_VERSION");
    for path in ["Dockerfile", ".github/workflows/ci.yml", ".github/workflows/release.yml"] {
        assert!(read(path).contains(rust), "{path} does not use Rust {rust}");
    }
}

#[test]
fn a_release_changes_only_the_image_of_the_action() {
    let sandbox = Sandbox::empty();
    sandbox.write("action.yml", read("action.yml"));
    let pin =
        |image: &str| Run::of(sandbox.command(project().join("scripts/pin-action.sh")).args(["action.yml", image]));
    pin("registry.test/acme/y-iac:latest").exits(1).says("by its digest");
    let image = format!("registry.test/acme/y-iac@sha256:{}", "ab".repeat(32));
    pin(&image).ok();
    let mut expected: serde_json::Value = serde_saphyr::from_str(&read("action.yml")).unwrap();
    expected["runs"]["image"] = format!("docker://{image}").into();
    assert_eq!(serde_saphyr::from_str::<serde_json::Value>(&sandbox.read("action.yml")).unwrap(), expected);
}
