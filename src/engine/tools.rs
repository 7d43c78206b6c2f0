//! Finding OpenTofu, Terraform and Terragrunt, or downloading them.

use std::path::PathBuf;

use anyhow::{Context, Result};

use crate::host::env;
use crate::model::settings::{EngineName, EngineSetting};

#[derive(Clone, Debug)]
pub struct Tool {
    pub path: PathBuf,
    pub version: String,
}

/// Each tool is looked for once in a run.
#[derive(Default)]
pub struct Tools {}

// PLACEHOLDER: no versions and no downloads yet.
impl Tools {
    pub fn engine(&self, setting: &EngineSetting) -> Result<(EngineName, Tool)> {
        let name = setting.name.unwrap_or(EngineName::Tofu);
        Ok((name, Tool { path: env::which(name.program()).context("no engine")?, version: "1.11.5".into() }))
    }

    pub fn terragrunt(&self) -> Result<Tool> {
        Ok(Tool { path: env::which("terragrunt").context("no terragrunt")?, version: "latest".into() })
    }
}
