//! The gates: each one looks and gives a verdict, and a judge says what that means for the stack.

pub mod cost;
pub mod judge;
pub mod policy;
pub mod program;
pub mod scanner;
pub mod waiver;

use crate::model::gate::{Finding, Outcome};
use crate::model::source::Location;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    Checked,
    /// It is off, or there was nothing for it to find.
    Unneeded,
    /// Its program or credential is not there.
    Missing,
    /// It crashed, timed out or checked nothing.
    Errored,
}

/// What a gate saw, whatever its mode.
#[derive(Clone, Debug)]
pub struct Verdict {
    pub state: State,
    pub summary: String,
    /// `blocked` for those that block where the gate does, else `advisory`.
    pub findings: Vec<Finding>,
    /// Where the cause of an error lies.
    pub location: Option<Location>,
}

impl Verdict {
    pub fn new(state: State, summary: impl Into<String>) -> Self {
        Self { state, summary: summary.into(), findings: Vec::new(), location: None }
    }

    pub fn checked(summary: impl Into<String>, findings: Vec<Finding>) -> Self {
        Self { findings, ..Self::new(State::Checked, summary) }
    }

    pub fn errored(why: impl Into<String>) -> Self {
        Self::new(State::Errored, why)
    }
}

fn finding(rule: impl Into<String>, message: impl Into<String>, blocks: bool) -> Finding {
    let outcome = if blocks { Outcome::Blocked } else { Outcome::Advisory };
    Finding {
        rule: rule.into(),
        message: message.into(),
        outcome,
        address: None,
        location: None,
        fix: None,
        waiver: None,
    }
}
