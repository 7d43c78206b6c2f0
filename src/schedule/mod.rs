//! A plan to ordered steps, and whether one plan fits another. Pure.

mod deletes;
pub mod fit;
mod guards;
pub mod labels;
pub mod order;
mod uses;

use std::collections::{BTreeMap, BTreeSet};

use deletes::Deletes;
use uses::Uses;

use crate::model::address::without_keys;
use crate::model::failure::Failure;
use crate::model::plan::{RawPlan, ResourceChange};
use crate::model::stack::{Graph, Stack};
use crate::model::state::{State, States};
use crate::model::wiring;

/// What one step runs against.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Work {
    /// The module as declared, limited to these addresses if there are any.
    Declared { targets: Vec<String>, replace: Vec<String> },
    /// The module as declared, with `-destroy`, so that its destroy-time provisioners run.
    Destroy,
    /// A module without resources: these instances are deleted. `whole` also clears the markers and exports.
    Bare { deletes: Vec<String>, whole: bool },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Step {
    pub unit: String,
    pub work: Work,
    /// Earlier steps that must have succeeded.
    pub after: Vec<usize>,
}

#[derive(Default)]
pub struct Schedule {
    pub steps: Vec<Step>,
    /// Units with work although none of their objects or outputs changes.
    pub wiring: Vec<String>,
}

/// A stack plan, with all that it was made from.
pub struct Situation<'a> {
    pub stack: &'a Stack,
    pub states: &'a States,
    pub plan: &'a RawPlan,
    /// The units whose exports change.
    pub new_exports: &'a BTreeSet<String>,
}

/// A change, and the unit that makes it.
struct Placed<'a> {
    change: &'a ResourceChange,
    unit: &'a str,
    /// Whether the stack still has the entry.
    declared: bool,
}

impl Placed<'_> {
    /// The address under which state has it.
    fn stored(&self) -> &str {
        self.change.previous_address.as_deref().unwrap_or(&self.change.address)
    }
}

/// Finds the unit of an address: the one whose state holds it, else the one that declares it.
pub struct Places<'a> {
    graph: Graph<'a>,
    held: BTreeMap<String, &'a str>,
}

impl<'a> Places<'a> {
    pub fn of(stack: &'a Stack, states: &'a States) -> Self {
        let held = states.iter().flat_map(|(unit, state)| {
            state.objects().map(move |object| (without_keys(&object.address()), unit.as_str()))
        });
        Self { graph: Graph::of(stack), held: held.collect() }
    }

    fn holder(&self, address: &str) -> Option<&'a str> {
        self.held.get(&without_keys(address)).copied()
    }

    pub fn unit(&self, address: &str, previous: Option<&str>) -> Option<&'a str> {
        self.holder(previous.unwrap_or(address)).or_else(|| self.graph.entry(address).map(|entry| entry.unit.as_str()))
    }
}

impl<'a> Situation<'a> {
    /// Early deletes, dependants first; then each unit that has work; then the late deletes.
    pub fn schedule(&self) -> Result<Schedule, Failure> {
        let places = Places::of(self.stack, self.states);
        let place = |change: &'a ResourceChange| {
            let unit = places.unit(&change.address, change.previous_address.as_deref())?;
            Some(Placed {
                change,
                unit,
                declared: !self.stack.destroy && places.graph.entry(&change.address).is_some(),
            })
        };
        let all: Vec<_> =
            self.plan.resource_changes.iter().filter(|change| change.mode != "data").filter_map(place).collect();
        guards::misplaced(self.stack, &places.graph, &all)?;
        let changes: Vec<_> = all.into_iter().filter(|placed| placed.change.has_work()).collect();
        guards::create_before_destroy(&places.graph, &changes)?;
        let uses = Uses::of(self.states, &places.graph);
        let deletes = Deletes::of(&changes, &uses, &places.graph)?;

        let mut changed: BTreeSet<_> = changes.iter().map(|placed| placed.unit).collect();
        let outputs = self.plan.output_changes.iter().filter(|(_, delta)| !delta.is(&["no-op"]));
        for (name, _) in outputs {
            let holder = self.states.iter().find(|(_, state)| state.outputs.contains_key(name));
            changed.insert(holder.map_or(self.stack.outputs_unit(), |(unit, _)| unit));
        }
        let declared = if self.stack.destroy { BTreeSet::new() } else { self.stack.units() };
        let untidy = self.untidy(&places, &declared);
        let wiring = untidy.difference(&changed).map(|unit| (*unit).to_owned()).collect();
        let busy: BTreeSet<_> = changed.union(&untidy).copied().collect();

