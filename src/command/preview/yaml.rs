//! The stack plan of a stack of YAML.

use std::collections::BTreeMap;
use std::time::Instant;

use anyhow::Result;

use super::{Context, Preview, stored, unknown};
use crate::command::generate::write;
use crate::command::{gates, preflight, unsaved};
use crate::engine::events::{self, Event};
use crate::engine::providers::Installed;
use crate::engine::stack_plan::{self, Probes, StackPlan};
use crate::engine::store::Store;
use crate::generate::{self, Units};
use crate::host::console::Activity;
use crate::host::disk;
use crate::model::diagnostic::{Problem, Severity};
use crate::model::failure::{Category, Failure, Owner};
use crate::model::record::StackResult;
use crate::model::stack::{REPOSITORY_LINK, Stack};
use crate::model::state::States;
use crate::model::wiring::{self, READS_VARIABLE};
use crate::model::words::count;
use crate::schedule::{Schedule, Situation};

/// What the apply of a stack of YAML needs from its plan.
pub struct Flat {
    pub states: States,
    pub store: Store,
    pub providers: Installed,
    pub probes: Probes,
    pub schedule: Schedule,
}

pub fn plan(
    context: Context,
    preview: &mut Preview,
    scan: &mut Option<gates::Started>,
    result: &mut StackResult,
) -> Result<()> {
    let activity = Activity::start(&preview.stack.name);
    let store = preview.access.store()?;
    preview.backend = store.backend.identity();
    unsaved::require_none(context.session, &store, &preview.stack.name)?;
    let deadline = Instant::now() + preview.stack.settings.lock_timeout;
    pin(context, preview);

    let mut states = stored::unlocked(context, preview, &store, deadline, &activity, result)?;
    let (providers, planned) = loop {
        let planned = plan_once(context, preview, &states, scan, &activity);
        // The states were read without a lock, so an apply may have run meanwhile.
        let before = std::mem::take(&mut states);
        states = match stored::unlocked(context, preview, &store, deadline, &activity, result) {
            Err(_) if planned.is_err() => break planned?,
            now => now?,
        };
        if states == before {
            break planned?;
        } else if Instant::now() > deadline {
            let message =
                format!("the state of {} changed while it was planned, so an apply is under way", preview.stack.name);
            return Err(Failure::new(Category::Lock, Owner::Cloud, message)
                .fix("Run again when that apply has ended.")
                .into());
        }
    };

    let StackPlan { plan, probes, warnings } = planned;
    let stack = &preview.stack;
    result.problems.extend(warnings.into_iter().filter(|(_, location)| location.is_some()).map(|(text, location)| {
        Problem {
            severity: Severity::Warning,
            summary: text.lines().next().unwrap_or_default().to_owned(),
            location,
            text: format!("warning: {text}"),
        }
    }));
    preview.tools = providers.versions.clone();
    preview.tools.insert(preview.access.engine.name.program().to_owned(), preview.access.engine.tool.version.clone());
    preview.locations = locations(stack);
    let units = stack.units().into_iter().chain(states.keys().map(String::as_str));
    let new_exports =
        units.filter(|unit| probes.exports.contains_key(&wiring::mirror(unit))).map(str::to_owned).collect();
    let schedule = Situation { stack, states: &states, plan: &plan, new_exports: &new_exports }.schedule();
    preview.plan = plan;
    let flat = preview.flat.insert(Flat { states, store, providers, probes, schedule: Schedule::default() });
    flat.schedule = schedule?;
    Ok(())
}

fn plan_once(
    context: Context,
    preview: &mut Preview,
    states: &States,
    scan: &mut Option<gates::Started>,
    activity: &Activity,
) -> Result<(Installed, StackPlan)> {
    let Context { session, options, .. } = context;
    let sources = stored::keep_providers(session, &mut preview.stack, states)?;
    let sources: Vec<_> = sources.iter().map(String::as_str).collect();
    preflight::admit(session, &preview.stack, &mut preview.access, &sources)?;
    let (stack, root) = (&preview.stack, &preview.scan_dir);
    // The joined state is plain, even where the units' are encrypted.
    let mut engine = preview.access.engine.clone();
    engine.vars.insert("TF_ENCRYPTION".to_owned(), String::new());
    let engine = &engine;
    let held = states.values().flat_map(|state| stored::providers_held(stack, state)).collect();
    let reads = stored::reads(context, stack, &held)?;
    unknown::refuse_reads(stack, &reads)?;
    let files = generate::flat_root(&Units::of(stack, engine.name), &held, &reads);

    drop(scan.take());
    disk::remove(root)?;
    write(root, &files)?;
    std::os::unix::fs::symlink(&session.root, root.join(REPOSITORY_LINK))?;
    *scan = context.gated.then(|| gates::start(session, options, stack, root));
    stack_plan::place_state(root, &stack_plan::join(&stack.name, states)?)?;
    if !reads.is_empty() {
        let variables = serde_json::json!({ READS_VARIABLE: generate::reads_variable(&reads) });
        disk::write(&root.join("reads.auto.tfvars.json"), variables.to_string())?;
    }

    activity.phase(&format!("planning {}", count(stack.units().len(), "unit")));
    let mut providers = Installed::into_root(engine, root).map_err(|error| events::relocate(error, &files.map))?;
    providers.relay_large(root, states)?;
    let engine = &providers.engine(engine);
    let mut refreshed = 0;
    let progress = |event: &Event| {
        if event.kind == "refresh_complete" {
            refreshed += 1;
            activity.tick(&format!("{refreshed} refreshed, last {}", event.address().unwrap_or_default()));
        }
    };
    let before = stack_plan::stored_outputs(states);
    let flags = Vec::from_iter(stack.destroy.then(|| "-destroy".to_owned()));
    let planned = stack_plan::run(engine, root, &files.map, &flags, &before, progress);
    unknown::refuse_planned(stack, &held, &planned, |targets| {
        stack_plan::run(engine, root, &files.map, targets, &before, |_| {})
    })?;
    let planned = planned?;
    preview.source_map = files.map;
    Ok((providers, planned))
}

/// A range of versions must resolve as it did in the review.
fn pin(context: Context, preview: &mut Preview) {
    let pins = context.options.pins.get(&preview.stack.name).filter(|_| preview.stack.lock_file.is_none());
    for provider in preview.stack.providers.values_mut() {
        let exact = provider.exact_version().is_some();
        let reviewed = pins.and_then(|pins| pins.get(&preview.access.engine.name.full_source(&provider.source)));
        if let Some(reviewed) = reviewed.filter(|_| !exact) {
            provider.version = Some(provider.version.iter().chain([reviewed]).cloned().collect::<Vec<_>>().join(", "));
        }
    }
}

fn locations(stack: &Stack) -> BTreeMap<String, crate::model::source::Location> {
    let entries = stack.entries.iter().map(|entry| (entry.address(), &entry.span));
    let outputs = stack.outputs.iter().map(|output| (format!("output.{}", output.name), &output.span));
    let forgotten = stack.forget.iter().map(|(address, span)| (address.clone(), span));
    entries.chain(outputs).chain(forgotten).map(|(address, span)| (address, span.location())).collect()
}
