//! Planning and applying existing code as it is.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result};
use serde_json::Value as Json;
use sha2::{Digest, Sha256};

use super::open::Opened;
use super::{Existing, Runner, open, outputs, unlocked};
use crate::driver::{Applied, Hcl, Meanwhile, Plan, PlanRequest, Planned, Progress};
use crate::engine::events::Event;
use crate::engine::program::INSTALLING;
use crate::engine::root::{Ending, Root};
use crate::engine::{events, redact, warnings};
use crate::gate::scanner;
use crate::host::console::Activity;
use crate::host::scratch::Scratch;
use crate::host::{console, disk, env};
use crate::model::address::without_keys;
use crate::model::stack::{LOCK_FILE, SINGLE_UNIT};
use crate::model::{Address, Location, SourceMap, Stack, StackResult, States, tree};
use crate::state::unsaved;

/// What planning has left in the user's folders is removed when this is dropped.
pub struct RootPlan {
    plan: Plan,
    root: Root,
    existing: Existing,
    source_map: SourceMap,
    _work: Scratch,
}

pub fn run(runner: &impl Runner, stack: Stack, request: &PlanRequest, result: &mut StackResult) -> Result<RootPlan> {
    let existing = runner.existing();
    let (checkout, activity) = (existing.workspace.checkout()?, Activity::start(&stack.name));
    activity.phase(INSTALLING);
    let Opened { mut root, footprint, source_map, notes, work } =
        open::in_place(runner, &stack, existing.auth.role(), true)?;
    result.notes.extend(notes);
    let located = |error| events::relocate(error, &source_map);
    // A range of versions must resolve as it did in the review, unless a committed lock file has settled it.
    let mut pins = request.pins.cloned().unwrap_or_default();
    let committed = checkout.locked_sources(&footprint);
    pins.retain(|source, _| !committed.contains(source));
    root.pin(pins)?;
    let hcl = |root: &Root| Hcl {
        given_variables: root.variable_files(),
        ..Hcl::installed(root.work.clone(), work.path(), true)
    };
    // A wrapper may still write code, and names its variable files only as it plans.
    if runner.wrapper().is_none() {
        (request.on_hcl)(&stack, &hcl(&root));
    }
    if runner.keeps_its_types(&footprint) && root.has_large_provider() {
        root.relay_large().map_err(located)?;
    }

    let flags = Vec::from_iter(stack.destroy.then(|| "-destroy".to_owned()).into_iter().chain(request.focus.flags()));
    let printed = RefCell::new(warnings::Printed::default());
    let plan = |lock_timeout| {
        activity.phase("planning");
        printed.take();
        // The engine's own lines may hold secrets that the masker has not learnt yet.
        let mut refreshed = 0;
        root.plan(lock_timeout, &flags, |line: &str| {
            printed.borrow_mut().add(line);
            if line.contains(": Refreshing state...") {
                refreshed += 1;
                activity.tick(&format!("{refreshed} objects read"));
            }
        })
    };
    let locks = unlocked::Locks { existing, root: &root, stack: &stack, activity: &activity, request };
    let raw = locks.plan(result, &plan).map_err(located)?;

    // The engine's lines may quote a secret that only the plan makes known.
    redact::learn_plan(&raw);
    result.warnings = printed.take().warnings(&source_map);

    let backend = existing.place_name(&root)?;
    if root.keeps_state_below(&checkout.top) && env::get("GITHUB_ACTIONS").is_some() {
        console::warn(&format!("{} keeps its state in the workspace, which a runner does not keep", stack.name));
    }
    let (engine, mut tools) = (root.engine.clone(), root.versions()?);
    tools.insert(engine.name.program().to_owned(), engine.tool.version.clone());
    tools.extend(runner.wrapper().transpose()?.map(|(name, tool)| (name.to_owned(), tool.version)));
    let declared = footprint.main.iter().flat_map(|main| checkout.code.declarations(main));
    let locate = |location: Location| Location { file: checkout.written_as(&location.file), ..location };
    let plan = Plan {
        hcl: hcl(&root),
        locations: declared.map(|(address, span)| (address, locate(span.location()))).collect(),
        outputs: outputs::planned(&raw),
        focus: request.focus.clone(),
        installed: None,
        saw_upstream: false,
        units: BTreeSet::new(),
        moves: Vec::new(),
        outdated: BTreeSet::new(),
        has_new_order: false,
        stack,
        engine,
        raw,
        tools,
        backend,
    };
    Ok(RootPlan { plan, root, existing: existing.clone(), source_map, _work: work })
}

impl Planned for RootPlan {
    fn plan(&self) -> &Plan {
        &self.plan
    }

