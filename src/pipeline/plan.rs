//! Planning one stack: its driver makes the plan, which is then redacted, described and gated.

mod causes;
mod many;

use std::collections::{BTreeMap, BTreeSet};
use std::time::Instant;

use anyhow::Result;

pub use self::many::{Member, all, stacks};
use super::gates::{Gates, approval};
use super::{Options, Pipeline, promotion};
use crate::driver::{Plan, PlanRequest, Planned, Purpose};
use crate::engine::redact;
use crate::model::focus::Focus;
use crate::model::words::{count, some_of, word};
use crate::model::{Action, Change, Outputs, Stack, StackResult, States, Status};
use crate::schedule::because;
use crate::state::layout::Move;

/// Plans a stack and runs its gates. `upstream` holds the outputs that stacks planned earlier in this run will have.
pub fn gated(
    pipeline: &Pipeline,
    stack: Stack,
    options: &Options,
    upstream: &BTreeMap<String, Outputs>,
    result: &mut StackResult,
) -> Result<Box<dyn Planned>> {
    let (started, gates) = (Instant::now(), Gates::new(pipeline, options));
    let pins = options.pins.get(&stack.name);
    let request =
        PlanRequest { pins, upstream, on_hcl: &|stack, hcl| gates.start(stack, hcl), ..request(options, &stack) };
    let planned = run(pipeline, stack, options, &request, result)?;
    let Plan { stack, raw, focus, .. } = planned.plan();
    focus.check(raw)?;
    if pipeline.log.evidence().wanted || stack.settings.audit.url.is_some() {
        let redacted = serde_json::to_vec(&redact::plan_json(raw, stack.settings.addresses_only)?)?;
        pipeline.log.evidence().plans.insert(stack.name.clone(), redacted);
    }
    promotion::sign(&*planned, result);
    gates.judge(&*planned, result);
    if let Some(approvals) = &options.approvals {
        approval::judge(pipeline, approvals, approvals.binding || options.purpose != Purpose::Plan, &*planned, result);
    }
    result.plan_seconds = Some(started.elapsed().as_millis() as f64 / 1000.0);
    Ok(planned)
}

/// Plans a stack that is already loaded, and perhaps altered, without the gates.
pub fn ungated(
    pipeline: &Pipeline,
    stack: Stack,
    options: &Options,
    result: &mut StackResult,
) -> Result<Box<dyn Planned>> {
    let request = PlanRequest { pins: options.pins.get(&stack.name), ..request(options, &stack) };
    run(pipeline, stack, options, &request, result)
}

/// Plans a stack once more, from `states` or else from those that are stored now, and writes nothing.
pub fn again(pipeline: &Pipeline, earlier: &Plan, options: &Options, states: Option<&States>) -> Result<StackResult> {
    let (pins, installed) = (Some(&earlier.tools), earlier.installed.as_ref());
    let focus = Focus { targets: earlier.focus.targets.clone(), ..Focus::default() };
    let request = PlanRequest { applying: false, pins, installed, focus, states, ..request(options, &earlier.stack) };
    let mut result = StackResult::default();
    run(pipeline, earlier.stack.clone(), options, &request, &mut result).map(|_| result)
}

pub fn request(options: &Options, stack: &Stack) -> PlanRequest<'static> {
    static NO_OUTPUTS: BTreeMap<String, Outputs> = BTreeMap::new();
    PlanRequest {
        applying: options.purpose != Purpose::Plan,
        focus: options.focus.get(&stack.name).cloned().unwrap_or_default(),
        parallelism: options.limit(),
        auto_release_lock: options.auto_release_lock,
        pins: None,
        upstream: &NO_OUTPUTS,
        installed: None,
        states: None,
        on_hcl: &|_, _| {},
    }
}

fn run(
    pipeline: &Pipeline,
    mut stack: Stack,
    options: &Options,
    request: &PlanRequest,
    result: &mut StackResult,
) -> Result<Box<dyn Planned>> {
    let (started, _span) = (Instant::now(), tracing::debug_span!("plan", stack = %stack.name).entered());
    stack.destroy |= options.purpose == Purpose::Destroy;
    result.environment.clone_from(&stack.settings.environment);
    result.owner.clone_from(&stack.settings.owner);
    let planned = pipeline.drivers.of(&stack.name).plan(stack, request, result)?;
    redact::learn_plan(&planned.plan().raw);
    describe(&*planned, result);
    tracing::debug!("the status is {}, with {}", word(result.status), count(result.changes.len(), "change"));
    result.plan_seconds = Some(started.elapsed().as_millis() as f64 / 1000.0);
    Ok(planned)
}

fn describe(planned: &dyn Planned, result: &mut StackResult) {
    let plan = planned.plan();
    result.changes = redact::changes(&plan.raw, plan.stack.settings.addresses_only);
    let mut moved: BTreeMap<_, _> = plan.moves.iter().map(|one| (one.address.as_str(), one)).collect();
    let note = |change: &mut Change, one: &Move| match &one.foreign {
        Some(address) => change.previous_address = Some(address.clone()),
        None => change.previous_unit = Some(one.from.clone()),
    };
    for change in &mut result.changes {
        moved.remove(change.address.as_str()).into_iter().for_each(|one| note(change, one));
    }
    for one in moved.into_values() {
        let mut change = Change::new(&one.to, &one.address, Action::Move);
        note(&mut change, one);
        result.changes.push(change);
    }
    result.focus.clone_from(&plan.focus);
    if !plan.focus.targets.is_empty() {
        let targets = some_of(&Vec::from_iter(plan.focus.targets.iter().cloned()));
        result.notes.push(format!("Only {targets} and what that needs were planned. The rest may have changes too."));
    }
    for change in &mut result.changes {
        change.unit = planned.unit_of(&change.address).unwrap_or(&change.unit).to_owned();
        plan.locate(change);
    }
    because::trace(&plan.raw, &mut result.changes);
    let changing: BTreeSet<_> =
        result.changes.iter().flat_map(|it| it.previous_unit.iter().chain([&it.unit])).collect();
    result.wiring = plan.outdated.iter().filter(|unit| !changing.contains(unit)).cloned().collect();
    result.tools.clone_from(&plan.tools);
    result.status = if result.changes.is_empty() && result.wiring.is_empty() { Status::Clean } else { Status::Changes };
}
