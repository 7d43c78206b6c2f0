//! What the tests share.

pub mod azure;
pub mod flaky;
pub mod github;
pub mod moto;
pub mod run;
pub mod sandbox;
pub mod server;
pub mod spec;

use std::path::{Path, PathBuf};

pub use sandbox::Sandbox;

pub fn project() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

/// The folder that `scripts/tools.sh` fills: `bin/`, the provider `mirror/` and a `terraformrc`.
pub fn tools() -> PathBuf {
    let var = |name| std::env::var_os(name).map(PathBuf::from);
    let cache = || var("XDG_CACHE_HOME").unwrap_or_else(|| var("HOME").unwrap().join(".cache"));
    let dir = var("Y_IAC_TEST_TOOLS").unwrap_or_else(|| cache().join("y-iac-dev"));
    assert!(dir.join("terraformrc").exists(), "the test tools are missing: run `make test`");
    dir
}

/// Other projects' plans and API schemas, which lie beside the checkout where they are to be had.
pub fn shared(path: &str) -> Option<PathBuf> {
    let found = project().join("../shared").join(path);
    if !found.exists() {
        eprintln!("skipped: {} is absent", found.display());
    }
    found.exists().then_some(found)
}

pub fn free_port() -> u16 {
    std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}
