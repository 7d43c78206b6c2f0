//! Applying a YAML stack. The engine applies the saved plan against the journal, and the result is stored by unit.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use anyhow::{Context, Result};
use serde_json::Value as Json;

use super::plan::YamlPlan;
use crate::diagnose;
use crate::driver::{Applied, Meanwhile, Plan, Planned, Progress};
use crate::engine::events::Event;
use crate::engine::{redact, stack_plan};
use crate::gate::scanner;
use crate::host::{console, disk};
use crate::model::state::JOURNAL;
use crate::model::words::{count, shell_word, some_of};
use crate::model::{Address, Addressed, Category, Failure, Graph, Location, Owner, State, States, ToolError};
use crate::state::journal_writer::{JournalWriter, Opener, overtaken};
use crate::state::{locks, unsaved, write};

/// How the engine's errors start that are mended once the journal is written and unlocked.
const MENDED: [&str; 4] =
    ["Error releasing the state lock", "Failed to save state", "Failed to persist state", "Error saving state"];

impl Planned for YamlPlan {
    fn plan(&self) -> &Plan {
        &self.plan
    }

    fn unit_of(&self, address: &str) -> Option<&str> {
        if matches!(Addressed::of(address), Addressed::Output(_)) {
            Some(self.plan.stack.outputs_unit())
        } else {
            self.places.unit(address)
        }
    }

    fn declarations(&self, entries: &BTreeSet<&str>) -> Result<BTreeMap<String, String>> {
        let graph = Graph::of(&self.plan.stack);
        entries.iter().map(|&entry| Ok((entry.to_owned(), self.declaration(&graph, entry)?))).collect()
    }

    fn written(&self, addresses: &BTreeSet<&Address>) -> BTreeMap<Address, Json> {
        let (graph, repository) = (Graph::of(&self.plan.stack), self.yaml.workspace.repository().ok());
        let written = |address: &Address| repository?.written(&self.plan.stack.name, graph.entry(address)?);
        addresses.iter().map(|&address| (address.clone(), written(address).unwrap_or_default())).collect()
    }

    fn locate(&self, place: &scanner::Place) -> Option<Location> {
        let name = place.file.file_name().filter(|_| !place.in_module)?.to_str()?;
        self.source_map.find(name, place.line).map(|span| span.location())
    }

    fn release(&mut self) {
        self.journal = None;
    }

    fn apply(&self, progress: &mut Progress, on_event: &dyn Fn(&Event), meanwhile: Meanwhile) -> Result<Applied> {
        let Plan { stack, raw, hcl, engine, installed, .. } = &self.plan;
        let journal = self.journal.as_ref().context("the stack was not planned against its journal")?;
        // The engine itself refuses a plan whose journal has moved on, but it knows nothing of the units.
        let now = self.state.store.read(&stack.name, &self.state.units())?;
        if let Some(lock) = now.locks.first() {
            return Err(locks::held(&stack.name, lock).into());
        } else if now.opened_by.as_ref() != Some(&self.state.log.id) || !self.started_from(&now.states)? {
            return Err(overtaken(&stack.name).into());
        }

        let changing = raw.resource_changes.iter().filter(|change| change.has_work());
        let units: BTreeSet<_> = changing.filter_map(|change| self.places.unit(&change.address)).collect();
        if !units.is_empty() {
            console::line(&stack.name, &format!("applying {}", count(units.len(), "unit")));
        }
        let engine = installed.as_ref().map_or_else(|| engine.clone(), |installed| installed.engine(engine));
        journal.begin_apply();
        progress.reported_error = false;
        let applied = stack_plan::apply(&engine, &hcl.dir, &self.source_map, stack.settings.lock_timeout, |event| {
            progress.note(event);
            on_event(event);
        });
        let unsaved = progress.printed_state.take().or_else(|| stack_plan::unsaved_state(&hcl.dir));
        if unsaved.is_none() && (applied.is_ok() || progress.reported_error) {
            progress.all_recorded();
        }

        let has_arrivals = self.plan.moves.iter().any(|one| one.foreign.is_some());
        let stored = std::thread::scope(|scope| {
            if applied.is_ok() && unsaved.is_none() && !has_arrivals {
                scope.spawn(meanwhile);
            }
            self.store(journal, unsaved.as_deref(), progress, applied.is_err())
        });
        let applied = applied.or_else(|error| match self.explain(&error).id.as_deref() {
            Some("stale-plan") => Err(overtaken(&stack.name).into()),
            _ => unmended(error),
        });
        let engine = match (applied, &stored) {
            (Err(error), Ok(unrecorded)) if !unrecorded.is_empty() => {
                Err(self.name_unrecorded(&error, unrecorded).into())
            }
            (applied, _) => applied,
        };
        // After a failure the engine may have saved nothing, and then the objects are still only where they were.
        let has_arrived = has_arrivals && engine.is_ok();
        let stored = stored.and_then(|_| if has_arrived { self.yaml.finish_handover(stack) } else { Ok(()) });
        Ok(Applied { engine, stored, repeatable: true, notes: Vec::new() })
    }

