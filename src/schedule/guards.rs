//! Plans that units cannot carry out as one root module would.

use std::collections::BTreeSet;

use super::Placed;
use crate::model::address::entry_address;
use crate::model::failure::Failure;
use crate::model::stack::{Entry, Graph, Stack};
use crate::model::value::{Code, Value};

/// Otherwise one unit would delete the object, and another would create it again.
pub fn misplaced(stack: &Stack, graph: &Graph, all: &[Placed]) -> Result<(), Failure> {
    for placed in all.iter().filter(|placed| placed.declared) {
        if let Some(entry) = graph.entry(&placed.change.address).filter(|entry| entry.unit != placed.unit) {
            let address = entry_address(placed.stored());
            let message = format!(
                "{address} is in the state of unit {}, but its entry belongs to unit {}",
                placed.unit, entry.unit
            );
            let way_on = format!(
                "Run `y-iac state mv {address} --stack {}`, or keep it where it is with `_unit: {}`.",
                stack.name, placed.unit
            );
            return Err(Failure::refusal(message, way_on).at(Some(entry.span.location())));
        }
    }
    Ok(())
}

/// The old object would be deleted at the end of its own unit, while another unit still uses it.
pub fn create_before_destroy(graph: &Graph, changes: &[Placed]) -> Result<(), Failure> {
    let entries = |wanted: &dyn Fn(&Placed) -> bool| {
        let addresses: BTreeSet<_> = changes
            .iter()
            .filter(|placed| wanted(placed))
            .map(|placed| entry_address(&placed.change.address))
            .collect();
        addresses.into_iter().filter_map(|address| graph.entry(address)).collect::<Vec<_>>()
    };
    let replaced = entries(&|placed| placed.change.change.is(&["create", "delete"]));
    for user in entries(&|placed| placed.change.change.has("update") || placed.change.change.actions.len() > 1) {
        let split = |used: &&Entry| used.unit != user.unit && replaced.iter().any(|entry| std::ptr::eq(*entry, *used));
        if let Some(used) = graph.upstream(user).into_iter().find(split) {
            let message = format!(
                "{} is replaced with create_before_destroy, but {}, which uses it, is in another unit",
                used.address(),
                user.address()
            );
            return Err(keep_together(message, user, used));
        }
    }
    Ok(())
}

/// An early delete runs against a module without resources, which has no provisioners either.
pub fn skipped_provisioners(graph: &Graph, early: &[&Placed]) -> Result<(), Failure> {
    let mut entries =
        early.iter().filter(|placed| placed.declared).filter_map(|placed| graph.entry(&placed.change.address));
    if let Some(entry) = entries.find(|entry| runs_on_destroy(entry)) {
        let message = format!(
            "{} must be deleted before what it uses, which would skip its destroy-time provisioner",
            entry.address()
        );
        if let Some(used) = graph.upstream(entry).into_iter().find(|used| used.unit != entry.unit) {
            return Err(keep_together(message, entry, used));
        }
        let way_on = "Apply this change first, and the removal of what it used in a second one.";
        return Err(Failure::refusal(message, way_on).at(Some(entry.span.location())));
    }
    Ok(())
}

fn keep_together(message: String, user: &Entry, used: &Entry) -> Failure {
    let way_on = format!(
        "Keep them together: give {0} `_unit: {1}`, and move its state with `y-iac state mv {0}`.",
        user.address(),
        used.unit
    );
    Failure::refusal(message, way_on).at(Some(user.span.location()))
}

pub fn runs_on_destroy(entry: &Entry) -> bool {
    entry.body.blocks("provisioner").any(|provisioner| match provisioner.attribute("when") {
        Some(Value::Text(when)) => when == "destroy",
        Some(Value::Code(code)) => matches!(code.as_slice(), [Code::Raw(when)] if when == "destroy"),
        _ => false,
    })
}

pub fn has_foreign_trigger<'a>(graph: &Graph<'a>, entry: &'a Entry) -> bool {
    graph
        .named(entry.replace_triggered_by.iter().flat_map(Value::references))
        .iter()
        .any(|other| other.unit != entry.unit)
}
