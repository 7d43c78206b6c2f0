//! Carrying out a schedule through Terragrunt. Each unit's plan must fit the stack plan.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Mutex;
use std::time::Duration;

use anyhow::Result;

use super::aftermath::{Aftermath, Trace};
use super::log::Log;
use crate::command::failure::describe;
use crate::command::generate::write;
use crate::command::preview::{Flat, Preview, providers_held, stored_exports};
use crate::command::session::Session;
use crate::engine::terragrunt::Unit;
use crate::engine::tools::Tool;
use crate::engine::{redact, stack_plan};
use crate::generate::{self, Module, Runner, Units};
use crate::host::threads::{self, lock};
use crate::host::{console, disk, process};
use crate::model::address::entry_address;
use crate::model::failure::{Category, Failure, Owner};
use crate::model::plan::RawPlan;
use crate::model::record::StackResult;
use crate::model::review::Intent;
use crate::model::stack::LOCK_FILE;
use crate::model::state::{State, States};
use crate::model::wiring::{self, Outputs, Source};
use crate::model::words::count;
use crate::schedule::fit::{self, Shown};
use crate::schedule::{Step, Work, labels};

/// The waits before a step that failed for a passing reason is planned, checked and applied again.
const RETRIES: [Duration; 2] = [Duration::from_secs(5), Duration::from_secs(20)];

struct Steps<'a> {
    session: &'a Session,
    preview: &'a Preview,
    flat: &'a Flat,
    terragrunt: &'a Tool,
    units: Units<'a>,
    shown: Shown<'a>,
    dir: PathBuf,
    /// Each unit's state as the stack plan read it, or as this run has since left it.
    states: Mutex<States>,
    stored_outputs: Outputs,
    /// The exports of the other stacks that units read, by stack.
    reads: Mutex<BTreeMap<String, Option<String>>>,
}

pub fn run(
    session: &Session,
    preview: &Preview,
    flat: &Flat,
    terragrunt: &Tool,
    limit: usize,
    result: &mut StackResult,
) -> Result<()> {
    let intents: Vec<_> = fit::intents(&preview.plan).into_iter().map(|(intent, _)| intent).collect();
    let steps = Steps {
        session,
        preview,
        flat,
        terragrunt,
        units: Units::of(&preview.stack, preview.access.engine.name),
        shown: Shown::new(&intents),
        dir: preview.dir.path().join("steps"),
        states: Mutex::new(flat.states.clone()),
        stored_outputs: stack_plan::stored_outputs(&flat.states),
        reads: Mutex::default(),
    };
    steps.write_root()?;

    let all = &flat.schedule.steps;
    let labels = labels::short_names(&all.iter().map(|step| step.unit.as_str()).collect());
    console::line(&preview.stack.name, &format!("applying {}", count(labels.len(), "unit")));
    let succeeded = Mutex::new(BTreeSet::new());
    let after: Vec<_> = all.iter().map(|step| step.after.clone()).collect();
    let outcomes = threads::in_order(&after, limit, |at| {
        let step = &all[at];
        let ready = step.after.iter().all(|first| lock(&succeeded).contains(first));
        let log = Log { session, stack: &preview.stack.name, unit: &step.unit, label: &labels[step.unit.as_str()] };
        ready.then(|| {
            steps
                .with_retries(at, step, &log)
                .map(|()| lock(&succeeded).insert(at))
                .inspect_err(|error| log.line(&error.to_string()))
        })
    });

    let unfinished: BTreeSet<_> = all
        .iter()
        .zip(&outcomes)
        .filter(|(_, outcome)| !matches!(outcome, Some(Ok(_))))
        .map(|(step, _)| step.unit.as_str())
        .collect();
    let mut errors: Vec<_> = outcomes.into_iter().flatten().filter_map(Result::err).collect();
    // What must be done about a state comes before any other fix.
    errors.sort_by_cached_key(|error| {
        !describe(&session.catalog, error).0.runbook.is_some_and(|page| page.ends_with("state-restore.md"))
    });
    let mut errors = errors.into_iter();
    let Some(first) = errors.next() else { return Ok(()) };
    result.notes.extend(errors.map(|error| format!("Also: {}", describe(&session.catalog, &error).0.message)));
    result.notes.push(format!("Not finished: {}.", Vec::from_iter(unfinished).join(", ")));
    Err(first)
}

