//! Getting the tools, and what is released.

mod release;
mod tools;
