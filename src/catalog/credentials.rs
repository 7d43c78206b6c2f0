//! The services whose credentials pre-flight knows.

use std::collections::BTreeMap;

use anyhow::Result;

use crate::model::gate::Service;

impl super::Catalog {
    pub fn services(&self) -> Result<BTreeMap<String, Service>> {
        self.parse("credentials.yaml")
    }
}
