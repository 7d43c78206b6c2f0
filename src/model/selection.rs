//! Which stacks a change affects, and how they are shared among runners.

use serde::{Deserialize, Serialize};

/// GitHub starts at most this many jobs from one matrix.
pub const MOST_SHARDS: usize = 256;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Matrix {
    pub include: Vec<Shard>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Shard {
    /// As `2/5`.
    pub shard: String,
    /// The stacks' names, one a line.
    pub stacks: String,
    pub environment: String,
}
