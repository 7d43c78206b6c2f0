//! Figures and histories from records. Pure.

mod alarm;
pub mod figures;
pub mod timeline;
