//! The audit archive, and the timeline that is read from it.

mod archive;
mod timeline;

use std::path::Path;

use serde_json::Value;

use crate::support::{Sandbox, files};

/// A repository whose archive is the folder `audit` beside it.
fn archived(settings: &str) -> Sandbox {
    let mut sandbox = Sandbox::new();
    sandbox.configure(&format!("audit: {{ url: 'file://../audit' }}\n{settings}"));
    sandbox.set("GITHUB_REPOSITORY", "acme/infra").set("USER", "deployer");
    sandbox
}

/// The keys below a folder, sorted.
fn keys(folder: &Path) -> Vec<String> {
    files(folder).iter().map(|path| path.strip_prefix(folder).unwrap().display().to_string()).collect()
}

/// Each entry of a timeline as `kind stack status`.
fn history(sandbox: &Sandbox, flags: &str) -> Vec<String> {
    let run = sandbox.run(&format!("timeline {flags}")).ok();
    let line = |entry: &Value| ["kind", "stack", "status"].map(|name| entry[name].as_str().unwrap_or("-")).join(" ");
    run.record["timeline"]["entries"].as_array().unwrap().iter().map(line).collect()
}
