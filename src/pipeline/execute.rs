//! Applying one stack's saved plan.

mod closing;
mod events;

use std::sync::OnceLock;
use std::time::Duration;

use anyhow::Result;

use self::closing::Early;
use self::events::Reporter;
use crate::diagnose;
use crate::driver::{Applied, Meanwhile, Plan, Planned, Progress};
use crate::host::{cancel, console};
use crate::model::plan::Step;
use crate::model::{Category, StackResult, Status};
use crate::pipeline::{Options, Pipeline, plan, review};

/// The waits before an apply that failed for a transient reason is planned, checked and applied again.
const RETRIES: [Duration; 2] = [Duration::from_secs(5), Duration::from_secs(20)];

/// Applies the plan, then plans the stack again to prove it clean.
pub fn run(pipeline: &Pipeline, planned: &dyn Planned, options: &Options, result: &mut StackResult) -> Result<()> {
    let span = tracing::debug_span!("apply", stack = %result.name);
    let (_entered, early) = (span.enter(), OnceLock::new());
    let plan_early = || {
        if options.limit() > 1 {
            early.get_or_init(|| span.in_scope(|| Early::plan(pipeline, planned, options)));
        }
    };
    let progress = with_retries(pipeline, planned, options, result, &plan_early)?;
    result.status = Status::Applied;
    let closing_plan = || plan::again(pipeline, planned.plan(), options, None);
    let mut proof = early.into_inner().flatten().and_then(|early| early.confirm(planned)).map_or_else(closing_plan, Ok);
    // A refresh may spell a new object's values otherwise than its creation did. The exports follow that once.
    if proof.as_ref().is_ok_and(|proof| proof.changes.is_empty() && !proof.wiring.is_empty()) {
        proof = store_exports(pipeline, planned.plan(), options, &progress).and_then(|()| closing_plan());
    }
    closing::judge(proof.map_err(|error| diagnose::failure(&pipeline.workspace.catalog, &error)), &progress, result)
}

/// Applies the plan, and marks in `result` which of its changes happened.
pub fn with_retries(
    pipeline: &Pipeline,
    planned: &dyn Planned,
    options: &Options,
    result: &mut StackResult,
    meanwhile: Meanwhile,
) -> Result<Progress> {
    let (mut progress, catalog) = (Progress::default(), &pipeline.workspace.catalog);
    let apply = |planned: &dyn Planned, progress: &mut Progress| {
        let reporter = Reporter::new(&pipeline.log, planned);
        let applied = planned.apply(progress, &|event| reporter.report(event), meanwhile);
        applied.inspect(|applied| reporter.finish(applied.engine.is_err()))
    };
    let mut applied = apply(planned, &mut progress)?;
    for wait in RETRIES {
        let Applied { engine: Err(error), stored: Ok(()), repeatable: true, .. } = &applied else { break };
        let failure = diagnose::failure(catalog, error);
        // The engine has already waited for the lock.
        if !failure.transient || failure.category == Category::Lock {
            break;
        }
        console::line(&result.name, &format!("{}; trying again in {} s", failure.message, wait.as_secs()));
        let again = cancel::pause(wait).and_then(|()| {
            let fresh = plan_like(pipeline, planned.plan(), options, &progress, &mut StackResult::default())?;
            review::check(&*fresh, &[&review::exact(planned)?])?;
            apply(&*fresh, &mut progress)
        });
        // If what the failure left behind cannot be applied, the failure is still what matters.
        let Ok(again) = again else { break };
        applied = again;
    }
    let Applied { engine, stored, notes, .. } = applied;
    let before = planned.states_before().filter(|_| engine.is_err());
    progress.mark(result, engine.is_ok(), before.and_then(|before| Some((before, planned.states_now()?))));
    result.notes.extend(notes);
    // What must be done about a state comes before any other fix.
    if let (Err(_), Err(error)) = (&stored, &engine) {
        result.notes.push(format!("Also: {}", diagnose::failure(catalog, error).message));
    }
    stored.and(engine).map(|()| progress)
}

/// Makes a new plan to apply, with the provider versions of an earlier one.
fn plan_like(
    pipeline: &Pipeline,
    earlier: &Plan,
    options: &Options,
    progress: &Progress,
    result: &mut StackResult,
) -> Result<Box<dyn Planned>> {
    let mut focus = earlier.focus.clone();
    focus.replace.retain(|address| !progress.has(&Step::Create, &address.into()));
    let focus = [(earlier.stack.name.clone(), focus)].into();
    let pins = [(earlier.stack.name.clone(), earlier.tools.clone())].into();
    plan::ungated(pipeline, earlier.stack.clone(), &Options { pins, focus, ..options.clone() }, result)
}

fn store_exports(pipeline: &Pipeline, applied: &Plan, options: &Options, progress: &Progress) -> Result<()> {
    let mut result = StackResult::new(&applied.stack.name, Status::Skipped);
    let planned = plan_like(pipeline, applied, options, progress, &mut result)?;
    // A change that nobody has seen is never applied.
    if result.changes.is_empty() {
        with_retries(pipeline, &*planned, options, &mut result, &|| {}).map(drop)
    } else {
        Ok(())
    }
}
