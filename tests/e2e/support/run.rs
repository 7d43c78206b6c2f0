//! What a finished program left.

use std::process::{Command, Stdio};

use serde_json::Value;

pub struct Run {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
    /// The run record, or null.
    pub record: Value,
}

impl Run {
    pub fn of(command: &mut Command) -> Self {
        Self::with_input(command, "")
    }

    pub fn with_input(command: &mut Command, input: &str) -> Self {
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let (mut stdin, input) = (child.stdin.take().unwrap(), input.to_owned());
        std::thread::spawn(move || std::io::Write::write_all(&mut stdin, input.as_bytes()));
        let output = child.wait_with_output().unwrap();
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        let code = output.status.code().unwrap_or(-1);
        Self { code, stdout: text(&output.stdout), stderr: text(&output.stderr), record: Value::Null }
    }

    pub fn id(&self) -> String {
        self.record["run_id"].as_str().unwrap().to_owned()
    }

    /// Standard output, then standard error.
    pub fn text(&self) -> String {
        format!("{}\n{}", self.stdout, self.stderr)
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, code, "{}", self.text());
        self
    }

    #[track_caller]
    pub fn ok(self) -> Self {
        self.exits(0)
    }

    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(self.text().contains(text), "no `{text}` in:\n{}", self.text());
        self
    }

    #[track_caller]
    pub fn never_says(self, text: &str) -> Self {
        let all = format!("{}\n{}", self.text(), self.record);
        assert!(!all.contains(text), "`{text}` in:\n{all}");
        self
    }

    #[track_caller]
    pub fn stack(&self, name: &str) -> &Value {
        let found =
            self.record["stacks"].as_array().and_then(|stacks| stacks.iter().find(|stack| stack["name"] == name));
        found.unwrap_or_else(|| panic!("no stack {name} in {:#}\n{}", self.record, self.text()))
    }

    /// Every stack's changes as `create aws_vpc.main`, sorted.
    pub fn changes(&self) -> Vec<String> {
        let stacks = self.record["stacks"].as_array().into_iter().flatten();
        let changes = stacks.flat_map(|stack| stack["changes"].as_array().into_iter().flatten());
        let line =
            |change: &Value| format!("{} {}", change["action"].as_str().unwrap(), change["address"].as_str().unwrap());
        let mut lines: Vec<_> = changes.map(line).collect();
        lines.sort();
        lines
    }
}
