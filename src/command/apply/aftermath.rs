//! Seeing a unit's state into the backend once the engine has ended, however that went.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::log::Log;
use crate::command::failure::describe;
use crate::command::{locks, unsaved};
use crate::engine::events::Event;
use crate::engine::store::Store;
use crate::engine::{redact, surgery};
use crate::host::{disk, http, process};
use crate::model::backend::BackendKind;
use crate::model::failure::{Category, Failure, Owner, ToolError};
use crate::model::state::{Instance, State};
use crate::model::words::shell_word;
use crate::render::wording::some_of;

const NOT_UNLOCKED: &str = "Error releasing the state lock";
/// How the errors start that are mended once the state is stored and unlocked.
const MENDED: [&str; 4] = [NOT_UNLOCKED, "Failed to save state", "Failed to persist state", "Error saving state"];

/// What an apply has told of its work.
#[derive(Default)]
pub struct Trace {
    /// The creations that began and did not fail.
    created: BTreeSet<String>,
    /// The engine came to an end of its own, so it has stored its state or said that it could not.
    ended: bool,
    /// A state that the backend did not take.
    pub unsaved: Option<Vec<u8>>,
}

impl Trace {
    pub fn note(&mut self, event: &Event) {
        self.ended |= event.is_error();
        if let Some(state) = &event.state {
            self.unsaved = Some(state.get().into());
        }
        match (event.kind.as_str(), event.address().filter(|_| event.is_work() && event.hook["action"] == "create")) {
            ("apply_start", Some(address)) => drop(self.created.insert(address.to_owned())),
            ("apply_errored", Some(address)) => drop(self.created.remove(address)),
            _ => {}
        }
    }
}

pub struct Aftermath<'a> {
    pub log: &'a Log<'a>,
    pub store: &'a Store,
    /// The unit's state when the engine started.
    pub before: &'a State,
}

impl Aftermath<'_> {
    /// The unit's state as the backend now holds it, and what is left of the engine's failure.
    pub fn settle(&self, outcome: Result<()>, trace: &Trace) -> Result<(State, Result<()>)> {
        let Log { session, stack, unit, .. } = *self.log;
        // First, since this run may not live to see the backend return.
        let copy = trace.unsaved.as_ref().map(|state| unsaved::keep(session, self.store, stack, unit, state));
        let stored = self.insist(trace.unsaved.as_deref(), outcome.as_ref().is_err_and(is_still_locked));
        match (stored, copy) {
            (Ok(state), copy) => {
                copy.and_then(Result::ok).map(|path| disk::remove(&path)).transpose()?;
                let left = outcome.or_else(unmended).map_err(|error| self.name_unrecorded(error, trace, &state));
                Ok((state, left))
            }
            (Err(error), Some(Ok(path))) => {
                let cause = describe(&session.catalog, &error).0;
                Err(unsaved::failure(stack, unit, &path).detail(cause.detail.unwrap_or(cause.message)).into())
            }
            (Err(error), copy) => Err(match outcome {
                Ok(()) => error,
                Err(first) if copy.is_some() || !trace.ended => self.name_unrecorded(first, trace, self.before),
                Err(first) => first,
            }),
        }
    }

    /// A hosted runner's files end with its job, so a backend that is down is given time to return.
    fn insist(&self, unsaved: Option<&[u8]>, mut locked: bool) -> Result<State> {
        let (deadline, mut wait) = (Instant::now() + http::silence() * 10, Duration::from_secs(1));
        loop {
            let error = match self.attempt(unsaved, locked) {
                Err(error) if self.store.backend.kind != BackendKind::Local && Instant::now() + wait < deadline => {
                    error
                }
                outcome => return outcome,
            };
            locked |= is_still_locked(&error);
            if error.downcast_ref::<Failure>().is_some_and(|failure| failure.category == Category::State) {
                return Err(error);
            }
            self.log.line(&format!("{error}; asking the backend again in {} s", wait.as_secs()));
            process::pause(wait).map_err(|_| error)?;
            wait = (wait * 2).min(Duration::from_secs(30));
        }
    }

    fn attempt(&self, unsaved: Option<&[u8]>, locked: bool) -> Result<State> {
        let Log { session, stack, unit, .. } = *self.log;
        let wanted = unsaved.map(|raw| self.store.decode("that the engine left", raw.to_vec())).transpose()?.flatten();
        // The failure's text may quote a secret that has just been made.
        wanted.iter().for_each(|wanted| redact::learn_state(&wanted.state));
        if locked {
            locks::release_own(session, self.store, stack, unit)?;
        }
        let stored = self.store.stored(stack, unit)?.map(|stored| stored.state);
        stored.iter().for_each(redact::learn_state);
        let now = stored.clone().unwrap_or_default();
        let Some(wanted) = wanted.filter(|wanted| !wanted.state.holds_the_same(&now)) else { return Ok(now) };
        if now.instances().any(|object| !holds(self.before, &object) && !holds(&wanted.state, &object)) {
            let message = "another run has stored other objects in that state meanwhile";
            return Err(Failure::new(Category::State, Owner::Cloud, message).into());
        }
        surgery::push(self.store, stack, unit, stored.as_ref(), &wanted.text, Duration::ZERO)?;
        self.log.line("the backend has now taken the state");
        Ok(self.store.stored(stack, unit)?.map(|stored| stored.state).unwrap_or_default())
    }

    /// An engine that is killed has told of objects which it never stored. A retry would make them again.
    fn name_unrecorded(&self, error: anyhow::Error, trace: &Trace, state: &State) -> anyhow::Error {
        let is_new = |object: &Instance| self.before.instances().all(|old| old.stored != object.stored);
        let recorded: BTreeSet<_> = state.instances().filter(is_new).map(|object| object.address).collect();
        let unrecorded: Vec<_> = trace.created.difference(&recorded).cloned().collect();
        if unrecorded.is_empty() {
            return error;
        }
        let failure = describe(&self.log.session.catalog, &error).0;
        let message = format!("{}; these may exist, and are in no state: {}", failure.message, some_of(&unrecorded));
        let fix =
            format!("Before the next apply, adopt them with `y-iac import --stack {}`.", shell_word(self.log.stack));
        Failure { message, transient: false, runbook: Some("state-restore".to_owned()), ..failure }.fix(fix).into()
    }
}

fn holds(state: &State, object: &Instance) -> bool {
    state.instances().any(|own| own.resource.type_name == object.resource.type_name && own.id() == object.id())
}

fn is_still_locked(error: &anyhow::Error) -> bool {
    error.downcast_ref::<ToolError>().is_some_and(|tool| tool.log.contains(NOT_UNLOCKED))
}

/// Fails with the engine's errors that were not about storing the state, if it had any.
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
