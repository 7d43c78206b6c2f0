//! `y-iac validate`.

use anyhow::Result;

use super::session::Session;
use crate::host::threads;
use crate::model::record::{Record, StackResult, Status};
use crate::model::stack::StackKind;
use crate::render::diagnostic::problem;

#[derive(Clone, Default, clap::Args)]
pub struct Request {
    /// Names or globs; every stack by default
    #[arg(value_name = "STACK")]
    pub stacks: Vec<String>,
}

pub fn run(session: &Session, request: &Request, record: &mut Record) -> Result<()> {
    let names = session.names(&request.stacks)?;
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    record.stacks = threads::map(&names, cores, |name| check(session, name));
    record.stacks.iter().for_each(|result| session.show(result));
    super::gates::lint(session)
}

fn check(session: &Session, name: &str) -> StackResult {
    let mut result = StackResult::new(name, Status::Clean);
    let checked = session.stack(name).and_then(|(stack, warnings)| {
        result.environment = stack.settings.environment;
        result.owner = stack.settings.owner;
        result.problems.extend(warnings.iter().map(problem));
        if stack.kind != StackKind::Yaml {
            session.repository()?.check_syntax(name)?;
            result.notes.push("Only its settings and syntax were checked; a plan checks the rest.".to_owned());
        }
        Ok(())
    });
    if let Err(error) = checked {
        session.fail(&mut result, &error);
    }
    result
}
