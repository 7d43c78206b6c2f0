//! All the states of one stack, read together with its journal.

use std::collections::BTreeSet;

use anyhow::Result;

use super::{Store, folder};
use crate::host::{storage, threads};
use crate::model::state::JOURNAL;
use crate::model::words::{shell_word, some_of};
use crate::model::{BackendKind, Category, Failure, Lock, Owner, State, States};
use crate::state::journal;
use crate::state::journal::Header;
use crate::state::split::{Side, split};
use crate::state::work_dir::WorkDir;

/// How often the units are read before a journal that keeps changing is given up on.
const ATTEMPTS: usize = 5;

/// What the backend held at one moment.
pub struct Reading {
    /// Of the stack's own units, not those of a stack in a folder below it.
    pub units: States,
    pub journal: Option<State>,
    /// `None` unless the journal is open.
    pub header: Option<Header>,
    pub locks: Vec<Lock>,
    /// What could not be seen, in a sentence for the stack's notes.
    pub caveat: Option<String>,
}

/// A stack's states as they truly are: with the result of an apply that is still in the journal.
#[derive(Default)]
pub struct Snapshot {
    pub states: States,
    pub locks: Vec<Lock>,
    pub caveat: Option<String>,
    /// The run whose journal is open.
    pub opened_by: Option<String>,
    /// Whether that journal holds a result which the units may lack.
    pub unstored: bool,
}

impl Reading {
    /// What the units must hold. `keep` decides where the journal and a unit disagree about an object.
    pub fn wanted(&self, stack: &str, keep: Option<Side>) -> Result<States, Failure> {
        let Some((header, journal)) = self.header.as_ref().zip(self.journal.as_ref()) else {
            return Ok(self.units.clone());
        };
        split(header, journal, &self.units, keep).map_err(|conflicts| {
            let named: Vec<_> = conflicts.iter().map(|one| format!("{} in unit {}", one.address, one.unit)).collect();
            let message = format!(
                "the journal of run {} and something else, such as plain Terragrunt, have both changed {}",
                header.run_id,
                some_of(&named)
            );
            let fix = format!(
                "Find out which record is true, then run `y-iac state settle {} --keep journal`, or the same with \
                 `--keep units`.",
                shell_word(stack)
            );
            Failure::new(Category::State, Owner::Cloud, message).fix(fix)
        })
    }

    pub fn is_applied(&self) -> bool {
        self.header.as_ref().zip(self.journal.as_ref()).is_some_and(|(header, journal)| header.is_applied(journal))
    }
}

impl Store {
    /// `declared` are units to ask the engine for when the backend cannot be listed.
    pub fn read(&self, stack: &str, declared: &[&str]) -> Result<Snapshot> {
        let reading = self.reading(stack, declared)?;
        let unstored = reading.is_applied();
        let states = if unstored { reading.wanted(stack, None)? } else { reading.units };
        let opened_by = reading.header.map(|header| header.run_id);
        Ok(Snapshot { states, locks: reading.locks, caveat: reading.caveat, opened_by, unstored })
    }

    pub fn journal(&self, stack: &str) -> Result<Option<State>> {
        // S3 denies the read of a missing key to an identity that may list only below a prefix.
        let is_absent = || {
            let listed = self.storage.as_ref().ok().map(|storage| storage.list(&format!("{}{JOURNAL}", folder(stack))));
            listed.is_some_and(|objects| objects.is_ok_and(|objects| objects.is_empty()))
        };
        match self.stored(stack, JOURNAL) {
            Err(error) if Failure::category_of(&error) == Some(Category::Auth) && is_absent() => Ok(None),
            stored => Ok(stored?.map(|stored| stored.state)),
        }
    }

    /// The journal's header, unless the journal is closed.
    pub fn open_journal(&self, stack: &str) -> Result<Option<Header>> {
        Ok(self.journal(stack)?.as_ref().map(Header::of).transpose()?.flatten())
    }

    /// The journal is read before and after the units. Otherwise the units could be those of a later apply.
    pub fn reading(&self, stack: &str, declared: &[&str]) -> Result<Reading> {
        let mut journal = self.journal(stack)?;
        for _ in 0..ATTEMPTS {
            let (names, locks) = match &self.storage {
                Ok(storage) => self.survey(storage, stack, declared)?,
                Err(_) => (self.units_by_engine(stack, declared, journal.as_ref())?, Vec::new()),
            };
            let limit = if self.storage.is_ok() { storage::PARALLEL } else { threads::default_limit() };
            let mut units = States::new();
            for (unit, stored) in names.iter().zip(threads::map(&names, limit, |unit| self.stored(stack, unit))) {
                units.extend(stored?.map(|stored| (unit.clone(), stored.state)));
            }
            let before = std::mem::replace(&mut journal, self.journal(stack)?);
            if before == journal {
                let header = journal.as_ref().map(Header::of).transpose()?.flatten();
                units.iter().for_each(|(unit, state)| tracing::trace!("unit {unit} is at serial {}", state.serial));
                let caveat = self.caveat(journal.as_ref());
                return Ok(Reading { units, journal, header, locks, caveat });
            }
        }
        let message = format!("the state of {stack} keeps changing, so an apply is under way");
        Err(Failure::new(Category::Lock, Owner::Cloud, message).fix("Run again when that apply has ended.").into())
    }

    fn units_by_engine(&self, stack: &str, declared: &[&str], journal: Option<&State>) -> Result<Vec<String>> {
        let names: BTreeSet<_> = match self.backend.kind {
            BackendKind::S3 => WorkDir::list_s3(&self.engine, &self.backend, stack)?.into_iter().collect(),
            _ => journal.into_iter().flat_map(journal::units).chain(declared.iter().map(|it| (*it).into())).collect(),
        };
        Ok(names.into_iter().filter(|name| name != JOURNAL).collect())
    }

    fn caveat(&self, journal: Option<&State>) -> Option<String> {
        let why = self.storage.as_ref().err()?;
        let listed = self.backend.kind == BackendKind::S3 || journal.is_some_and(|journal| !journal.is_empty());
        let unseen = if listed { "Locks were" } else { "Locks, and units that are no longer declared, were" };
        Some(format!("{why}, so the engine read the states. {unseen} not seen."))
    }
}
