//! The audit archive, and the timeline that is read from it.

mod archive;
mod timeline;

use std::path::Path;

use serde_json::Value;

use crate::support::Sandbox;
use crate::support::run::Run;

/// A repository whose archive is the folder `audit` beside it.
fn archived(settings: &str) -> Sandbox {
    let mut sandbox = Sandbox::new();
    sandbox.configure(&format!("audit: {{ url: 'file://../audit' }}\n{settings}"));
    sandbox.set("GITHUB_REPOSITORY", "acme/infra").set("USER", "deployer");
    sandbox
}

/// The keys below a folder, sorted.
fn keys(folder: &Path) -> Vec<String> {
    let mut found = Vec::new();
    for item in std::fs::read_dir(folder).into_iter().flatten().map(Result::unwrap) {
        let name = item.file_name().into_string().unwrap();
        if item.path().is_dir() {
            found.extend(keys(&item.path()).iter().map(|key| format!("{name}/{key}")));
        } else {
            found.push(name);
        }
    }
    found.sort();
    found
}

fn id(run: &Run) -> String {
    run.record["run_id"].as_str().unwrap().to_owned()
}

/// Each entry of a timeline as `kind stack status`.
fn history(sandbox: &Sandbox, flags: &str) -> Vec<String> {
    let run = sandbox.run(&format!("timeline {flags}")).ok();
    let line = |entry: &Value| ["kind", "stack", "status"].map(|name| entry[name].as_str().unwrap_or("-")).join(" ");
    run.record["timeline"]["entries"].as_array().unwrap().iter().map(line).collect()
}
