//! Drift scans: what they find, and what one scan hands to the next.

mod settings;

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::change::{Action, Cause};
use super::failure::Category;
use super::time::Time;

pub use settings::*;

/// Starts the fingerprint's marker in every ticket body.
pub const MARKER: &str = "iac-drift-fingerprint:";

/// A scan's conclusion, as the record holds it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Scan {
    #[serde(flatten)]
    pub counts: Counts,
    /// Whether every stack of the repository was planned to the end.
    pub complete: bool,
    /// The stacks that have failed several scans in a row.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub broken: BTreeSet<String>,
    /// The Jira ticket's key.
    pub ticket: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ticket_url: Option<String>,
    /// Jira's time of creation, while the ticket is open.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ticket_opened_at: Option<Time>,
    /// By stack, including those that only earlier scans covered.
    pub standing: BTreeMap<String, Standing>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub told: Option<Told>,
    /// The webhook variables whose last message was refused, and is still owed.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub undelivered: BTreeSet<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Counts {
    pub in_sync: usize,
    pub drifted: usize,
    pub failed: usize,
    pub locked: usize,
    pub skipped: usize,
}

/// How a stack came out of its last scan.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Standing {
    pub scanned_at: Time,
    pub in_sync: bool,
    pub failures_in_a_row: u32,
}

/// Sorted findings by stack. A stack without any is left out.
pub type Findings = BTreeMap<String, Vec<Finding>>;

/// The fingerprint is made from this type's JSON, so its fields and their order are fixed.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub enum Finding {
    Failure {
        category: Category,
    },
    Change {
        address: String,
        action: Action,
        cause: Cause,
        attributes: Vec<String>,
        /// A digest of the redacted values.
        values: String,
    },
    /// Stands for a stack's findings where they do not fit.
    Many {
        count: usize,
        digest: String,
    },
}

impl Finding {
    pub fn is_failure(&self) -> bool {
        matches!(self, Self::Failure { .. })
    }

    /// Whether the stack failed, or an apply would destroy something.
    pub fn is_urgent(&self) -> bool {
        matches!(self, Self::Failure { .. } | Self::Change { action: Action::Delete | Action::Replace, .. })
    }
}

/// What people were last told. The record holds it, and so does a property of the ticket.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Told {
    pub format: u32,
    pub run_id: String,
    pub at: Time,
    pub findings: Findings,
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub broken: BTreeSet<String>,
    /// Stacks of `findings` that have been in sync since, which nobody is told.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub cleared: BTreeSet<String>,
}
