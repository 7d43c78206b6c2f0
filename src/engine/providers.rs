//! Installing a stack's providers once, for every engine call of a run.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::program::Engine;
use crate::host::disk;
use crate::model::stack::LOCK_FILE;

#[derive(Clone)]
pub struct Installed {
    pub dir: PathBuf,
    /// By full source.
    pub versions: BTreeMap<String, String>,
}

impl Installed {
    /// Runs `init` in a root module, which checks the providers against any lock file there.
    pub fn into_root(engine: &Engine, root: &Path) -> Result<Self> {
        engine.init(root, &[])?;
        let path = root.join(LOCK_FILE);
        let text = if path.exists() { std::fs::read_to_string(&path)? } else { String::new() };
        let lock: hcl_edit::structure::Body = text.parse().context("cannot read the engine's lock file")?;
        let version = |block: &hcl_edit::structure::Block| {
            Some((block.labels.first()?.as_str().to_owned(), block.body.get_attribute("version")?.value.as_str()?.to_owned()))
        };
        let installed = Self { dir: root.join(".terraform/providers"), versions: lock.get_blocks("provider").filter_map(version).collect() };
        std::fs::create_dir_all(&installed.dir)?;
        disk::write(&path, installed.lock_file())?;
        Ok(installed)
    }

    /// Pins the versions and holds no checksums. `init` has just checked those, and every command
    /// would read each provider again for them, which takes a second for a large one.
    pub fn lock_file(&self) -> String {
        self.versions.iter().map(|(source, version)| format!("provider {source:?} {{\n  version = {version:?}\n}}\n")).collect()
    }
}
