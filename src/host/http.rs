//! The one HTTP client, and the bridge from the blocking code to it.

use std::sync::OnceLock;
use std::time::Duration;

use anyhow::{Result, anyhow};

/// Runs a future of a network client to its end.
pub fn block_on<T>(future: impl Future<Output = T>) -> Result<T> {
    static RUNTIME: OnceLock<std::io::Result<tokio::runtime::Runtime>> = OnceLock::new();
    let runtime = RUNTIME.get_or_init(|| {
        let _ = rustls::crypto::ring::default_provider().install_default();
        tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build()
    });
    Ok(runtime.as_ref().map_err(|error| anyhow!("cannot start the network runtime: {error}"))?.block_on(future))
}

// PLACEHOLDER: add the blocking request with bounded retries here.
pub fn client() -> Result<reqwest::Client> {
    let builder = reqwest::Client::builder().user_agent("y-iac").read_timeout(Duration::from_secs(30));
    Ok(block_on(async { builder.connect_timeout(Duration::from_secs(10)).build() })??)
}