impl Steps<'_> {
    fn write_root(&self) -> Result<()> {
        let backend = &self.flat.store.backend;
        let sources: Vec<_> = self.flat.providers.versions.keys().cloned().collect();
        let (repository, providers) = (self.session.root.to_string_lossy(), self.flat.providers.dir.to_string_lossy());
        let runner = Runner::YIac { repository: &repository, providers: &providers, sources: &sources };
        disk::write(&self.dir.join("root.hcl"), generate::root_file(&self.units, backend, &runner))
    }

    fn with_retries(&self, at: usize, step: &Step, log: &Log) -> Result<()> {
        let dir = self.dir.join(at.to_string()).join(&step.unit);
        let module = self.write_unit(step, &dir)?;
        let settings = &self.preview.stack.settings;
        let (engine, terragrunt) = (&self.flat.providers.engine(&self.preview.access.engine), self.terragrunt);
        let unit = Unit {
            engine,
            terragrunt,
            name: &step.unit,
            dir: &dir,
            map: &module.files.map,
            lock_timeout: settings.lock_timeout,
        };
        let mut outcome = self.attempt(&unit, step, log);
        for wait in RETRIES {
            let Err(error) = &outcome else { break };
            let (failure, _) = describe(&self.session.catalog, error);
            // The engine has already waited for the lock.
            if !failure.transient || failure.category == Category::Lock {
                break;
            }
            log.line(&format!("{}; trying again in {} s", failure.message, wait.as_secs()));
            match process::pause(wait).and_then(|()| self.attempt(&unit, step, log)) {
                // What the failure left behind no longer fits, and the failure is what matters.
                Err(again) if again.downcast_ref::<Failure>().is_some_and(|failure| failure.refused) => break,
                again => outcome = again,
            }
        }
        outcome
    }

    fn write_unit(&self, step: &Step, dir: &std::path::Path) -> Result<Module> {
        let held = self
            .flat
            .states
            .get(&step.unit)
            .map(|state| providers_held(&self.preview.stack, state))
            .unwrap_or_default();
        let bare = matches!(step.work, Work::Bare { .. });
        let mut module = if bare { self.units.bare_module(&held) } else { self.units.module(&step.unit, &held) };
        module.include_root();
        let mut inputs = BTreeMap::new();
        for (variable, source) in &module.inputs {
            let value = match source {
                Source::Stack(stack) => match lock(&self.reads).entry(stack.clone()) {
                    Entry::Occupied(known) => known.get().clone(),
                    Entry::Vacant(place) => place.insert(stored_exports(self.session, stack)?).clone(),
                },
                Source::Unit(unit) => {
                    // Early deletes run before any new export is stored.
                    let planned = self.flat.probes.exports.get(&wiring::mirror(unit)).filter(|_| bare);
                    planned
                        .cloned()
                        .flatten()
                        .or_else(|| wiring::exports(lock(&self.states).get(unit)?).map(str::to_owned))
                }
            };
            inputs.insert(variable, value.unwrap_or_else(|| "{}".to_owned()));
        }
        module.files.contents.insert("inputs.auto.tfvars.json".to_owned(), serde_json::to_vec(&inputs)?);
        module.files.contents.insert(LOCK_FILE.to_owned(), self.flat.providers.lock_file().into_bytes());
        write(dir, &module.files)?;
        Ok(module)
    }

    fn attempt(&self, unit: &Unit, step: &Step, log: &Log) -> Result<()> {
        let flagged = |flag: &str, addresses: &[String]| {
            addresses.iter().map(|address| format!("-{flag}={address}")).collect::<Vec<_>>()
        };
        let (doing, flags) = match &step.work {
            Work::Declared { targets, replace } => {
                ("planning", [flagged("target", targets), flagged("replace", replace)].concat())
            }
            Work::Destroy => ("planning deletes in", vec!["-destroy".to_owned()]),
            Work::Bare { whole: true, .. } => ("planning deletes in", Vec::new()),
            Work::Bare { deletes, .. } => ("planning deletes in", flagged("target", deletes)),
        };
        log.line(&format!("{doing} {}", step.unit));
        let before = lock(&self.states).get(&step.unit).cloned().unwrap_or_default();
        let aftermath = Aftermath { log, store: &self.flat.store, before: &before };
        // A plan without changes is applied too: that drops what has vanished from the cloud.
        let has_changes = match unit.plan(&flags) {
            Ok(has_changes) => has_changes,
            // It failed only to unlock, so its plan is saved.
            Err(error) => aftermath.settle(Err(error), &Trace::default())?.1.map(|()| true)?,
        };
        self.require_untouched(&step.unit, &before)?;
        if has_changes {
            let plan = stack_plan::unit_plan(&unit.show()?, &self.stored_outputs, &self.flat.probes.outputs)?;
            redact::learn_plan(&plan);
            self.check(step, &plan)?;
        }
        let mut trace = Trace::default();
        let applied = unit.apply(|event| {
            trace.note(event);
            log.event(event);
        });
        trace.unsaved = trace.unsaved.or_else(|| unit.unsaved_state().filter(|_| applied.is_err()));
        let (state, left) = aftermath.settle(applied, &trace)?;
        lock(&self.states).insert(step.unit.clone(), state);
        left?;
        log.line("done");
        Ok(())
    }

    /// Otherwise a delete could take the object that another apply has just made under the same address.
    /// From here on the engine itself refuses a plan that has gone stale.
    fn require_untouched(&self, unit: &str, known: &State) -> Result<()> {
        let now =
            self.flat.store.stored(&self.preview.stack.name, unit)?.map(|stored| stored.state).unwrap_or_default();
        if now.resources == known.resources && now.outputs == known.outputs {
            return Ok(());
        }
        let message = format!("another run has changed the state of unit {unit} since the stack was planned");
        Err(Failure::new(Category::Lock, Owner::Cloud, message).fix("Apply again when that run has ended.").into())
    }

    fn check(&self, step: &Step, plan: &RawPlan) -> Result<(), Failure> {
        let misfit = |intent: &Intent| match &step.work {
            // Outputs are not objects, and one that leaves this unit may live on in another.
            _ if intent.address.starts_with("output.") && (intent.action == "delete" || intent.action == "create") => {
                None
            }
            Work::Bare { deletes, .. } if intent.action == "delete" => {
                (!deletes.contains(&intent.address)).then(|| format!("{} would be deleted out of turn", intent.address))
            }
            _ => self.shown.misfit(intent),
        };
        let Some((intent, reason)) =
            fit::intents(plan).into_iter().find_map(|(intent, _)| misfit(&intent).map(|reason| (intent, reason)))
        else {
            return Ok(());
        };
        let message = format!("the plan of unit {} does not fit the stack plan: {reason}", step.unit);
        let way_on = "Something changed after the stack was planned. Plan again, and apply that plan.";
        let location = self.preview.locations.get(entry_address(&intent.address)).cloned();
        Err(Failure { owner: Owner::Cloud, ..Failure::refusal(message, way_on).at(location) })
    }
}
