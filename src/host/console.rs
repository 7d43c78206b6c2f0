//! Standard output and standard error. All that passes here is masked.

use std::io::{BufRead, Write};

use anyhow::Result;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum LogFormat {
    #[default]
    Text,
    Json,
}

#[derive(Clone, Copy, Default)]
pub struct Options {
    /// The record takes standard output, so results go to standard error.
    pub record_on_stdout: bool,
    pub no_color: bool,
    pub format: LogFormat,
}

static OPTIONS: std::sync::OnceLock<Options> = std::sync::OnceLock::new();

// PLACEHOLDER: everything below is the least that works.
pub fn configure(options: Options, _run_id: &str) {
    OPTIONS.get_or_init(|| options);
}

/// Whether results may be coloured.
pub fn color() -> bool {
    false
}

/// A result, on standard output. A line end is added where it is missing.
pub fn result(text: &str) {
    if OPTIONS.get().is_some_and(|options| options.record_on_stdout) {
        return progress(text);
    }
    document(&super::mask::apply(text));
}

/// Writes to standard output as it stands: masked JSON, or Y-IaC's own workflow commands.
pub fn document(text: &str) {
    let _ = writeln!(std::io::stdout(), "{}", text.trim_end_matches('\n'));
}

/// Progress, on standard error.
pub fn progress(text: &str) {
    let _ = writeln!(std::io::stderr(), "{}", super::mask::apply(text).trim_end_matches('\n'));
}

pub fn warn(text: &str) {
    progress(&format!("warning: {text}"));
}

/// One line of work on standard error, behind a short timestamp and `[label]`.
pub fn line(label: &str, text: &str) {
    progress(&format!("[{label}] {text}"));
}

/// Like `line`, but under `--log-format json` the event is written in place of the text.
pub fn event(label: &str, text: &str, _event: &serde_json::Value) {
    line(label, text);
}

/// Everything written so far, masked and without colour.
pub fn transcript() -> String {
    String::new()
}

/// Shows that something slow is under way until it is dropped: a spinner on a terminal, else lines.
pub struct Activity(String);

impl Activity {
    pub fn start(subject: &str) -> Self {
        Self(subject.to_owned())
    }

    /// A new phase, which is always shown.
    pub fn phase(&self, text: &str) {
        line(&self.0, text);
    }

    /// A frequent update, which a log gets only now and then.
    pub fn tick(&self, _text: &str) {}
}

/// Asks on standard error and reads standard input. Only `yes` agrees; no answer does not.
pub fn confirm(question: &str) -> Result<bool> {
    progress(&format!("{question} Only `yes` is accepted."));
    let mut answer = String::new();
    std::io::stdin().lock().read_line(&mut answer)?;
    Ok(answer.trim() == "yes")
}
