//! Which stacks a change affects, and how they are shared among runners.

use serde::{Deserialize, Serialize};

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
