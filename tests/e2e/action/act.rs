//! A workflow under act, which has a real runner's files and a real artifact server.

use super::{APP, entry, repository};
use crate::support::free_port;
use crate::support::github::{REPOSITORY, TOKEN, unzip};
use crate::support::run::Run;

/// act gives a `run:` step the artifact service's variables, which GitHub gives to the container.
const WORKFLOW: &str = r#"
on: pull_request
env:
  INPUT_GITHUB-TOKEN: ${{ secrets.GITHUB_TOKEN }}
jobs:
  plan:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
      - run: '"$BINARY" action'
        env: { INPUT_SHARD: 1/1 }
  collect:
    needs: plan
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
      - run: '"$BINARY" action'
        id: iac
        env: { INPUT_COMMAND: collect }
      - run: |
          test -s '${{ steps.iac.outputs.record-path }}'
          echo 'seen: ${{ steps.iac.outputs.status }} ${{ steps.iac.outputs.to-add }}'
"#;

#[test]
fn a_workflow_under_act_plans_uploads_downloads_and_comments() {
    let (sandbox, github) = repository();
    sandbox.write(".github/workflows/plan.yml", WORKFLOW).commit("Add the workflow");
    sandbox.git(&["remote", "add", "origin", &format!("{}/{REPOSITORY}", github.server.url)]);
    sandbox.write(APP, entry("web", "one"));
    let number = github.open(&sandbox, "web");
    let job = github.pull_request(&sandbox, number);
    sandbox.git(&["checkout", "-q", "web"]);
    sandbox.write("../event.json", job.payload.to_string());

    let mut act = sandbox.command("act");
    act.args([
        "pull_request",
        "-P",
        "ubuntu-latest=-self-hosted",
        "--container-daemon-socket",
        "-",
        "--no-cache-server",
    ]);
    act.args(["--artifact-server-addr", "127.0.0.1", "--artifact-server-port", &free_port().to_string()]);
    act.arg("--artifact-server-path")
        .arg(sandbox.beside("artifacts"))
        .arg("--eventpath")
        .arg(sandbox.beside("event.json"));
    act.args(["--secret", &format!("GITHUB_TOKEN={TOKEN}")]);
    for (name, value) in [
        ("BINARY", env!("CARGO_BIN_EXE_y-iac")),
        ("GITHUB_API_URL", &github.api_url()),
        ("GITHUB_SERVER_URL", &github.server.url),
        ("GITHUB_REPOSITORY", REPOSITORY),
    ] {
        act.args(["--env", &format!("{name}={value}")]);
    }
    let run = Run::of(&mut act).ok().says("seen: changes 1");
    assert!(matches!(&github.comments(number)[..], [only] if only.contains("terraform_data.web")), "{}", run.text());
    let zips = Run::of(sandbox.command("find").args(["../artifacts", "-name", "y-iac-collect-*.zip"])).ok().stdout;
    let files = unzip(&std::fs::read(sandbox.path(zips.trim())).unwrap());
    assert!(files["shard-1of1/review.json"].contains("terraform_data.web"));
}
