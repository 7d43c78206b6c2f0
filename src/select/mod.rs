//! Changed paths to stacks with reasons, and stacks to runners. Pure.

pub mod code;
pub mod edits;
pub mod matrix;
pub mod reasons;

/// A path, then each folder above it, ending with `.`.
fn ancestors(path: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(path), |path| (*path != ".").then(|| crate::model::tree::parent(path)))
}
