//! Y-IaC plans, gates, applies and scans stacks that are declared in YAML, Terraform or Terragrunt.
//!
//! The command line is the interface; [`run`] is the only public item.

#![cfg_attr(not(feature = "clouds"), allow(dead_code, reason = "some of it serves only the clouds' clients"))]

mod action;
mod auth;
mod catalog;
mod cli;
mod command;
mod diagnose;
mod drift;
mod driver;
mod engine;
mod fleet;
mod gate;
mod generate;
mod host;
mod load;
mod model;
mod pipeline;
mod remote;
mod render;
mod schedule;
mod select;
mod state;
mod workspace;

/// Runs `y-iac` with this process's arguments and environment.
pub fn run() -> std::process::ExitCode {
    engine::relay::run_if_called().or_else(engine::root::run_if_called).unwrap_or_else(cli::run)
}