    fn states_before(&self) -> Option<&States> {
        Some(&self.states)
    }

    fn states_now(&self) -> Option<States> {
        let now = self.state.store.read(self.state.name(), &self.state.units()).ok()?.states;
        now.values().for_each(redact::learn_state);
        Some(now)
    }
}

impl YamlPlan {
    /// Another stack of this run may have taken its objects away meanwhile, which this plan does not mind.
    fn started_from(&self, now: &States) -> Result<bool> {
        let (yaml, stack) = (&self.yaml, &self.plan.stack);
        if *now == self.states || yaml.leaving(stack)?.is_empty() {
            return Ok(*now == self.states);
        }
        let (now, then) = (yaml.staying(stack, now)?, yaml.staying(stack, &self.states)?);
        Ok(now.keys().eq(then.keys()) && now.values().zip(then.values()).all(|(now, then)| now.holds_the_same(then)))
    }

    fn explain(&self, error: &anyhow::Error) -> Failure {
        diagnose::failure(&self.yaml.workspace.catalog, error)
    }

    /// Sees the engine's result into the journal and from there into the units. Returns the objects in no state.
    fn store(
        &self,
        journal: &JournalWriter,
        unsaved: Option<&[u8]>,
        progress: &Progress,
        failed: bool,
    ) -> Result<Vec<String>> {
        let (state, stack) = (&journal.state, journal.state.name());
        // The copies come first, since this run may not live to see the backend return.
        let copy = unsaved.map(|unsaved| unsaved::keep(&self.yaml.workspace, state, unsaved));
        let how = unsaved::restore_encrypted(stack);
        let sent =
            unsaved.and_then(|it| unsaved::send_away(&self.yaml.workspace, &state.log.id, &state.stack, it, &how));
        let unrecorded = match unsaved {
            None if failed => progress.unrecorded(&self.states, &journal.read().ok().flatten().unwrap_or_default()),
            _ => Vec::new(),
        };
        // A lock that stays keeps the next apply from making those objects again.
        if !unrecorded.is_empty() && !state.locks().is_ok_and(|locks| locks.is_empty()) {
            return Ok(unrecorded);
        }
        let pending = std::cell::Cell::new(unsaved);
        let mend = || {
            let now = if failed { journal.read()?.filter(|now| journal.is_own(now)) } else { None };
            if now.is_some() {
                state.release_own(|lock| lock.unit == JOURNAL)?;
            }
            pending.get().map(|state| send_again(journal, now.as_ref(), state)).transpose()?;
            pending.set(None);
            Ok(())
        };
        let settled = journal.settle(Opener::ThisRun, None, &mend);
        let Some(error) = settled.as_ref().err().filter(|_| pending.get().is_some()) else {
            copy.and_then(Result::ok).map(|path| disk::remove(&path)).transpose()?;
            if sent.is_some() {
                console::line(stack, "the journal holds the state now, so no copy of it is needed");
            }
            return settled.map(|()| unrecorded).map_err(|error| left_in_journal(stack, self.explain(&error)).into());
        };
        let mut failure = match copy {
            Some(Ok(path)) => {
                let cause = self.explain(error);
                unsaved::failure(stack, JOURNAL, &path).detail(cause.detail.unwrap_or(cause.message))
            }
            _ => self.name_unrecorded(error, &progress.unrecorded(&self.states, &State::default())),
        };
        // The runner's own copy ends with the job, so the fix starts with the one that was sent away.
        failure.fix = match (sent, failure.fix.take()) {
            (Some(sent), Some(fix)) => Some(format!("{sent} On the runner itself: {fix}")),
            (sent, fix) => sent.or(fix),
        };
        Err(failure.into())
    }

