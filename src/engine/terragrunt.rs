//! Planning and applying one unit through Terragrunt.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;

use super::events::{self, Event};
use super::program::{Engine, succeeded};
use super::tools::Tool;
use crate::host::disk;
use crate::host::process::Program;
use crate::model::source::SourceMap;

pub struct Unit<'a> {
    pub engine: &'a Engine,
    pub terragrunt: &'a Tool,
    pub name: &'a str,
    pub dir: &'a Path,
    pub map: &'a SourceMap,
    pub lock_timeout: Duration,
}

impl Unit<'_> {
    fn run(&self, command: &str) -> Program {
        // The caller's own Terragrunt settings are for the caller's own code.
        let settings = std::env::vars_os().map(|(name, _)| name);
        let settings = settings
            .filter(|name| ["TG_", "TERRAGRUNT_"].iter().any(|prefix| name.to_string_lossy().starts_with(prefix)));
        settings
            .fold(self.engine.host(&self.terragrunt.path, self.dir), Program::without)
            .without("TF_PLUGIN_CACHE_DIR")
            .silent_for(self.lock_timeout)
            .env("TG_TF_PATH", &self.engine.tool.path)
            .args(["run", "--non-interactive", "--no-color", "--log-level=error", "--tf-forward-stdout"])
            // A retry would apply a saved plan that the first attempt has made stale.
            .args(["--no-auto-retry", "--no-auto-provider-cache-dir", "--", command, "-json"])
    }

    fn saved_plan(&self) -> PathBuf {
        self.dir.with_extension("tfplan")
    }

    fn lock_timeout(&self) -> String {
        format!("-lock-timeout={}s", self.lock_timeout.as_secs())
    }

    /// Saves a plan, and says whether it has changes.
    pub fn plan(&self, flags: &[String]) -> Result<bool> {
        let out = format!("-out={}", self.saved_plan().display());
        let plan = self.run("plan").args(["-detailed-exitcode", &self.lock_timeout(), &out]).args(flags);
        Ok(events::run(plan, &format!("planning unit {}", self.name), self.map, |_| {})?.code == 2)
    }

    /// The saved plan as JSON.
    pub fn show(&self) -> Result<Vec<u8>> {
        let output =
            self.engine.command(&self.working_dir()).args(["show", "-json"]).args([self.saved_plan()]).run()?;
        Ok(succeeded(&format!("reading the plan of unit {}", self.name), output)?.stdout)
    }

    pub fn apply(&self, on_event: impl FnMut(&Event)) -> Result<()> {
        let apply = self.run("apply").args([self.lock_timeout()]).args([self.saved_plan()]);
        events::run(apply, &format!("applying unit {}", self.name), self.map, on_event).map(drop)
    }

    /// The file that the engine writes when it cannot save state to the backend.
    pub fn unsaved_state(&self) -> Option<Vec<u8>> {
        std::fs::read(self.working_dir().join("errored.tfstate")).ok()
    }

    /// Where Terragrunt has run the engine.
    fn working_dir(&self) -> PathBuf {
        let mut copies = disk::children(&self.dir.join(".terragrunt-cache")).flat_map(|dir| disk::children(&dir));
        copies.find(|dir| dir.join(".terraform").is_dir()).unwrap_or_else(|| self.dir.to_owned())
    }
}
