//! The scanner's part of a run: starting it early, and placing its findings in the consumer's files.

use std::path::{Path, PathBuf};
use std::thread::JoinHandle;

use super::rulebook::Rulebook;
use crate::command::preview::Preview;
use crate::command::session::Session;
use crate::gate::judge::Terms;
use crate::gate::scanner::copy::{Copy, Original};
use crate::gate::scanner::{Place, Scan, Scanner};
use crate::gate::{State, Verdict, program};
use crate::host::disk;
use crate::host::scratch::Scratch;
use crate::model::gate::{Mode, Severity};
use crate::model::provider::local_name;
use crate::model::settings::Settings;
use crate::model::source::Location;
use crate::model::stack::{EntryKind, Stack, StackKind};

/// A scan that is under way. Dropping it waits for the scanner, whose folder must not be left behind.
#[derive(Default)]
pub struct Started(Option<JoinHandle<Result<Scan, Verdict>>>);

impl Drop for Started {
    fn drop(&mut self) {
        let _ = self.0.take().map(JoinHandle::join);
    }
}

pub struct Job<'a> {
    pub session: &'a Session,
    pub book: &'a Rulebook,
    pub settings: &'a Settings,
    pub stack: &'a Stack,
    pub destroying: bool,
}

impl Job<'_> {
    pub fn start(&self, scan_dir: &Path, installed_in: &[PathBuf]) -> Result<Started, Verdict> {
        let scanner = self.scanner()?;
        let original = Original {
            root: scan_dir,
            installed_in,
            ignore_markers: &scanner.program.ignore_markers,
            with_variables: self.stack.kind != StackKind::Yaml && scanner.program.variables_flag.is_some(),
        };
        let copy = Scratch::new().and_then(|dir| Copy::make(&original, dir));
        let copy = copy.map_err(|error| Verdict::errored(format!("{error:#}")))?;
        Ok(Started(Some(std::thread::spawn(move || scanner.scan(&copy)))))
    }

    /// The scanner, or the reason why it does not run.
    pub fn scanner(&self) -> Result<Scanner, Verdict> {
        let (stack, own, terms) = (self.stack, &self.settings.gates.scanner, Terms::scanner(self.settings));
        let unneeded = |why| Err(Verdict::new(State::Unneeded, why));
        if terms.mode == Mode::Off {
            return unneeded(super::OFF);
        }
        let is_yaml = stack.kind == StackKind::Yaml;
        if self.destroying || stack.destroy || (is_yaml && stack.entries.is_empty()) {
            return unneeded("no resource is left to scan");
        }
        let tool = own.tool.unwrap_or_default();
        let program = self.book.programs.scanners.get(&tool).cloned();
        let program = program.ok_or_else(|| Verdict::errored("the catalog's scanners.yaml lacks this scanner"))?;
        program::find(&program)?;
        // A scanner takes seconds to start, which is only saved where nobody has asked for it.
        let has_no_rules = |name: &String| {
            let source = stack.providers.get(local_name(name)).map(|provider| &provider.source);
            source.is_none_or(|source| program.no_rules_for.iter().any(|own| source.ends_with(own)))
        };
        let mut entries = stack.entries.iter();
        if is_yaml
            && own.mode.is_none()
            && !terms.mandatory
            && !program.no_rules_for.is_empty()
            && entries
                .all(|entry| !matches!(entry.kind, EntryKind::Module(_)) && entry.providers.iter().all(has_no_rules))
        {
            return unneeded("it has no rules for this stack's providers");
        }
        Ok(Scanner {
            tool,
            program,
            severity: own.severity.unwrap_or(Severity::High),
            timeout: super::timeout(self.settings),
        })
    }

    pub fn finish(&self, preview: &Preview, mut started: Started) -> Result<Verdict, Verdict> {
        if started.0.is_none() {
            let below = disk::children(preview.dir.path());
            let folders: Vec<_> =
                [preview.scan_dir.clone(), preview.dir.path().to_owned()].into_iter().chain(below).collect();
            started = self.start(&preview.scan_dir, &folders)?;
        }
        let scan = started.0.take().and_then(|thread| thread.join().ok());
        let scan = scan.ok_or_else(|| Verdict::errored("the scan crashed"))??;
        let mut findings = Vec::new();
        for (mut finding, places) in scan.findings {
            finding.location = places.iter().find_map(|place| self.locate(preview, place));
            if let Some(cause) = places.first().filter(|place| place.in_module && self.stack.kind == StackKind::Yaml) {
                let file = cause.file.file_name().unwrap_or_default().to_string_lossy();
                finding.message += &format!(", at line {} of the module's {file}", cause.line);
            }
            findings.push(finding);
        }
        Ok(Verdict::checked(scan.summary, findings))
    }

    fn locate(&self, preview: &Preview, place: &Place) -> Option<Location> {
        if self.stack.kind == StackKind::Yaml {
            let name = place.file.file_name().filter(|_| !place.in_module)?.to_str()?;
            return preview.source_map.find(name, place.line).map(|span| span.location());
        }
        // A root may have been planned in a copy of its folder.
        let in_folder = || Some(self.session.root.join(&self.stack.name).join(place.file.file_name()?));
        let real = if place.in_module { Some(place.file.clone()) } else { in_folder() };
        let file = real.as_ref().filter(|file| file.is_file())?.strip_prefix(&self.session.root).ok()?.to_str()?;
        let is_committed = self.session.repository().ok()?.tree.has(file);
        is_committed.then(|| Location { file: file.to_owned(), line: place.line.max(1), column: 1 })
    }
}
