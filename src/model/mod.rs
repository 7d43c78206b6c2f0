//! The types that the stages hand to one another. Nothing here touches the outside world.

pub mod audit;
pub mod backend;
pub mod change;
pub mod diagnostic;
pub mod drift;
pub mod errors;
pub mod failure;
pub mod fleet;
pub mod gate;
pub mod origin;
pub mod plan;
pub mod provider;
pub mod record;
pub mod review;
pub mod schema;
pub mod selection;
pub mod settings;
pub mod source;
pub mod stack;
pub mod state;
pub mod surgery;
pub mod time;
pub mod tree;
pub mod value;
pub mod wiring;
pub mod words;
