//! PLACEHOLDER
pub mod timeline;
