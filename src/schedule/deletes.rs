//! Which objects are deleted before the forward steps, which after them, and in what order.

use std::collections::{BTreeMap, BTreeSet};

use super::uses::Uses;
use super::{Placed, guards};
use crate::model::address::without_keys;
use crate::model::failure::Failure;
use crate::model::stack::Graph;

/// Attributes by which a cloud tells one object from another.
const NAMING: [&str; 8] =
    ["name", "filename", "bucket", "key", "identifier", "function_name", "cidr_block", "account_id"];

/// Any other deletion is left to its unit's forward step, where the engine orders it.
pub struct Deletes<'a> {
    pub early: Vec<&'a Placed<'a>>,
    pub late: Vec<&'a Placed<'a>>,
}

pub fn is_triggered(placed: &Placed) -> bool {
    placed.change.action_reason.as_deref() == Some("replace_by_triggers")
}

fn stored<'a>(changes: impl IntoIterator<Item = &'a &'a Placed<'a>>) -> impl Iterator<Item = &'a str> {
    changes.into_iter().map(|placed| placed.stored())
}

impl<'a> Deletes<'a> {
    pub fn of(changes: &'a [Placed<'a>], uses: &Uses, graph: &Graph) -> Result<Self, Failure> {
        let goes = |placed: &&Placed| {
            let delta = &placed.change.change;
            // Targeting a declared entry's deposed object would take the current one with it.
            delta.is(&["delete", "create"])
                || (delta.is(&["delete"]) && (placed.change.deposed.is_none() || !placed.declared))
        };
        let (gone, rest): (Vec<_>, Vec<_>) = changes.iter().partition(goes);
        let inner: Vec<_> = gone.iter().copied().filter(|placed| placed.declared).collect();
        let survivors: Vec<_> = rest
            .into_iter()
            .filter(|placed| placed.change.change.has("update") || placed.change.change.has("delete"))
            .collect();
        let still_used = uses.used_by(stored(&survivors));
        let above_inner = uses.users_of(stored(&inner));
        let units: BTreeSet<_> = inner.iter().map(|placed| placed.unit).collect();
        let above: BTreeMap<_, _> = units
            .into_iter()
            .map(|unit| (unit, uses.users_of(stored(inner.iter().filter(|placed| placed.unit == unit)))))
            .collect();
        let names = new_names(changes);

        let must_go_first = |placed: &&Placed| {
            let node = without_keys(placed.stored());
            let entry = graph.entry(&placed.change.address);
            // Deleting it later would collide with, or destroy, its successor under a new label.
            let reborn = placed.change.change.is(&["delete"])
                && names_of(placed, &placed.change.change.before).any(|name| names.contains(&name));
            if !placed.declared {
                return reborn || !still_used.contains(&node) || above_inner.contains(&node);
            }
            (reborn && !entry.is_some_and(guards::runs_on_destroy))
                || (is_triggered(placed) && entry.is_some_and(|entry| guards::has_foreign_trigger(graph, entry)))
                || above.iter().any(|(unit, users)| *unit != placed.unit && users.contains(&node))
        };
        let (mut early, others): (Vec<_>, Vec<_>) = gone.into_iter().partition(must_go_first);
        let above_early = uses.users_of(stored(&early));
        let (drawn, mut late): (Vec<_>, Vec<_>) =
            others.into_iter().partition(|placed| above_early.contains(&without_keys(placed.stored())));
        early.extend(drawn);
        late.retain(|placed| !placed.declared);
        guards::skipped_provisioners(graph, &early)?;
        Ok(Self { early, late })
    }
}

fn new_names(changes: &[Placed]) -> BTreeSet<String> {
    changes
        .iter()
        .filter(|placed| placed.change.change.has("create"))
        .flat_map(|placed| names_of(placed, &placed.change.change.after))
        .collect()
}

fn names_of<'a>(placed: &'a Placed, values: &'a serde_json::Value) -> impl Iterator<Item = String> + 'a {
    NAMING.iter().filter_map(|attribute| {
        Some(format!("{} {attribute} {}", placed.change.type_name, values[attribute].as_str()?))
    })
}

pub struct Batch<'a> {
    pub unit: &'a str,
    pub addresses: Vec<String>,
    /// Earlier batches.
    pub after: Vec<usize>,
}

/// Dependants first, in as few batches for each unit as their edges allow.
pub fn batches<'a>(deletes: &[&'a Placed<'a>], uses: &Uses) -> Vec<Batch<'a>> {
    let mut pending = BTreeMap::<_, Vec<&Placed>>::new();
    for placed in deletes {
        pending.entry(placed.unit).or_default().push(placed);
    }
    let mut batches: Vec<Batch> = Vec::new();
    while !pending.is_empty() {
        let free_in = |unit: &str| -> Vec<&Placed> {
            let others = pending.iter().filter(|(other, _)| **other != unit).flat_map(|(_, group)| group);
            let held = uses.used_by(others.map(|placed| placed.stored()));
            pending[unit].iter().copied().filter(|placed| !held.contains(&without_keys(placed.stored()))).collect()
        };
        let options = || pending.keys().map(|&unit| (unit, free_in(unit)));
        let whole = options().find(|(unit, free)| free.len() == pending[unit].len());
        let part = || options().find(|(_, free)| !free.is_empty());
        // Stale edges can form a cycle, in which any order is as good as another.
        let any = || pending.first_key_value().map(|(unit, group)| (*unit, group.clone()));
        let Some((unit, taken)) = whole.or_else(part).or_else(any) else { break };

        let addresses: Vec<_> = taken.iter().map(|placed| placed.stored().to_owned()).collect();
        let users = uses.users_of(addresses.iter().map(String::as_str));
        let first = |batch: &Batch| {
            batch.unit == unit || batch.addresses.iter().any(|address| users.contains(&without_keys(address)))
        };
        let after = (0..batches.len()).filter(|&at| first(&batches[at])).collect();
        let done: BTreeSet<_> = addresses.iter().map(String::as_str).collect();
        pending.entry(unit).or_default().retain(|placed| !done.contains(placed.stored()));
        pending.retain(|_, group| !group.is_empty());
        batches.push(Batch { unit, addresses, after });
    }
    batches
}
