//! One engine plan for a whole stack: the flat root against the units' states, joined.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::{Context, Result};
use serde_json::{Value as Json, json};

use super::events::{self, Event};
use super::program::{Engine, succeeded};
use crate::host::disk;
use crate::model::failure::{Category, Failure, Owner};
use crate::model::plan::{RawPlan, any_marked};
use crate::model::source::{Location, SourceMap};
use crate::model::state::{State, States};
use crate::model::wiring::{self, EXPORTS_OUTPUT, OUTPUT_FACTS, OWN_PREFIX, OutputValue, Outputs, PROVIDER_SETTINGS};

pub struct StackPlan {
    /// Without Y-IaC's own outputs and variables, and with the stack's outputs marked as they truly are.
    pub plan: RawPlan,
    pub probes: Probes,
    pub warnings: Vec<(String, Option<Location>)>,
}

/// What the flat root's own outputs tell.
#[derive(Default)]
pub struct Probes {
    /// By the mirror's name: the exports that change, with their new text where it is known.
    pub exports: BTreeMap<String, Option<String>>,
    /// Provider configurations whose settings only an apply will tell.
    pub unknown_providers: Vec<String>,
    pub outputs: Outputs,
}

/// The stack's outputs as its states hold them.
pub fn stored_outputs(states: &States) -> Outputs {
    states.values().filter_map(wiring::exports).find_map(wiring::outputs_in).unwrap_or_default()
}

/// The units' objects and outputs as one state. Data sources are read again anyway.
pub fn join(stack: &str, states: &States) -> Result<State, Failure> {
    let mut joined = State { version: 4, serial: 1, lineage: "y-iac".to_owned(), ..State::default() };
    let mut holders = BTreeMap::new();
    for (unit, state) in states {
        joined.terraform_version.clone_from(&state.terraform_version);
        for object in state.objects() {
            if let Some(other) = holders.insert(object.address(), unit) {
                let message = format!("{} is in the states of both unit {other} and unit {unit}", object.address());
                let fix = format!(
                    "Finish the interrupted move: run `y-iac state mv {} --stack {stack}` again.",
                    object.address()
                );
                return Err(Failure::new(Category::State, Owner::Cloud, message).fix(fix));
            }
            joined.resources.push(object.clone());
        }
        for (name, output) in &state.outputs {
            joined
                .outputs
                .insert(if name == EXPORTS_OUTPUT { wiring::mirror(unit) } else { name.clone() }, output.clone());
        }
    }
    Ok(joined)
}

/// Puts the joined state where the engine finds it. The folder must be private.
pub fn place_state(root: &Path, joined: &State) -> Result<()> {
    disk::write(&root.join("terraform.tfstate"), serde_json::to_vec(joined)?)
}

/// Plans an initialised flat root. `before` are the stack's stored outputs.
pub fn run(
    engine: &Engine,
    root: &Path,
    map: &SourceMap,
    flags: &[String],
    before: &Outputs,
    on_event: impl FnMut(&Event),
) -> Result<StackPlan> {
    let plan = engine.command(root).args(["plan", "-json", "-lock=false", "-out=stack.tfplan"]).args(flags);
    let warnings = events::run(plan, "planning", map, on_event)?.warnings;
    let shown = succeeded("reading the plan", engine.command(root).args(["show", "-json", "stack.tfplan"]).run()?)?;
    let mut document: Json = serde_json::from_slice(&shown.stdout).context("the engine's plan is not JSON")?;
    drop(shown);
    let probes = read_probes(&document["output_changes"]);
    mark_outputs(&mut document, before, &probes.outputs);
    drop_narrowed_marks(&mut document);
    Ok(StackPlan { plan: without_own(document)?, probes, warnings })
}

/// A plan without Y-IaC's own outputs and variables, whose values would all be taken for secrets.
pub fn without_own(mut document: Json) -> Result<RawPlan> {
    let places = [
        "/output_changes",
        "/variables",
        "/planned_values/outputs",
        "/prior_state/values/outputs",
        "/configuration/root_module/outputs",
    ];
    for place in places {
        if let Some(Json::Object(named)) = document.pointer_mut(place) {
            named.retain(|name, _| !name.starts_with(OWN_PREFIX));
        }
    }
    RawPlan::parse(serde_json::to_vec(&document)?).context("cannot read the engine's plan")
}