        let mut steps = Vec::new();
        self.early(&mut steps, &deletes, &changes, &uses, &declared);
        self.forward(&mut steps, &places.graph, &deletes, &changes, &busy & &declared);
        self.late(&mut steps, &deletes, &uses, &declared, &busy);
        Ok(Schedule { steps, wiring })
    }

    /// The units whose exports or markers are out of date, or whose state lists an object that is gone.
    fn untidy(&self, places: &Places<'a>, declared: &BTreeSet<&'a str>) -> BTreeSet<&'a str> {
        let markers = |state: &State| -> BTreeSet<_> {
            state.resources.iter().filter(|r| r.is_marker() && !r.instances.is_empty()).map(|r| r.address()).collect()
        };
        let mut untidy: BTreeSet<_> = self.new_exports.iter().map(String::as_str).collect();
        for unit in declared {
            let wanted: BTreeSet<_> =
                places.graph.foreign_upstream(unit).iter().map(|entry| wiring::marker(entry)).collect();
            if wanted != self.states.get(*unit).map(markers).unwrap_or_default() {
                untidy.insert(unit);
            }
        }
        let left_over = |state: &State| {
            !state.outputs.is_empty() || state.resources.iter().any(|r| r.mode == "managed" && !r.instances.is_empty())
        };
        untidy.extend(
            self.states
                .iter()
                .filter(|(unit, state)| !declared.contains(unit.as_str()) && left_over(state))
                .map(|(unit, _)| unit.as_str()),
        );
        let gone = self.plan.resource_drift.iter().filter(|drift| drift.change.is(&["delete"]));
        untidy.extend(gone.filter_map(|drift| places.holder(&drift.address)));
        untidy
    }

    fn early(
        &self,
        steps: &mut Vec<Step>,
        deletes: &Deletes,
        changes: &[Placed],
        uses: &Uses,
        declared: &BTreeSet<&str>,
    ) {
        let batches = deletes::batches(&deletes.early, uses);
        for batch in &batches {
            let in_unit = changes.iter().filter(|placed| placed.unit == batch.unit).count();
            let whole = !declared.contains(batch.unit) && batch.addresses.len() == in_unit;
            let provisioned =
                self.stack.entries.iter().any(|entry| entry.unit == batch.unit && guards::runs_on_destroy(entry));
            let work = match whole && self.stack.destroy && provisioned {
                true => Work::Destroy,
                false => Work::Bare { deletes: batch.addresses.clone(), whole },
            };
            steps.push(Step { unit: batch.unit.to_owned(), work, after: batch.after.clone() });
        }
    }

    fn forward(
        &self,
        steps: &mut Vec<Step>,
        graph: &Graph,
        deletes: &Deletes,
        changes: &[Placed],
        busy: BTreeSet<&str>,
    ) {
        let units: Vec<_> = self.stack.units().into_iter().collect();
        let order = order::topological(&units, |unit| graph.units_before(unit).into_iter().collect());
        // For each unit, the steps that must be done before its readers start.
        let mut done_by: Vec<Vec<usize>> = Vec::new();
        let early = steps.len();
        for (&unit, before) in order.items.iter().zip(&order.after) {
            let mut after: Vec<_> = before.iter().flat_map(|&at| done_by[at].clone()).chain(0..early).collect();
            after.sort_unstable();
            after.dedup();
            if !busy.contains(unit) {
                done_by.push(after);
                continue;
            }
            let own = || changes.iter().filter(|placed| placed.unit == unit);
            let triggered =
                |placed: &&Placed| deletes::is_triggered(placed) && placed.change.change.is(&["create", "delete"]);
            let replace = own().filter(triggered).map(|placed| placed.change.address.clone()).collect();
            let mut targets = Vec::new();
            let late = deletes.late.iter().filter(|placed| placed.unit == unit).count();
            if late > 0 {
                targets
                    .extend(self.stack.entries.iter().filter(|entry| entry.unit == unit).map(|entry| entry.address()));
                targets.extend(own().filter(|placed| placed.change.is_move()).map(|placed| placed.stored().to_owned()));
                // The late step then does all that there is to do.
                if targets.is_empty() || (own().count() == late && !self.new_exports.contains(unit)) {
                    done_by.push(after);
                    continue;
                }
            }
            done_by.push(vec![steps.len()]);
            steps.push(Step { unit: unit.to_owned(), work: Work::Declared { targets, replace }, after });
        }
    }

    fn late(
        &self,
        steps: &mut Vec<Step>,
        deletes: &Deletes,
        uses: &Uses,
        declared: &BTreeSet<&str>,
        busy: &BTreeSet<&str>,
    ) {
        let start = steps.len();
        let batches = deletes::batches(&deletes.late, uses);
        let finish = |unit: &str, deletes: Vec<String>| match declared.contains(unit) {
            true => Work::Declared { targets: Vec::new(), replace: Vec::new() },
            false => Work::Bare { deletes, whole: true },
        };
        for (at, batch) in batches.iter().enumerate() {
            let last = batches[at + 1..].iter().all(|later| later.unit != batch.unit);
            let deletes = batch.addresses.clone();
            let work = if last { finish(batch.unit, deletes) } else { Work::Bare { deletes, whole: false } };
            let after = (0..start).chain(batch.after.iter().map(|earlier| start + earlier)).collect();
            steps.push(Step { unit: batch.unit.to_owned(), work, after });
        }
        for &unit in busy.difference(declared) {
            let cleared =
                |step: &Step| step.unit == unit && matches!(step.work, Work::Destroy | Work::Bare { whole: true, .. });
            if !steps.iter().any(cleared) {
                steps.push(Step { unit: unit.to_owned(), work: finish(unit, Vec::new()), after: (0..start).collect() });
            }
        }
    }
}
