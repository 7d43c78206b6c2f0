//! A private folder that holds only one unit's backend, for the engine's own state commands.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::json;

use crate::engine::program::{Engine, succeeded};
use crate::host::disk;
use crate::host::process::{Output, Program};
use crate::host::scratch::Scratch;
use crate::model::backend::Backend;
use crate::model::settings::EngineName;

pub struct Desk<'a> {
    engine: &'a Engine,
    dir: Scratch,
}

impl<'a> Desk<'a> {
    /// Without a backend, for work on files.
    pub fn bare(engine: &'a Engine) -> Result<Self> {
        Ok(Self { engine, dir: Scratch::new()? })
    }

    pub fn open(engine: &'a Engine, backend: &Backend, stack: &str, unit: &str) -> Result<Self> {
        let desk = Self::bare(engine)?;
        let block = json!({ "terraform": { "backend": { backend.type_name(): backend.arguments(stack, unit) } } });
        // OpenTofu evaluates templates in a backend block, and Terraform does not.
        let text = match engine.name {
            EngineName::Tofu => block.to_string().replace("${", "$${").replace("%{", "%%{"),
            EngineName::Terraform => block.to_string(),
        };
        disk::write(&desk.path("backend.tf.json"), text)?;
        // `init` sets the backend up and then fetches the state's providers, which no state command
        // needs. An empty plugin folder stops it there.
        let init = desk.command().args(["init", "-no-color", "-plugin-dir=."]).run()?;
        if !desk.path(".terraform/terraform.tfstate").exists() {
            succeeded(&format!("opening the state of unit {unit}"), init)?;
        }
        Ok(desk)
    }

    /// Has the engine decrypt a state, with the keys in `TF_ENCRYPTION`.
    pub fn decrypt(engine: &'a Engine, encrypted: &[u8]) -> Result<Vec<u8>> {
        let desk = Self::bare(engine)?;
        disk::write(&desk.path("terraform.tfstate"), encrypted)?;
        desk.pull()
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.dir.path().join(name)
    }

    pub fn command(&self) -> Program {
        self.engine.command(self.dir.path())
    }

    pub fn run(&self, doing: &str, args: &[&str]) -> Result<Output> {
        succeeded(doing, self.command().env("TF_CLI_ARGS", "-no-color").args(args).run()?)
    }

    pub fn pull(&self) -> Result<Vec<u8>> {
        let text = self.run("reading the state", &["state", "pull"])?.stdout;
        Ok(text.trim_ascii().to_vec())
    }
}
