//! From a raw plan to what may be shown.

use anyhow::Result;

use crate::model::change::Change;
use crate::model::plan::RawPlan;
use crate::model::state::State;

/// Gives the masker every secret in a state. Call it before the engine runs.
pub fn learn_state(_state: &State) {} // PLACEHOLDER

/// Gives the masker every secret in a plan, before and after. Call it before anything is shown.
pub fn learn_plan(_plan: &RawPlan) {} // PLACEHOLDER

/// The plan's changes with their causes and diffs. `unit` is the type, and there is no location.
/// Outputs whose names start with `y_iac_` are Y-IaC's own, and are left out.
pub fn changes(_plan: &RawPlan, _addresses_only: bool) -> Vec<Change> {
    Vec::new() // PLACEHOLDER
}

/// A copy of the plan JSON that is fit for an artifact.
pub fn plan_json(_plan: &RawPlan, _addresses_only: bool) -> Result<serde_json::Value> {
    anyhow::bail!("PLACEHOLDER")
}

/// `after` with each secret value replaced by the string `HIDDEN`, for a review.
pub fn public_after(delta: &crate::model::plan::Delta) -> serde_json::Value {
    delta.after.clone() // PLACEHOLDER
}

pub const HIDDEN: &str = "(sensitive value)";
