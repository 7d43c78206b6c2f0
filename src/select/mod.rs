//! Changed paths to stacks with reasons, and stacks to runners. Pure.

pub mod code;
pub mod edits;
pub mod matrix;
pub mod reasons;