    /// A retry would make these objects again.
    fn name_unrecorded(&self, error: &anyhow::Error, unrecorded: &[String]) -> Failure {
        let (failure, stack) = (self.explain(error), self.state.name());
        let message = format!("{}; these may exist, and are in no state: {}", failure.message, some_of(unrecorded));
        let fix = format!("Before the next apply, adopt them with `y-iac import --stack {}`.", shell_word(stack));
        Failure { message, transient: false, runbook: Some("state-restore".to_owned()), ..failure }.fix(fix)
    }
}

/// Writes a state that the engine could not save over this run's journal.
fn send_again(journal: &JournalWriter, now: Option<&State>, unsaved: &[u8]) -> Result<()> {
    let Some(wanted) = journal.state.store.decode("that the engine left", unsaved.to_vec())? else { return Ok(()) };
    // The failure's text may quote a secret that has just been made.
    redact::learn_state(&State { outputs: Default::default(), ..wanted.state.clone() });
    let Some(now) = now else {
        return Err(Failure::new(Category::State, Owner::Cloud, "another run has closed the journal meanwhile").into());
    };
    if !wanted.state.stores_the_same(now) {
        write::push(&journal.state.store, journal.state.name(), JOURNAL, Some(now), &wanted.text, Duration::ZERO)?;
        console::line(journal.state.name(), "the backend has now taken the state");
    }
    Ok(())
}

fn left_in_journal(stack: &str, cause: Failure) -> Failure {
    let message =
        format!("the result of the apply is safe in the journal, and is not stored by unit: {}", cause.message);
    let settle = format!("Then run `y-iac state settle {}`, or apply again.", shell_word(stack));
    let fix = match (cause.category, cause.fix.clone()) {
        // Y-IaC's own fix for a damaged or conflicting state already leads to the end.
        (Category::State, Some(fix)) if cause.id.is_none() => fix,
        // The catalog's advice is for a state that may be lost, which this one is not.
        (Category::State, _) => format!("Mend the backend. {settle}"),
        (_, fix) => format!("{} {settle}", fix.as_deref().unwrap_or("Mend the backend.")),
    };
    Failure { message, ..cause }.fix(fix)
}

/// Fails with the engine's errors that were not about saving the state, if it had any.
fn unmended(error: anyhow::Error) -> Result<()> {
    let mut tool: ToolError = error.downcast()?;
    let log = format!("\n\n{}", tool.log);
    let mut parts = log.split("\n\nError: ");
    let opening = parts.next().unwrap_or_default();
    let (mended, others): (Vec<_>, Vec<_>) =
        parts.partition(|error| MENDED.iter().any(|start| error.starts_with(start)));
    if mended.is_empty() {
        return Err(tool.into());
    }
    tool.log = others.iter().fold(opening.to_owned(), |log, error| format!("{log}\n\nError: {error}"));
    if others.is_empty() { Ok(()) } else { Err(tool.into()) }
}
