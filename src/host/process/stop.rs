//! Stopping a child without losing state.
//!
//! An engine's first signal makes it save state and unlock, and its second aborts it. Terragrunt passes
//! a signal on some seconds later, which would be the second. So the engine is signalled wherever it
//! runs below the child, and Terragrunt never is.

use std::collections::BTreeSet;
use std::path::Path;
use std::time::{Duration, Instant};

use rustix::process::{Signal, kill_process, kill_process_group};

use super::table::{self, Process};

/// How long Terragrunt may run with nothing below it, to pass on the engine's last words.
const WRAP_UP: Duration = Duration::from_secs(3);
/// How long after its timeout an engine is killed, and any other program.
const ENGINE_GRACE: Duration = Duration::from_secs(120);
const GRACE: Duration = Duration::from_secs(2);

pub struct Stop {
    child: u32,
    terragrunt: bool,
    engine_grace: Duration,
    engine_seen: bool,
    signalled: BTreeSet<u32>,
    group_signalled: bool,
    idle_since: Option<Instant>,
}

fn is_terragrunt(name: &str) -> bool {
    name.starts_with("terragrunt")
}

fn is_engine(name: &str) -> bool {
    ["tofu", "terraform"].iter().any(|engine| name.starts_with(engine)) && !name.contains("-provider-")
}

/// The ids of the topmost processes, at or below `top`, that `wanted` accepts.
fn topmost(all: &[Process], top: u32, wanted: impl Fn(&Process) -> bool) -> Vec<u32> {
    let mut open: Vec<_> = all.iter().filter(|process| process.id == top).collect();
    let mut found = Vec::new();
    while let Some(process) = open.pop() {
        if wanted(process) {
            found.push(process.id);
        } else {
            open.extend(all.iter().filter(|child| child.parent == process.id && child.id != top));
        }
    }
    found
}

impl Stop {
    pub fn new(child: u32, program: &Path, silence: Option<Duration>) -> Self {
        Self {
            child,
            engine_grace: silence.map_or(ENGINE_GRACE, |silence| silence.min(ENGINE_GRACE)),
            terragrunt: is_terragrunt(&table::file_name(program)),
            engine_seen: false,
            signalled: BTreeSet::new(),
            group_signalled: false,
            idle_since: None,
        }
    }

    /// Called over and over until the child ends, since Terragrunt may start another engine.
    pub fn press(&mut self, overdue: Option<Duration>) {
        if overdue.is_some_and(|overdue| overdue > if self.engine_seen { self.engine_grace } else { GRACE }) {
            return self.signal_group(Signal::KILL);
        }
        if self.group_signalled {
            return;
        }
        let all = table::list();
        let mut targets = topmost(&all, self.child, |process| is_engine(&process.name));
        self.engine_seen |= !targets.is_empty();
        if targets.is_empty() && self.terragrunt {
            // A hook, or an engine under another name.
            targets = topmost(&all, self.child, |process| process.id != self.child && !is_terragrunt(&process.name));
        }
        if !targets.is_empty() {
            self.idle_since = None;
            for pid in targets.into_iter().filter(|id| self.signalled.insert(*id)).filter_map(table::pid) {
                let _ = kill_process(pid, Signal::INT);
            }
        } else if self.terragrunt && !all.is_empty() {
            if self.idle_since.get_or_insert_with(Instant::now).elapsed() > WRAP_UP {
                self.signal_group(Signal::KILL);
            }
        } else if self.signalled.is_empty() {
            self.signal_group(Signal::INT);
        }
    }

    fn signal_group(&mut self, signal: Signal) {
        self.group_signalled = true;
        if let Some(group) = table::pid(self.child) {
            let _ = kill_process_group(group, signal);
        }
    }
}
