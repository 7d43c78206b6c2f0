//! Child processes.

use std::ffi::OsStr;
use std::io::{BufRead, BufReader, Read, Write};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::Result;

use crate::model::failure::Failure;

pub struct Program {
    command: Command,
    input: Vec<u8>,
    timeout: Option<Duration>,
}

pub struct Output {
    /// `None` when a signal or the timeout ended it.
    pub code: Option<i32>,
    pub timed_out: bool,
    pub stdout: Vec<u8>,
    pub stderr: String,
}

impl Output {
    pub fn success(&self) -> bool {
        self.code == Some(0)
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.stdout).into_owned()
    }
}

/// Takes over SIGINT and SIGTERM.
pub fn handle_signals() -> Result<()> {
    Ok(()) // PLACEHOLDER
}

/// Whether a signal has asked the run to stop. No child starts after that.
pub fn cancelled() -> bool {
    false // PLACEHOLDER
}

/// Sleeps, but fails at once when the run is cancelled.
pub fn pause(duration: Duration) -> Result<()> {
    std::thread::sleep(duration); // PLACEHOLDER
    Ok(())
}

// PLACEHOLDER: no timeout, signals, reaping or withheld tokens yet.
impl Program {
    pub fn new(program: impl AsRef<OsStr>) -> Self {
        Self { command: Command::new(program), input: Vec::new(), timeout: None }
    }

    pub fn args(mut self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.command.args(args);
        self
    }

    pub fn dir(mut self, dir: impl AsRef<Path>) -> Self {
        self.command.current_dir(dir);
        self
    }

    pub fn env(mut self, name: impl AsRef<OsStr>, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    pub fn envs(mut self, vars: &super::env::Vars) -> Self {
        self.command.envs(vars);
        self
    }

    pub fn without(mut self, name: impl AsRef<OsStr>) -> Self {
        self.command.env_remove(name);
        self
    }

    pub fn input(mut self, input: impl Into<Vec<u8>>) -> Self {
        self.input = input.into();
        self
    }

    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.timeout = Some(timeout);
        self
    }

    /// Runs it to its end. A non-zero exit code is no error here.
    pub fn run(self) -> Result<Output> {
        self.stream(|_| {})
    }

    /// Like `run`, and also hands over each line of standard output as it comes.
    pub fn stream(mut self, mut on_line: impl FnMut(&str)) -> Result<Output> {
        let name = self.command.get_program().to_string_lossy().into_owned();
        let piped = self.command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = piped.spawn().map_err(|error| Failure::runner(format!("cannot start {name}: {error}")))?;
        let (stdin, out, err) = (child.stdin.take(), child.stdout.take(), child.stderr.take());
        let (mut stdout, mut stderr) = (Vec::new(), Vec::new());
        std::thread::scope(|scope| {
            scope.spawn(|| stdin.map(|mut stdin| stdin.write_all(&self.input)));
            scope.spawn(|| err.map(|mut err| err.read_to_end(&mut stderr)));
            if let Some(mut out) = out.map(BufReader::new) {
                while let Ok(read @ 1..) = out.read_until(b'\n', &mut stdout) {
                    on_line(String::from_utf8_lossy(&stdout[stdout.len() - read..]).trim_end());
                }
            }
        });
        let code = child.wait()?.code();
        Ok(Output { code, timed_out: false, stdout, stderr: String::from_utf8_lossy(&stderr).into_owned() })
    }
}
