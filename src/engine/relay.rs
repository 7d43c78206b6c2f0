//! Spares the engine the schemas of the types that a stack does not use, and most starts of a large provider.
//!
//! Every engine command has a provider build, send and decode its whole schema, which takes seconds for a large
//! one, and starts it up to three times. So this program is installed under such a provider's name. It hands the
//! engine to a keeper, which passes every call on to the real provider, but cuts the schema down to the stack's types.

mod keeper;
mod provider;
mod proxy;
mod trim;

use std::collections::{BTreeMap, BTreeSet};
use std::io::{BufRead, BufReader, Write};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::host::disk;

/// Follows the provider's own file name, by whose start the engine finds it.
const SUFFIX: &str = "_y-iac-relay";
const SETTINGS: &str = "relay.json";
const KEEPER_FLAG: &str = "--keeper";

#[derive(Serialize, Deserialize)]
struct Settings {
    provider: PathBuf,
    /// The names of the types to keep, among other words.
    words: BTreeSet<String>,
}

impl Settings {
    fn of(dir: &Path) -> Result<Self> {
        Ok(serde_json::from_slice(&std::fs::read(dir.join(SETTINGS))?)?)
    }
}

/// Makes `dir` a provider's package that stands for the real `provider`, and returns the program in it.
pub fn install(dir: &Path, provider: PathBuf, words: BTreeSet<String>) -> Result<PathBuf> {
    let program = dir.join(format!("{}{SUFFIX}", provider.file_name().unwrap_or_default().display()));
    disk::write(&dir.join(SETTINGS), serde_json::to_vec(&Settings { provider, words })?)?;
    std::os::unix::fs::symlink(std::env::current_exe()?, &program)?;
    Ok(program)
}

/// Keeps these types too. The engine must not have started the relay yet.
pub fn add_words(dir: &Path, words: &BTreeSet<String>) -> Result<()> {
    let mut settings = Settings::of(dir)?;
    settings.words.extend(words.iter().cloned());
    disk::write(&dir.join(SETTINGS), serde_json::to_vec(&settings)?)
}

/// Does the relay's work if the engine started this program as a provider.
pub fn run_if_called() -> Option<ExitCode> {
    let program = PathBuf::from(std::env::args_os().next()?);
    let dir = program.parent().filter(|_| program.to_string_lossy().ends_with(SUFFIX))?;
    let is_keeper = std::env::args_os().nth(1).is_some_and(|flag| flag == KEEPER_FLAG);
    let run = || {
        let settings = Settings::of(dir)?;
        if is_keeper { keeper::run(dir, settings) } else { stand_in(&program, dir, &settings) }
    };
    let outcome = run().inspect_err(|error| drop(writeln!(std::io::stderr(), "the provider relay failed: {error:#}")));
    Some(if outcome.is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// Greets the engine and prints the provider's log. This is the process that the engine watches and ends.
fn stand_in(program: &Path, dir: &Path, settings: &Settings) -> Result<()> {
    let waiting = link_prefix();
    let is_link = |path: &PathBuf| path.file_name().is_some_and(|name| name.to_string_lossy().starts_with(&waiting));
    let found = disk::children(dir).filter(is_link).find_map(|link| call_on(&link.read_link().ok()?));
    // Without a keeper the two talk directly, so the engine also sees for itself why a provider does not start.
    let Some((greeting, mut log)) = found.or_else(|| call_on(&start_keeper(program)?)) else {
        return Err(Command::new(&settings.provider).exec().into());
    };
    // Like a provider, it leaves an interrupt to the engine.
    signal_hook::flag::register(signal_hook::consts::SIGINT, Arc::new(AtomicBool::new(false)))?;
    std::io::stdout().write_all(greeting.as_bytes())?;
    Ok(std::io::copy(&mut log, &mut std::io::stderr()).map(drop)?)
}

/// How the links to the keepers start that may serve this process. A provider takes its credentials from its
/// environment and its files from its folder, so both must be the same.
fn link_prefix() -> String {
    // The engine lists the same versions in a random order.
    let vars = BTreeMap::from_iter(std::env::vars_os().filter(|(name, _)| name != "PLUGIN_PROTOCOL_VERSIONS"));
    let surroundings = format!("{:?} {vars:?}", std::env::current_dir().ok());
    format!("keeper-{}-", hex::encode(Sha256::digest(surroundings)))
}

/// Returns the socket on which the new keeper waits.
fn start_keeper(program: &Path) -> Option<PathBuf> {
    let mut keeper = Command::new(program);
    // In a group of its own, a Ctrl-C does not cut the engine off from the provider.
    keeper.arg(KEEPER_FLAG).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null()).process_group(0);
    Some(BufReader::new(keeper.spawn().ok()?.stdout?).lines().next()?.ok()?.into())
}

/// A keeper that is free answers with the greeting for the engine, and then with the provider's log.
fn call_on(keeper: &Path) -> Option<(String, impl BufRead + use<>)> {
    let (mut answer, mut greeting) = (BufReader::new(UnixStream::connect(keeper).ok()?), String::new());
    answer.read_line(&mut greeting).ok()?;
    greeting.ends_with('\n').then_some((greeting, answer))
}
