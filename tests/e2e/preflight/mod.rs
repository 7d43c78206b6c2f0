//! Pre-flight and `doctor`.

mod backend;
mod credentials;
mod secrets;