    /// All entries share one hash, of the root's files, its local modules and its includes. Where the code cannot
    /// be followed, the hash covers all that it may use, and the modules that the engine has found.
    fn declarations(&self, entries: &BTreeSet<&str>) -> Result<BTreeMap<String, String>> {
        let checkout = self.existing.workspace.checkout()?;
        let (footprint, tracked) = (checkout.footprint(&self.plan.stack.name), checkout.tracked()?);
        let mut hash = Sha256::new();
        let mut add = |name: &str, contents: &[u8]| {
            hash.update(Sha256::digest(name));
            hash.update(Sha256::digest(contents));
        };
        let mut paths = checkout.files(&checkout.code, &footprint);
        if !footprint.gaps.is_empty() {
            let is_stack = |folder: &str| checkout.is_stack(folder);
            paths.extend(checkout.code.tree.paths().iter().filter(|path| footprint.may_use(path, &is_stack)));
        }
        for path in paths {
            // A file that git does not hold may be one that a run wrote. `init` edits the lock file.
            let counts = footprint.declares(path) || tracked.contains(path);
            if counts && !path.ends_with(LOCK_FILE) {
                let contents = checkout.code.tree.read(path).with_context(|| format!("cannot read {path}"))?;
                add(&checkout.seen_from_root(path), &contents.unwrap_or_default());
            }
        }
        for (name, value) in &self.plan.stack.settings.root.vars {
            add(&format!("var.{}", name.text), value.to_string().as_bytes());
        }
        footprint.links.iter().for_each(|(link, real)| add(link, real.as_bytes()));
        for (call, folder) in self.root.installed_modules().into_iter().filter(|_| !footprint.gaps.is_empty()) {
            let code =
                disk::children(&folder).filter(|path| path.is_file() && tree::is_terraform(&path.to_string_lossy()));
            for path in code.collect::<BTreeSet<_>>() {
                let name = path.file_name().unwrap_or_default().to_string_lossy();
                add(&format!("module.{call}/{name}"), &std::fs::read(&path)?);
            }
        }
        let hash = hex::encode(hash.finalize());
        Ok(entries.iter().map(|&entry| (entry.to_owned(), hash.clone())).collect())
    }

    /// The plan's `configuration` has each argument as a constant or as the names that it refers to.
    fn written(&self, addresses: &BTreeSet<&Address>) -> BTreeMap<Address, Json> {
        let document: Json = serde_json::from_slice(self.plan.raw.expose()).unwrap_or_default();
        let written = |address: &Address| {
            let (mut module, bare) = (&document["configuration"]["root_module"], without_keys(address));
            let mut rest = bare.as_str();
            while let Some((call, inner)) = rest.strip_prefix("module.").and_then(|rest| rest.split_once('.')) {
                (module, rest) = (&module["module_calls"][call]["module"], inner);
            }
            let resource = module["resources"].as_array()?.iter().find(|resource| resource["address"] == rest)?;
            Some(resource["expressions"].clone())
        };
        addresses.iter().map(|&address| (address.clone(), written(address).unwrap_or_default())).collect()
    }

    fn locate(&self, place: &scanner::Place) -> Option<Location> {
        let workspace = &self.existing.workspace;
        // A root may have been planned in a copy of its folder.
        let in_folder = || Some(workspace.root.join(self.plan.stack.folder()).join(place.file.file_name()?));
        let real = if place.in_module { Some(place.file.clone()) } else { in_folder() };
        let file = real.as_ref().filter(|file| file.is_file())?.strip_prefix(&workspace.root).ok()?.to_str()?;
        let is_committed = workspace.repository().ok()?.tree.has(file);
        is_committed.then(|| Location { file: file.to_owned(), line: place.line.max(1), column: 1 })
    }

    fn apply(&self, progress: &mut Progress, on_event: &dyn Fn(&Event), _: Meanwhile) -> Result<Applied> {
        let (Existing { workspace, log, .. }, stack) = (&self.existing, &self.plan.stack);
        let errored = || std::fs::read(workspace.root.join(stack.folder()).join("errored.tfstate")).ok();
        let before = errored();
        let ending = self.root.apply(stack.settings.lock_timeout, stack.destroy, &self.source_map, |event| {
            progress.note(event);
            on_event(event);
        });
        let how = "Decrypt it with `age --decrypt`, and store it with the engine's `state push`.";
        let unsaved = errored().filter(|state| before.as_ref() != Some(state));
        let note = unsaved.and_then(|state| unsaved::send_away(workspace, &log.id, stack, &state, how));
        let mut notes = Vec::from_iter(note);
        let engine = ending.map(|Ending { is_partial, notes: own }| {
            progress.is_partial = is_partial;
            notes.extend(own);
        });
        // Planning again would run the user's hooks a second time.
        Ok(Applied { engine, stored: Ok(()), repeatable: false, notes })
    }

    fn states_now(&self) -> Option<States> {
        let state = serde_json::from_slice(&self.root.pull().ok()?).ok().inspect(redact::learn_state)?;
        Some([(SINGLE_UNIT.to_owned(), state)].into())
    }
}
