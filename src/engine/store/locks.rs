//! Where each backend keeps its locks, and the notes that tie them to runs.

use std::path::Path;

use anyhow::Result;
use base64::prelude::{BASE64_STANDARD, Engine};
use rustix::process::{Flock, FlockType, fcntl_getlk};

use super::{Store, folder, unit_files};
use crate::host::storage::{Object, PARALLEL, Storage};
use crate::host::threads;
use crate::model::backend::BackendKind;
use crate::model::lock::{Lock, Run};

const NOTE_PREFIX: &str = ".y-iac-run-";

impl Store {
    pub fn note_key(stack: &str, run_id: &str) -> String {
        format!("{}{NOTE_PREFIX}{run_id}.json", folder(stack))
    }

    /// The runs that are at work on a stack, or were killed at it.
    pub fn runs(&self, stack: &str) -> Result<Vec<Run>> {
        let storage = self.storage("look for the runs that hold locks")?;
        notes(storage, stack, &storage.list(&folder(stack))?)
    }

    /// `objects` are the stack's, and `units` those to look for in a lock table.
    pub(super) fn locks(
        &self,
        storage: &Storage,
        stack: &str,
        objects: &[Object],
        units: &[&str],
    ) -> Result<Vec<Lock>> {
        let mut locks = Vec::new();
        for (unit, name, object) in unit_files(objects, stack) {
            let stored = || Ok::<_, anyhow::Error>(storage.get(&object.key)?.map(|record| Lock::parse(unit, &record)));
            locks.extend(match (self.backend.kind, name) {
                (BackendKind::Local, ".terraform.tfstate.lock.info") if self.is_held_locally(stack, unit) => stored()?,
                (BackendKind::S3, "terraform.tfstate.tflock") => stored()?,
                // The engine unlocks by the object's generation, not by the ID in it.
                (BackendKind::Gcs, "default.tflock") => {
                    stored()?.map(|lock| Lock { id: object.version.clone().unwrap_or_default(), ..lock })
                }
                (BackendKind::Azurerm, "terraform.tfstate") if object.leased => {
                    let record =
                        object.metadata.get("terraformlockid").and_then(|text| BASE64_STANDARD.decode(text).ok());
                    Some(Lock::parse(unit, &record.unwrap_or_default()))
                }
                _ => None,
            });
        }
        if self.backend.options.contains_key("dynamodb_table") {
            let records = threads::map(units, PARALLEL, |unit| storage.table_lock(&self.key(stack, unit)));
            for (unit, record) in units.iter().zip(records) {
                let record = record?.filter(|_| locks.iter().all(|lock| lock.unit != *unit));
                locks.extend(record.map(|record| Lock::parse(unit, record.as_bytes())));
            }
        }
        if !locks.is_empty() {
            let runs = notes(storage, stack, objects)?;
            locks.iter_mut().for_each(|lock| lock.attribute(&runs));
        }
        Ok(locks)
    }

    /// The lock is the kernel's, and ends with its process. The file beside the state only describes it.
    fn is_held_locally(&self, stack: &str, unit: &str) -> bool {
        let Ok(file) = std::fs::File::open(Path::new(&self.backend.base).join(self.key(stack, unit))) else {
            return false;
        };
        fcntl_getlk(&file, &Flock::from(FlockType::WriteLock)).map_or(true, |holder| holder.is_some())
    }
}

fn notes(storage: &Storage, stack: &str, objects: &[Object]) -> Result<Vec<Run>> {
    let start = format!("{}{NOTE_PREFIX}", folder(stack));
    let keys: Vec<_> = objects.iter().map(|object| object.key.clone()).filter(|key| key.starts_with(&start)).collect();
    Ok(storage.get_all(&keys)?.iter().flatten().filter_map(|note| serde_json::from_slice(note).ok()).collect())
}
