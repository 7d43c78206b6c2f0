//! The programs that gates run. The starter policies are read from the catalog's tree, like a consumer's.

use anyhow::Result;

use crate::model::gate::GatePrograms;

impl super::Catalog {
    pub fn gate_programs(&self) -> Result<GatePrograms> {
        self.parse("scanners.yaml")
    }
}
