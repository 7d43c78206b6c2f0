//! The closing plan, which shows from the stored units whether an apply has left its stack clean.

use anyhow::Result;

use crate::driver::{Planned, Progress};
use crate::model::plan::Step;
use crate::model::words::some_of;
use crate::model::{Action, Category, Change, Failure, Owner, StackResult, States, Status};
use crate::pipeline::{Options, Pipeline, plan};

/// A closing plan that was made while the result was still being stored.
pub struct Early {
    from: States,
    proof: StackResult,
}

impl Early {
    pub fn plan(pipeline: &Pipeline, applied: &dyn Planned, options: &Options) -> Option<Self> {
        let from = applied.states_now()?;
        let proof = plan::again(pipeline, applied.plan(), options, Some(&from)).ok()?;
        Some(Self { from, proof })
    }

    /// It counts only if the units now hold what it started from.
    pub fn confirm(self, applied: &dyn Planned) -> Option<StackResult> {
        let now = applied.states_now()?;
        let is_same = now.values().zip(self.from.values()).all(|(now, then)| now.stores_the_same(then));
        (is_same && now.keys().eq(self.from.keys())).then_some(self.proof)
    }
}

pub fn judge(proof: Result<StackResult, Failure>, progress: &Progress, result: &mut StackResult) -> Result<()> {
    result.clean_after_apply = Some(proof.as_ref().is_ok_and(|proof| proof.status == Status::Clean));
    let proof = match proof {
        Ok(proof) => proof,
        Err(failure) => {
            result.notes.push(format!("The plan after the apply failed: {}", failure.message));
            return Ok(());
        }
    };
    // A check that could not be evaluated before the apply has its answer now.
    result.warnings.retain(|warning| !warning.summary.contains("known after apply"));
    let new: Vec<_> = proof.warnings.iter().filter(|warning| !result.warnings.contains(warning)).cloned().collect();
    result.warnings.extend(new);
    let is_gone = |change: &&Change| change.action == Action::Create && progress.has(&Step::Create, &change.address);
    let gone: Vec<_> = proof.changes.iter().filter(is_gone).collect();
    if let Some(first) = gone.first() {
        let names: Vec<_> = gone.iter().map(|change| change.address.to_string()).collect();
        let message =
            format!("the plan after the apply wants to create what the apply has just created: {}", some_of(&names));
        let fix =
            "Look for another entry, present or just removed, that stands for the same real object. Then apply again.";
        return Err(Failure::new(Category::Conflict, Owner::Yaml, message).fix(fix).at(first.location.clone()).into());
    }
    if proof.status != Status::Clean {
        let left: Vec<_> =
            proof.changes.into_iter().map(|change| change.address.to_string()).chain(proof.wiring).collect();
        result.notes.push(format!("The plan after the apply still has changes: {}.", some_of(&left)));
    }
    Ok(())
}
