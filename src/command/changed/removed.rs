//! A folder may go only when its stack manages nothing.

use std::collections::BTreeSet;
use std::sync::OnceLock;

use anyhow::{Context, Result};

use super::compare::Comparison;
use super::declared;
use crate::command::preflight;
use crate::command::roots::{self, Checkout};
use crate::host::{git, threads};
use crate::model::failure::Failure;
use crate::model::record::{StackResult, Status};
use crate::model::stack::{Stack, StackKind};
use crate::model::state::{State, StateResource};
use crate::model::tree;
use crate::select::code::Code;
use crate::select::reasons::naming;

struct Guard<'a> {
    comparison: &'a Comparison<'a>,
    /// Stacks that the change adds, one of which may be a removed one under its new name.
    added: Vec<(&'a String, StackKind)>,
    /// The whole checkout at the base.
    code: OnceLock<Option<Code>>,
    /// The lineages of the added roots' states.
    adopted: OnceLock<BTreeSet<String>>,
}

pub fn check(comparison: &Comparison, gone: &[&str]) -> Vec<StackResult> {
    let stacks = comparison.session.all_stacks().into_iter().flatten().map(|(name, &kind)| (name, kind));
    let added = stacks.filter(|(name, _)| !comparison.base_stacks.contains_key(*name)).collect();
    let guard = Guard { comparison, added, code: OnceLock::new(), adopted: OnceLock::new() };
    threads::map(gone, threads::default_limit(), |&name| {
        let mut result = StackResult::new(name, Status::Removed);
        match guard.judge(&mut result) {
            Ok(refusal) => result.failure = refusal,
            Err(error) => {
                result.notes.push("The stack was removed, and its state could not be checked for objects.".to_owned());
                comparison.session.fail(&mut result, &error);
            }
        }
        result
    })
}

impl Guard<'_> {
    fn judge(&self, result: &mut StackResult) -> Result<Option<Failure>> {
        let Comparison { session, base, base_stacks, .. } = self.comparison;
        let name = result.name.clone();
        let kind = base_stacks.get(&name).copied().unwrap_or_default();
        if kind != StackKind::Yaml && Code::new(session.repository()?.tree.clone()).is_code(&name) {
            result.reasons.push("it is no longer among the roots; its code and its state are untouched".to_owned());
            return Ok(None);
        }
        let renamed = self.new_name(&name, kind);
        result.reasons.push(renamed.map_or("it was removed".to_owned(), |new| format!("it was renamed to {new}")));
        // A stack with mistakes in its resources still says where its state is.

        let mut stack = declared(base, &name, kind).or_else(|_| base.bare(&name, kind))?;
        session.anchor(&mut stack.settings);
        result.environment.clone_from(&stack.settings.environment);
        result.owner.clone_from(&stack.settings.owner);
        let states =
            if kind == StackKind::Yaml { self.yaml_states(&stack, result)? } else { self.root_states(&stack)? };
        let objects = states.iter().flat_map(State::objects).map(StateResource::address);
        let message = format!("{name} is gone, but its state still holds objects that nothing would manage");
        Ok(naming(&message, objects).map(|message| Failure::refusal(message, way_on(&name, kind, renamed))))
    }

    /// The added stack whose main file is the same.
    fn new_name(&self, name: &str, kind: StackKind) -> Option<&str> {
        let Comparison { session, base, .. } = self.comparison;
        let head = &session.repository().ok()?.tree;
        let main = |path: &&String| {
            ["resources.yaml", "resources.yml", "terragrunt.hcl", ".tf"].iter().any(|end| path.ends_with(end))
        };
        let path = base.tree.below(name).iter().filter(main).find(|path| tree::parent(path) == name)?;
        let (file, before) = (tree::inside(name, path)?, base.tree.read(path).ok()??);
        let same = |new: &&str| {
            tree::join(new, file).is_some_and(|path| head.read(&path).is_ok_and(|now| now.as_ref() == Some(&before)))
        };
        self.added.iter().filter(|(_, new)| *new == kind).map(|(new, _)| new.as_str()).find(same)
    }

    fn yaml_states(&self, stack: &Stack, result: &mut StackResult) -> Result<Vec<State>> {
        if stack.settings.backend.is_none() {
            return Ok(Vec::new());
        }
        let store = preflight::state_only(self.comparison.session, stack)?.store()?;
        let units: BTreeSet<_> =
            stack.entries.iter().filter(|entry| !entry.is_data()).map(|entry| entry.unit.as_str()).collect();
        let snapshot = store.read(&stack.name, &Vec::from_iter(units))?;
        result.notes.extend(snapshot.caveat);
        Ok(snapshot.states.into_values().collect())
    }

    /// A root names its own state, so one that moves takes it along.
    fn root_states(&self, stack: &Stack) -> Result<Vec<State>> {
        let Comparison { session, commit, .. } = self.comparison;
        let checkout = Checkout::of(session)?;
        let code = self.code.get_or_init(|| git::tree_at(&checkout.top, commit).ok().map(Code::new));
        let mut states = roots::states(session, code.as_ref().context("git cannot read the base")?, stack)?;
        let lineages = || {
            let added = self.added.iter().filter(|(_, kind)| *kind != StackKind::Yaml);
            let states =
                added.filter_map(|(name, _)| roots::states(session, &checkout.code, &session.stack(name).ok()?.0).ok());
            states.flatten().map(|state| state.lineage).collect()
        };
        states.retain(|state| {
            state.objects().next().is_some() && !self.adopted.get_or_init(lineages).contains(&state.lineage)
        });
        Ok(states)
    }
}

fn way_on(name: &str, kind: StackKind, renamed: Option<&str>) -> String {
    let new = renamed.unwrap_or("NEW");
    match kind {
        StackKind::Yaml => format!(
            "To destroy them, put the folder back with `_destroy: true` in its resources.yaml, merge that, and remove the \
             folder afterwards. To keep them under a new name, first run `y-iac state migrate {new} --from {name}`."
        ),
        _ => {
            "To destroy them, put the folder back without its resources, merge that, and remove the folder afterwards. \
              To keep them in a new folder, give that folder's backend the old state's key, or move the state first."
                .to_owned()
        }
    }
}
