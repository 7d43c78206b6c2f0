//! Places in a consumer's files.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

/// A file's decoded text, and its path from the repository's root.
#[derive(Debug, PartialEq, Eq)]
pub struct SourceFile {
    pub path: String,
    pub text: String,
    line_starts: Vec<usize>,
}

impl SourceFile {
    pub fn new(path: impl Into<String>, text: String) -> Arc<Self> {
        let breaks = text.match_indices('\n').map(|(at, _)| at + 1);
        let line_starts = std::iter::once(0).chain(breaks).collect();
        Arc::new(Self { path: path.into(), text, line_starts })
    }
}

/// A range of bytes in a file.
#[derive(Clone)]
pub struct Span {
    pub file: Arc<SourceFile>,
    pub range: Range<usize>,
}

impl Span {
    pub fn location(&self) -> Location {
        let line = self.file.line_starts.partition_point(|&start| start <= self.range.start);
        let before = self.file.text.get(self.file.line_starts[line - 1]..self.range.start);
        let column = before.map_or(0, |text| text.chars().count()) + 1;
        Location { file: self.file.path.clone(), line, column }
    }
}

/// Where something was written is no part of what it declares, so that moving it changes nothing.
impl PartialEq for Span {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl fmt::Debug for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.location().fmt(f)
    }
}

/// A position as people read it: line and column count from 1.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Location {
    pub file: String,
    pub line: usize,
    pub column: usize,
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}:{}", self.file, self.line, self.column)
    }
}

/// For each generated file, the YAML behind each of its lines.
#[derive(Clone, Debug, Default)]
pub struct SourceMap(pub BTreeMap<String, Vec<Option<Span>>>);

impl SourceMap {
    pub fn find(&self, file: &str, line: usize) -> Option<&Span> {
        self.0.get(file)?.get(line.checked_sub(1)?)?.as_ref()
    }
}
