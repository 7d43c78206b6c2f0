//! The catalog's account of the programs that gates run.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::ScannerTool;

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct GatePrograms {
    pub scanners: BTreeMap<ScannerTool, GateProgram>,
    pub cost: GateProgram,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct GateProgram {
    pub program: String,
    /// `{path}` stands for what is checked.
    pub arguments: Vec<String>,
    /// Variables that must be set.
    pub credentials: Vec<String>,
    pub environment: BTreeMap<String, String>,
    /// Names a `.tfvars` file.
    pub variables_flag: Option<String>,
    pub ignore_markers: Vec<String>,
    /// Text on standard error which means that not everything was checked.
    pub error_signs: Vec<String>,
    /// Providers, as `namespace/type`.
    pub no_rules_for: Vec<String>,
}
