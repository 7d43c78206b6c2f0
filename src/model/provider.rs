//! The providers of a stack.

use std::collections::BTreeMap;

use super::value::Body;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Provider {
    /// `namespace/type`, with the registry's host in front only where the consumer wrote one.
    pub source: String,
    /// A version or a constraint.
    pub version: Option<String>,
    pub config: Body,
    pub aliases: BTreeMap<String, Body>,
}
