//! What the pipeline asks of each kind of stack.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::Value as Json;

use super::{Progress, RootState};
use crate::auth::Preflight;
use crate::engine::events::Event;
use crate::engine::program::Engine;
use crate::engine::providers::Installed;
use crate::gate::scanner;
use crate::host::disk;
use crate::load::Repository;
use crate::model::focus::Focus;
use crate::model::identity::Role;
use crate::model::selection::Reads;
use crate::model::stack::SINGLE_UNIT;
use crate::model::{
    Address, Change, Diagnostic, Failure, Location, Outputs, RawPlan, Stack, StackResult, State, States,
};
use crate::render::picture::Picture;
use crate::select::code::states::StateName;
use crate::select::edits::Diff;
use crate::state::layout::Move;
use crate::state::stack_state::StackState;

/// Loads, selects and plans the stacks of one kind.
pub trait Driver: Sync {
    /// Reads a stack as it is declared in a repository, without the schemas, which would need the engine.
    fn outline(&self, repository: &Repository, name: &str) -> Result<Stack>;

    /// Loads and checks a stack, and returns it with its warnings.
    fn load(&self, name: &str) -> Result<(Stack, Vec<Diagnostic>)>;

    /// Makes the checks of `validate` that loading does not.
    fn validate(&self, _stack: &Stack, _notes: &mut Vec<String>) -> Result<()> {
        Ok(())
    }

    /// Warns of the parts of a stack that selection cannot follow.
    fn blind_spots(&self, _name: &str) -> Result<Vec<Diagnostic>> {
        Ok(Vec::new())
    }

    /// The stacks that it reads, as far as that shows without running anything.
    fn reads(&self, stack: &Stack) -> Reads;

    /// Those of `others` that a stack reads. It answers even when the stack has mistakes.
    fn reads_among(&self, name: &str, others: &[String]) -> Result<BTreeSet<String>>;

    /// The files that it uses, from the top of the checkout, including those that a build has yet to make.
    fn files(&self, stack: &Stack) -> Result<BTreeSet<String>>;

    /// Why a change selects the stack.
    fn reasons(&self, base: &Stack, head: &Stack, edits: &Diff) -> Result<Vec<String>>;

    fn position(&self, stack: &Stack, _purpose: Purpose) -> Result<Position> {
        Ok(Position { reads: self.reads(stack).certain, ..Position::default() })
    }

    /// Finds the tools and the credentials that reach the stack's state.
    fn preflight<'a>(&'a self, stack: &'a Stack, role: Role) -> Result<Preflight<'a>>;

    fn contents(&self, _stack: &Stack) -> Contents {
        Contents::Unknown
    }

    fn plan(&self, stack: Stack, request: &PlanRequest, result: &mut StackResult) -> Result<Box<dyn Planned>>;

    /// Spells an address that a user has given as the engine does.
    fn engine_address(&self, address: &str) -> String {
        address.to_owned()
    }

    /// Runs the engine's console on the stack, and writes nothing.
    fn console(&self, stack: Stack, request: &PlanRequest) -> Result<()>;

    fn stored(&self, name: &str) -> Result<Vec<State>>;

    /// The states that another stack's `terraform_remote_state` may name to read this one.
    fn own_state(&self, stack: &Stack) -> Vec<StateName>;

    /// The states that it reads with `terraform_remote_state`.
    fn remote_states(&self, stack: &Stack) -> Vec<StateName>;

    /// The stored outputs of a stack that keeps them in one state of its own.
    fn root_outputs(&self, _name: &str) -> Result<Option<Outputs>> {
        Ok(None)
    }

    /// Opens the state of a stack that has one state, which only its own engine reaches. `evaluating` says whether
    /// the command needs the code's values.
    fn root_state(&self, _name: &str, _evaluating: bool) -> Result<Option<RootState>> {
        Ok(None)
    }

    /// Whether the code is still in the folder of a stack that is no longer listed.
    fn is_only_unlisted(&self, _name: &str) -> bool {
        false
    }

    /// What a removed stack would leave unmanaged.
    fn leftovers(&self, removal: &Removal, notes: &mut Vec<String>) -> Result<Leftovers>;

    /// Opens the states that the `state` commands work on.
    fn state(&self, name: &str) -> Result<StackState>;

    /// Writes code that plain Terragrunt can run. Returns the stacks whose generated code that needs too.
    fn generate(&self, result: &mut StackResult) -> Result<Vec<String>>;

    /// Returns `None` for a kind of stack that is not drawn.
    fn picture(&self, _name: &str) -> Result<Option<Picture>> {
        Ok(None)
    }

    /// Replaces advice that does not suit this kind of stack.
    fn adapt(&self, _failure: &mut Failure) {}
}

/// A stack with a saved plan. Dropping it removes the plan's folder and closes a journal that was not used.
pub trait Planned: Send + Sync {
    fn plan(&self) -> &Plan;

    /// The unit that stores the object or the output at this address.
    fn unit_of(&self, _address: &str) -> Option<&str> {
        Some(SINGLE_UNIT)
    }

    /// A hash of what declares each of these entries. An edit to an unknown value, or an added provisioner, leaves
    /// the plan as it was, so only these hashes tell a review about it.
    fn declarations(&self, entries: &BTreeSet<&str>) -> Result<BTreeMap<String, String>>;

    /// How each of these objects is declared, before any variable is put in.
    fn written(&self, addresses: &BTreeSet<&Address>) -> BTreeMap<Address, Json>;

