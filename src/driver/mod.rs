//! What differs between the kinds of stack: YAML, a Terraform root, and a Terragrunt unit.
//!
//! The pipeline works through `Driver` and `Planned`, and never asks which kind a stack is.

mod existing;
mod interface;
mod progress;
mod remote_state;
mod terraform;
mod terragrunt;
mod yaml;

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::Result;

use self::existing::Existing;
pub use self::existing::{LockSeen, RootState, engine_shown_by_files};
pub use self::interface::{
    Applied, Contents, Driver, Hcl, Leftovers, Meanwhile, Plan, PlanRequest, Planned, Position, Purpose, Removal,
};
pub use self::progress::Progress;
use self::terraform::Terraform;
use self::terragrunt::Terragrunt;
use self::yaml::Yaml;
use crate::auth;
use crate::auth::Auth;
use crate::host::scratch::Scratch;
use crate::host::{console, scratch};
use crate::model::selection::Reads;
use crate::model::{Diagnostic, RunLog, Settings, Stack, StackKind};
use crate::state::stack_state::StackState;
use crate::workspace::Workspace;

pub struct Drivers {
    workspace: Arc<Workspace>,
    yaml: Yaml,
    terraform: Arc<Terraform>,
    terragrunt: Arc<Terragrunt>,
    remote_states: remote_state::Index,
}

impl Drivers {
    pub fn new(workspace: &Arc<Workspace>, auth: &Arc<Auth>, log: &Arc<RunLog>) -> Self {
        let existing = Existing::new(workspace, auth, log);
        let (terraform, terragrunt) = (Arc::new(Terraform(existing.clone())), Arc::new(Terragrunt::new(existing)));
        let roots: [(_, Arc<dyn Driver + Send>); 2] =
            [(StackKind::Terraform, terraform.clone()), (StackKind::Terragrunt, terragrunt.clone())];
        let yaml = Yaml { workspace: workspace.clone(), auth: auth.clone(), log: log.clone(), roots };
        Self { workspace: workspace.clone(), yaml, terraform, terragrunt, remote_states: Default::default() }
    }

    pub fn for_kind(&self, kind: StackKind) -> &dyn Driver {
        match kind {
            StackKind::Yaml => &self.yaml,
            StackKind::Terraform => &*self.terraform,
            StackKind::Terragrunt => &*self.terragrunt,
        }
    }

    /// A name that is no stack's gets the YAML driver, which can still reach states that were stored under it.
    pub fn of(&self, name: &str) -> &dyn Driver {
        let kind = self.workspace.all_stacks().ok().and_then(|stacks| stacks.get(name).copied());
        self.for_kind(kind.unwrap_or(StackKind::Yaml))
    }

    /// Loads and checks a stack of any kind, and returns it with its warnings.
    pub fn load(&self, name: &str) -> Result<(Stack, Vec<Diagnostic>)> {
        self.workspace.all_stacks()?;
        let (mut stack, warnings) = self.of(name).load(name)?;
        self.workspace.anchor(&mut stack.settings);
        auth::hide_webhooks(&stack.settings);
        self.workspace.after(&stack)?;
        Ok((stack, warnings))
    }

    /// The stacks that go before this one, as far as that shows without running anything.
    pub fn reads(&self, stack: &Stack) -> Reads {
        let (mut reads, through_state) = (self.declared_reads(stack), self.reads_through_state(stack));
        reads.certain.extend(through_state.certain);
        reads.possible.extend(through_state.possible);
        reads
    }

    /// Those of `others` that a stack reads. It answers even when the stack has mistakes.
    pub fn reads_among(&self, name: &str, others: &[String]) -> Result<BTreeSet<String>> {
        let (driver, repository) = (self.of(name), self.workspace.repository()?);
        let through_state = driver.outline(repository, name).map(|stack| self.reads_through_state(&stack).certain);
        let through_state = through_state.unwrap_or_default().into_iter().filter(|other| others.contains(other));
        Ok(driver.reads_among(name, others)?.into_iter().chain(through_state).collect())
    }

    fn declared_reads(&self, stack: &Stack) -> Reads {
        Reads { after: self.workspace.after(stack).unwrap_or_default(), ..self.of(&stack.name).reads(stack) }
    }

    pub fn position(&self, stack: &Stack, purpose: Purpose) -> Result<Position> {
        let mut position = self.of(&stack.name).position(stack, purpose)?;
        position.reads.extend(self.workspace.after(stack)?);
        position.reads.extend(self.order_through_state(stack));
        Ok(position)
    }

    /// The state of a root, if the pattern names one.
    pub fn root_state(&self, pattern: &str, evaluating: bool) -> Result<Option<RootState>> {
        let Ok(name) = self.workspace.one_name(pattern) else { return Ok(None) };
        self.of(&name).root_state(&name, evaluating)
    }

    /// The states of a stack, or those under the path where one used to be.
    pub fn state(&self, pattern: &str) -> Result<StackState> {
        match self.workspace.one_name(pattern) {
            Ok(name) => self.of(&name).state(&name),
            Err(unknown) => self.yaml.former_state(pattern)?.ok_or(unknown),
        }
    }

    /// Like `state`, for a stack that has to exist and be valid.
    pub fn declared_state(&self, pattern: &str) -> Result<StackState> {
        let name = self.workspace.one_name(pattern)?;
        let (stack, _) = self.load(&name)?;
        Ok(StackState { stack, ..self.of(&name).state(&name)? })
    }

    /// The states under a name in the backend of these settings.
    pub fn state_at(&self, name: &str, settings: Settings) -> Result<StackState> {
        self.yaml.open_state(Stack { name: name.to_owned(), settings, ..Stack::default() }, self.yaml.auth.role())
    }
}

/// A private folder for one stack's plan.
fn work_folder(stack: &str) -> Result<Scratch> {
    let folder = Scratch::new()?;
    if scratch::is_kept() {
        console::line(stack, &format!("working in {}", folder.path().display()));
    }
    Ok(folder)
}
