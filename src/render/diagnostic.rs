//! Diagnostics with their snippets.

use crate::model::diagnostic::{Diagnostic, Problem};

pub fn problem(diagnostic: &Diagnostic) -> Problem {
    let location = diagnostic.places.first().map(|(span, _)| span.location());
    let text = diagnostic.summary.clone(); // PLACEHOLDER
    Problem { severity: diagnostic.severity, summary: diagnostic.summary.clone(), location, text }
}
