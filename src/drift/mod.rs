//! What a scan's results mean, and what to say about them. Pure.

pub mod analysis;
pub mod cadence;
pub mod fingerprint;
pub mod ignore;
pub mod links;
pub mod news;
pub mod ticket;
