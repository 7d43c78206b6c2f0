//! From any error to a failure that says whose it is.

use super::session::Session;
use crate::catalog::Catalog;
use crate::model::diagnostic::{Diagnostics, Problem};
use crate::model::failure::{Category, Failure, Owner, ToolError};
use crate::model::record::StackResult;
use crate::render::diagnostic::problem;

pub fn describe(_catalog: &Catalog, error: &anyhow::Error) -> (Failure, Vec<Problem>) {
    // PLACEHOLDER: classify with the error catalog.
    if let Some(failure) = error.downcast_ref::<Failure>() {
        (failure.clone(), Vec::new())
    } else if let Some(diagnostics) = error.downcast_ref::<Diagnostics>() {
        (Failure::yaml(diagnostics.to_string()), diagnostics.0.iter().map(problem).collect())
    } else if let Some(tool) = error.downcast_ref::<ToolError>() {
        (
            Failure::new(Category::Unknown, Owner::Unknown, tool.to_string())
                .detail(&tool.log)
                .at(tool.location.clone()),
            Vec::new(),
        )
    } else {
        (Failure::new(Category::Unknown, Owner::Unknown, format!("{error:#}")), Vec::new())
    }
}

impl Session {
    pub fn fail(&self, result: &mut StackResult, error: &anyhow::Error) {
        let (failure, problems) = describe(&self.catalog, error);
        result.problems.extend(problems);
        result.fail(failure);
    }
}