fn read_probes(changes: &Json) -> Probes {
    let mut probes = Probes::default();
    for (name, delta) in changes.as_object().into_iter().flatten() {
        if name.starts_with(EXPORTS_OUTPUT) && delta["actions"] != json!(["no-op"]) {
            probes.exports.insert(name.clone(), delta["after"].as_str().map(str::to_owned));
        } else if !name.starts_with(OWN_PREFIX) && delta["actions"] != json!(["delete"]) {
            let facts = &changes[OUTPUT_FACTS]["after"][name];
            let output = OutputValue {
                value: delta["after"].clone(),
                unknown: delta["after_unknown"].clone(),
                sensitive: facts["sensitive"].as_bool().or(facts["marked"].as_bool()).unwrap_or(true),
                kind: facts["kind"].as_str().unwrap_or_default().to_owned(),
            };
            probes.outputs.insert(name.clone(), output);
        }
    }
    let settings = changes[PROVIDER_SETTINGS]["after_unknown"].as_object().into_iter().flatten();
    probes.unknown_providers =
        settings.filter(|(_, unknown)| any_marked(unknown)).map(|(name, _)| name.clone()).collect();
    probes
}

fn mark_outputs(document: &mut Json, before: &Outputs, after: &Outputs) {
    let names: BTreeSet<_> = before.keys().chain(after.keys()).collect();
    for name in names {
        let (was, is) =
            (before.get(name).map(|output| output.sensitive), after.get(name).map(|output| output.sensitive));
        let (was, is) = (was.or(is).unwrap_or(true), is.or(was).unwrap_or(true));
        let marks = [
            ("/output_changes", "before_sensitive", was),
            ("/output_changes", "after_sensitive", is),
            ("/prior_state/values/outputs", "sensitive", was),
            ("/planned_values/outputs", "sensitive", is),
            ("/configuration/root_module/outputs", "sensitive", is),
        ];
        for (place, field, sensitive) in marks {
            if let Some(Json::Object(output)) = document.pointer_mut(place).and_then(|named| named.get_mut(name)) {
                output.insert(field.to_owned(), sensitive.into());
            }
        }
    }
}

/// A collection that holds a secret reaches another unit marked as a whole, and is stored so. The flat
/// root marks only the secret, and would plan that difference as an update for ever.
fn drop_narrowed_marks(document: &mut Json) {
    let changes = document.get_mut("resource_changes").and_then(Json::as_array_mut).into_iter().flatten();
    for delta in changes.filter_map(|change| change.get_mut("change")) {
        let same = delta["actions"] == json!(["update"]) && delta["before"] == delta["after"];
        if same
            && !any_marked(&delta["after_unknown"])
            && narrowed(&delta["before_sensitive"], &delta["after_sensitive"]) == Some(true)
        {
            delta["actions"] = json!(["no-op"]);
        }
    }
}

/// Whether a mark has moved inwards. `None` when one has come or gone.
fn narrowed(before: &Json, after: &Json) -> Option<bool> {
    let all = |pairs: Vec<(&Json, &Json)>| {
        pairs.into_iter().try_fold(false, |found, (before, after)| Some(narrowed(before, after)? || found))
    };
    match (before, after) {
        (Json::Bool(true), _) => any_marked(after).then(|| *after != true),
        (Json::Object(old), Json::Object(new)) => {
            all(old.keys().chain(new.keys()).map(|key| (&before[key], &after[key])).collect())
        }
        (Json::Array(old), Json::Array(new)) if old.len() == new.len() => all(old.iter().zip(new).collect()),
        _ => (!any_marked(before) && !any_marked(after)).then_some(false),
    }
}

/// Marks a unit plan's outputs as the stack plan did.
pub fn unit_plan(json: &[u8], before: &Outputs, after: &Outputs) -> Result<RawPlan> {
    let mut document: Json = serde_json::from_slice(json).context("the engine's plan is not JSON")?;
    mark_outputs(&mut document, before, after);
    without_own(document)
}