    /// Finds a line of the planned HCL in the user's own files.
    fn locate(&self, place: &scanner::Place) -> Option<Location>;

    /// Gives up whatever the plan holds in order to be applied.
    fn release(&mut self) {}

    /// Applies the saved plan. An `Err` means that the engine was not started.
    ///
    /// A driver that has a result to store may run `meanwhile` beside that, once `states_now` gives the result.
    fn apply(&self, progress: &mut Progress, on_event: &dyn Fn(&Event), meanwhile: Meanwhile) -> Result<Applied>;

    /// The states from which the plan started, if the driver has read them.
    fn states_before(&self) -> Option<&States> {
        None
    }

    /// Reads the states again, and gives their secrets to the masker.
    fn states_now(&self) -> Option<States>;
}

pub type Meanwhile<'a> = &'a (dyn Fn() + Sync);

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Purpose {
    /// The plan is only shown, so it writes nothing.
    #[default]
    Plan,
    Apply,
    Destroy,
}

pub struct PlanRequest<'a> {
    /// Whether the plan is made in order to be applied.
    pub applying: bool,
    pub focus: Focus,
    /// How many engines may run at once.
    pub parallelism: usize,
    pub auto_release_lock: bool,
    /// The provider versions to use where a range would allow others, by full source.
    pub pins: Option<&'a BTreeMap<String, String>>,
    /// The outputs that stacks planned earlier in this run will have. Other stacks' outputs come from state.
    pub upstream: &'a BTreeMap<String, Outputs>,
    /// The providers and modules of an earlier plan of the same stack, which are used again.
    pub installed: Option<&'a Installed>,
    /// The states to plan from in place of the stored ones, as `Planned::states_now` has given them.
    pub states: Option<&'a States>,
    /// Called when the HCL is ready ahead of the plan, so that a scan can run beside the engine.
    pub on_hcl: &'a dyn Fn(&Stack, &Hcl),
}

pub struct Plan {
    pub stack: Stack,
    /// It holds the stack's credentials.
    pub engine: Engine,
    pub raw: RawPlan,
    pub focus: Focus,
    pub hcl: Hcl,
    /// Where each entry is declared, by its address. An argument's place is under the address, a space and its name.
    pub locations: BTreeMap<String, Location>,
    /// The versions of the engine and of each provider.
    pub tools: BTreeMap<String, String>,
    /// Names the backend in the review.
    pub backend: String,
    /// The outputs that other stacks will read once this is applied.
    pub outputs: Outputs,
    pub installed: Option<Installed>,
    /// Whether it took `PlanRequest::upstream` into account. If not, it is out of date once those stacks are applied.
    pub saw_upstream: bool,
    /// The units, those that are declared and those that have a state. Existing code has none.
    pub units: BTreeSet<String>,
    pub moves: Vec<Move>,
    /// The units that have something to store even if none of their objects or outputs changes.
    pub outdated: BTreeSet<String>,
    /// Whether an apply would record another order of deletion, which no change shows.
    pub has_new_order: bool,
}

/// The HCL that the engine plans.
pub struct Hcl {
    pub dir: PathBuf,
    /// The folders in which `init` may have installed remote modules.
    pub installed_in: Vec<PathBuf>,
    /// Whether its `.tfvars` files are the user's, and so should be scanned too.
    pub has_variable_files: bool,
    /// The variable files that the plan was given besides those.
    pub given_variables: Vec<PathBuf>,
}

/// How an apply ended, once the engine has run.
pub struct Applied {
    pub engine: Result<()>,
    /// Whether its result reached the states.
    pub stored: Result<()>,
    /// Whether it is safe to plan and apply again after a transient failure.
    pub repeatable: bool,
    pub notes: Vec<String>,
}

/// What a stack declares, as far as a scanner cares.
pub enum Contents {
    Nothing,
    /// Plain resources of the providers with these sources.
    Resources(Vec<String>),
    Unknown,
}

/// A stack's place in a run.
#[derive(Default)]
pub struct Position {
    /// The stacks that go before it.
    pub reads: BTreeSet<String>,
    /// Why the run leaves it out.
    pub excluded: Option<String>,
    pub notes: Vec<String>,
}

pub struct Removal<'a> {
    /// The stack as it was at `commit`.
    pub stack: &'a Stack,
    pub commit: &'a str,
    pub new_name: Option<&'a str>,
    /// Whether a stack that the same change adds has taken over this state.
    pub is_adopted: &'a dyn Fn(&State) -> bool,
}

pub struct Leftovers {
    pub states: Vec<State>,
    /// How to destroy or keep their objects.
    pub fix: String,
}

impl Plan {
    /// Gives a change the line of its entry, and that of the first argument which it alters.
    pub fn locate(&self, change: &mut Change) {
        let entry = change.address.entry();
        let argument = |path: &String| self.locations.get(&format!("{entry} {}", path.split(['.', '[']).next()?));
        let (own, mut argument) = (self.locations.get(entry), change.attributes.iter().find_map(argument));
        // Several files may add to one entry, and then only the argument's line is sure to be in the right one.
        change.location = argument.take_if(|_| !self.stack.includes.is_empty()).or(own).cloned();
        change.argument_location = argument.cloned();
    }
}

impl Hcl {
    /// `work` is the plan's private folder.
    pub fn installed(dir: PathBuf, work: &Path, has_variable_files: bool) -> Self {
        let installed_in = [dir.clone(), work.to_owned()].into_iter().chain(disk::children(work)).collect();
        Self { dir, installed_in, has_variable_files, given_variables: Vec::new() }
    }
}
