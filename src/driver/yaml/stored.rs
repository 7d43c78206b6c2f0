//! What a plan takes from state: the stack's own, and that of the stacks that it reads.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::Yaml;
use crate::driver::PlanRequest;
use crate::engine::redact;
use crate::host::cancel;
use crate::model::identity::Role;
use crate::model::provider::local_name;
use crate::model::stack::{OUTPUTS_UNIT, SINGLE_UNIT};
use crate::model::state::state_name;
use crate::model::{Category, Failure, Graph, Outputs, Provider, Stack, StackResult, State, States, wiring};
use crate::state::locks;
use crate::state::locks::{POLL, Wait};
use crate::state::stack_state::StackState;
use crate::state::store::Snapshot;
use crate::workspace::Workspace;

/// Reads the stack's states at a moment when no apply holds a lock on one.
pub fn unlocked(state: &StackState, request: &PlanRequest, wait: &Wait, result: &mut StackResult) -> Result<Snapshot> {
    if let Some(states) = request.states {
        return Ok(Snapshot { states: states.clone(), ..Snapshot::default() });
    }
    let (mut released, mut abandoned) = (BTreeSet::new(), BTreeSet::new());
    loop {
        // A state that is being written may not be readable, and its lock says why.
        let (read, held) = match state.store.read(state.name(), &state.units()) {
            Ok(mut snapshot) => {
                let held = std::mem::take(&mut snapshot.locks);
                (Ok(snapshot), held)
            }
            Err(error) if matches!(Failure::category_of(&error), Some(Category::State | Category::Lock)) => {
                (Err(error), state.locks()?)
            }
            Err(error) => return Err(error),
        };
        let mut waited_for = None;
        for lock in held {
            if !state.is_left_by_push(&lock)? {
                waited_for.get_or_insert(lock);
            } else if request.applying && abandoned.insert(lock.id.clone()) {
                // The engine of a killed run may still be finishing that push.
                cancel::pause(POLL)?;
                if state.locks()?.iter().any(|now| now.id == lock.id) {
                    state.release(&lock, "unlock")?;
                }
            }
        }
        let Some(lock) = waited_for else {
            let snapshot = read?;
            result.notes.extend(snapshot.caveat.clone().filter(|caveat| !result.notes.contains(caveat)));
            snapshot.states.values().for_each(redact::learn_state);
            return Ok(snapshot);
        };
        if wait.pause(&format!("the lock on {}", state_name(&lock.unit)))? {
            continue;
        }
        if request.auto_release_lock && released.insert(lock.id.clone()) {
            match state.release_if_stale(&lock) {
                Ok(()) => continue,
                Err(reason) => result.notes.push(format!("The lock was not released: {reason:#}")),
            }
        }
        let failure = locks::held(state.name(), &lock);
        result.lock = Some(lock);
        return Err(failure.into());
    }
}

/// A stack's outputs as they are stored, which are none before its first apply.
fn stored_outputs(yaml: &Yaml, name: &str) -> Result<Outputs> {
    if let Some(outputs) = yaml.root_driver(name).map(|driver| driver.root_outputs(name)).transpose()?.flatten() {
        return Ok(outputs);
    }
    let StackState { stack, store, .. } = yaml.open_state(yaml.workspace.bare(name)?, Role::Plan)?;
    let (unit, is_open) = (stack.outputs_unit(), store.open_journal(name)?.is_some());
    let own = if is_open { None } else { store.stored(name, unit)? };
    let states = match own.filter(|own| wiring::exports(&own.state).and_then(wiring::outputs_in).is_some()) {
        Some(own) => [(unit.to_owned(), own.state)].into(),
        // They are in the journal, or in the other unit until a change of `units` is applied.
        None => store.read(name, &[OUTPUTS_UNIT, SINGLE_UNIT])?.states,
    };
    states.values().for_each(redact::learn_state);
    Ok(wiring::stored_outputs(states.values()))
}

/// The outputs of the stacks that this one reads: as planned in this run, else as stored.
pub fn reads(
    yaml: &Yaml,
    request: &PlanRequest,
    stack: &Stack,
    held: &BTreeSet<String>,
) -> Result<BTreeMap<String, Outputs>> {
    let mut reads = BTreeMap::new();
    for (other, names) in stack.outputs_read(held) {
        let mut outputs = match request.upstream.get(other) {
            Some(outputs) => outputs.clone(),
            None => stored_outputs(yaml, other)?,
        };
        outputs.retain(|name, _| names.contains(name.as_str()));
        if let Some(name) = names.iter().find(|name| !outputs.contains_key(**name)).filter(|_| !stack.destroy) {
            let message = format!("{} reads the output `{name}` of {other}, which has not been applied", stack.name);
            return Err(Failure::yaml(message).fix(format!("Apply {other} first, or name both stacks.")).into());
        }
        reads.insert(other.to_owned(), outputs);
    }
    Ok(reads)
}

/// Each provider that a state's resources were made with, as its full source and its alias.
fn providers_in(state: &State) -> impl Iterator<Item = (&str, &str, String)> {
    state.resources.iter().filter_map(|resource| {
        let (source, alias) = resource.provider.strip_prefix("provider[\"")?.split_once("\"]")?;
        (!source.contains("/builtin/")).then(|| (source, alias, resource.address()))
    })
}

/// The stack's name for a provider. The host is left out, as it changes with the engine.
fn name_in<'a>(stack: &'a Stack, source: &str) -> Option<&'a String> {
    let tail = |source: &str| source.to_lowercase().rsplit('/').take(2).collect::<Vec<_>>().join("/");
    stack.providers.iter().find(|(_, provider)| tail(&provider.source) == tail(source)).map(|(name, _)| name)
}

/// The provider configurations that a state names, as `aws` or `azurerm.hub`.
pub fn providers_held(stack: &Stack, state: &State) -> BTreeSet<String> {
    providers_in(state).filter_map(|(source, alias, _)| Some(format!("{}{alias}", name_in(stack, source)?))).collect()
}

/// Declares the providers of removed entries again, and gives the sources of all that state names.
pub fn keep_providers(workspace: &Workspace, stack: &mut Stack, states: &States) -> Result<BTreeSet<String>> {
    let graph = Graph::of(stack);
    let named: Vec<_> = states.values().flat_map(providers_in).collect();
    let removed =
        named.iter().filter(|(source, _, address)| graph.entry(address).is_none() && name_in(stack, source).is_none());
    for source in removed.map(|(source, ..)| *source).collect::<BTreeSet<_>>() {
        let name = source.rsplit('/').next().unwrap_or(source);
        let known = workspace
            .repository()?
            .default_provider(name)
            .filter(|known| source.ends_with(&known.source.to_lowercase()));
        stack
            .providers
            .entry(name.to_owned())
            .or_insert(Provider { source: source.to_owned(), ..known.unwrap_or_default() });
    }
    for config in states.values().flat_map(|state| providers_held(stack, state)) {
        let provider = stack.providers.get(local_name(&config));
        if let Some(reason) = provider.and_then(|provider| provider.unusable.get(&config)) {
            let message = format!(
                "the state of {} still needs the provider {config}, whose settings do not load: {reason}",
                stack.name
            );
            return Err(Failure::yaml(message)
                .fix("Keep those settings working until its last object is destroyed.")
                .into());
        }
    }
    Ok(named.into_iter().map(|(source, ..)| source.to_owned()).collect())
}
