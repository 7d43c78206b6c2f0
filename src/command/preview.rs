//! Planning stacks, for every verb that does.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::Result;

use super::preflight::Access;
use super::session::Session;
use crate::model::plan::RawPlan;
use crate::model::record::StackResult;
use crate::model::source::{Location, SourceMap};
use crate::model::stack::Stack;

#[derive(Clone, Default, clap::Args)]
pub struct Options {
    /// How many engines may run at once; by default as many as the cores and memory allow
    #[arg(long, value_name = "N")]
    pub parallelism: Option<std::num::NonZeroUsize>,
    /// Take gate settings, the environment's name, policies and waivers from this commit
    #[arg(long, value_name = "REF")]
    pub gates_from: Option<String>,
    /// Write the gates' findings as SARIF
    #[arg(long, value_name = "FILE")]
    pub sarif: Option<PathBuf>,
    /// Release a lock that is old and whose run is not known to be alive
    #[arg(long)]
    pub auto_release_lock: bool,
    /// Plan the destruction of everything.
    #[arg(skip)]
    pub destroy: bool,
    /// The least time between the starts of two stacks.
    #[arg(skip)]
    pub stagger: std::time::Duration,
}

/// A planned stack. Its folder is deleted when it is dropped.
pub struct Preview {
    pub stack: Stack,
    pub access: Access,
    pub plan: RawPlan,
    /// Private to the user.
    pub dir: tempfile::TempDir,
    /// The HCL for scanners: the flat root, which holds no state or secret, or a root's own folder.
    pub scan_dir: PathBuf,
    /// By path from `scan_dir`.
    pub source_map: SourceMap,
    /// Where each entry is declared, by its engine address.
    pub locations: BTreeMap<String, Location>,
    pub tools: BTreeMap<String, String>,
    /// Names the backend in the review.
    pub backend: String,
}

/// Plans and gates the stacks side by side, each after those that it reads. `each` sees every result
/// as it is finished, with the preview if it got that far; nothing is printed but progress.
pub fn stacks(
    _session: &Session,
    _names: &[String],
    _options: &Options,
    _each: &(dyn Fn(&mut StackResult, Option<&Preview>) + Sync),
) -> Vec<StackResult> {
    Vec::new() // PLACEHOLDER
}

/// Plans a stack that is already loaded, and perhaps altered, without the gates.
pub fn stack(_session: &Session, _stack: Stack, _options: &Options, _result: &mut StackResult) -> Result<Preview> {
    anyhow::bail!("PLACEHOLDER")
}
