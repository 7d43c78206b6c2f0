//! Where a run came from.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Origin {
    /// `owner/name` where that is known, else the root folder's name.
    pub repository: String,
    pub event: Option<String>,
    pub actor: Option<String>,
    pub pull_request: Option<u64>,
    /// The merged pull requests that an apply covers, oldest first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub merges: Vec<u64>,
    /// The path from the checkout's top to the root, empty or ending in `/`.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub root: String,
    pub approvers: Vec<String>,
    pub workflow_run: Option<u64>,
    pub run_url: Option<String>,
    /// The ref of Y-IaC that the workflow names.
    pub action_ref: Option<String>,
    /// As `2/5`.
    pub shard: Option<String>,
}
