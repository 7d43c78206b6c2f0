//! What names mean while one stack is read, and the mistakes found so far.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use super::yaml::Node;
use super::{Repository, limits};
use crate::model::diagnostic::Diagnostic;
use crate::model::schema::Block;
use crate::model::source::Span;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Repeat {
    Once,
    Count,
    ForEach,
}

/// An entry, as far as a reference to it must know.
#[derive(Clone)]
pub struct Target {
    /// The engine's address.
    pub address: String,
    pub repeat: Repeat,
    /// Its attributes or outputs, where they are known.
    pub readable: Option<Arc<Block>>,
}

pub struct Scope<'a> {
    pub repository: &'a Repository,
    pub stack: &'a str,
    pub variables: HashMap<Arc<str>, Node>,
    /// By the address that the YAML uses.
    pub targets: BTreeMap<String, Target>,
    /// Without schemas, a stack is only compared or drawn, and the files that it reads may be absent.
    pub thorough: bool,
    pub diagnostics: Vec<Diagnostic>,
    /// What the expressions read since this was last taken.
    pub files: BTreeSet<String>,
    /// Where each other stack is first read.
    pub reads: BTreeMap<String, Span>,
    /// `each`, `count`, `self`, iterators and `for` variables.
    pub locals: Vec<String>,
    /// The code at hand may never be evaluated, so what it reads need not exist.
    pub guarded: bool,
    /// Maps may be blocks, since there is no schema to tell.
    pub schemaless: bool,
    /// The variables being put in: each one's value, and where it is used.
    pub expanding: Vec<(Span, Span)>,
    pub met_unknown_variable: bool,
    depth: usize,
    spent: usize,
}

impl<'a> Scope<'a> {
    pub fn new(repository: &'a Repository, stack: &'a str, variables: &Node) -> Self {
        Self {
            repository,
            stack,
            variables: variables.pairs().iter().map(|pair| (pair.key.clone(), pair.value.clone())).collect(),
            targets: BTreeMap::new(),
            thorough: false,
            diagnostics: Vec::new(),
            files: BTreeSet::new(),
            reads: BTreeMap::new(),
            locals: Vec::new(),
            guarded: false,
            schemaless: false,
            expanding: Vec::new(),
            met_unknown_variable: false,
            depth: 0,
            spent: 0,
        }
    }

    pub fn report(&mut self, mut diagnostic: Diagnostic) {
        let place = |it: &Diagnostic| it.places.first().map(|(span, _)| (Arc::as_ptr(&span.file), span.range.start));
        let same = |earlier: &Diagnostic| earlier.summary == diagnostic.summary && place(earlier) == place(&diagnostic);
        let crowded = !diagnostic.is_error() && self.diagnostics.len() >= limits::MISTAKES / 2;
        if self.has_stopped() || crowded || self.diagnostics.iter().any(same) {
            return;
        }
        if let Some((_, used)) = self.expanding.first() {
            diagnostic = diagnostic.at(used, "the variable is used here");
        }
        self.diagnostics.push(diagnostic);
        if self.diagnostics.len() == limits::MISTAKES {
            self.stop(Diagnostic::error(format!("stopped after {} mistakes", limits::MISTAKES)));
        }
    }

    /// Reports a mistake where a value was wanted.
    pub fn fail<T>(&mut self, diagnostic: Diagnostic) -> Option<T> {
        self.report(diagnostic);
        None
    }

    pub fn has_stopped(&self) -> bool {
        self.spent > limits::VALUES
    }

    pub fn stop(&mut self, reason: Diagnostic) {
        self.diagnostics.push(reason);
        self.spent = limits::VALUES + 1;
    }

    /// Does one step of nested work, unless that would pass a limit.
    pub fn step<T>(&mut self, span: &Span, weight: usize, work: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let passed = if self.has_stopped() {
            return None;
        } else if self.spent + weight > limits::VALUES {
            format!("the stack holds more than the limit of {} values, with its variables put in", limits::VALUES)
        } else if self.depth >= limits::DEPTH {
            format!("values, variables and expressions are nested deeper than the limit of {}", limits::DEPTH)
        } else {
            self.spent += weight;
            self.depth += 1;
            let done = work(self);
            self.depth -= 1;
            return done;
        };
        self.stop(Diagnostic::error(passed).at(span, "the limit is passed here"));
        None
    }

    /// Does some work with more names in scope, in code that may never be evaluated.
    pub fn guard<T>(&mut self, names: &[&str], work: impl FnOnce(&mut Self) -> T) -> T {
        let (count, guarded) = (self.locals.len(), std::mem::replace(&mut self.guarded, true));
        self.locals.extend(names.iter().map(|name| (*name).to_owned()));
        let done = work(self);
        self.locals.truncate(count);
        self.guarded = guarded;
        done
    }

    pub fn is_local(&self, name: &str) -> bool {
        self.locals.iter().any(|local| local == name)
    }
}
