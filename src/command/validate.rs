//! `y-iac validate`.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use anyhow::Result;

use super::failure::describe;
use super::session::Session;
use crate::engine;
use crate::host::{console, threads};
use crate::model::failure::Failure;
use crate::model::provider::{BUILT_IN, Provider};
use crate::model::record::{Record, StackResult, Status};
use crate::model::schema::ProviderSchema;
use crate::model::settings::{EngineSetting, Settings};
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

type Outcome = Result<Arc<ProviderSchema>, Failure>;

/// By source and version. Failures are kept too, so that a thousand stacks do not each try again.
static SCHEMAS: Mutex<BTreeMap<(String, Option<String>), Outcome>> = Mutex::new(BTreeMap::new());

/// A provider's schema at the version that the stack pins; `lock` is its committed lock file.
pub fn schema(
    session: &Session,
    engine: &EngineSetting,
    provider: &Provider,
    lock: Option<&str>,
) -> Result<Option<Arc<ProviderSchema>>> {
    let key = (provider.source.clone(), provider.version.clone());
    let find = || match find_schema(session, engine, provider, lock) {
        Ok(schema) => Ok(Arc::new(schema)),
        Err(error) => Err(describe(&session.catalog, &error).0),
    };
    Ok(Some(threads::lock(&SCHEMAS).entry(key).or_insert_with(find).clone()?))
}

fn find_schema(
    session: &Session,
    engine: &EngineSetting,
    provider: &Provider,
    lock: Option<&str>,
) -> Result<ProviderSchema> {
    let source = &provider.source;
    if source == BUILT_IN {
        return ProviderSchema::built_in();
    }
    let ready = |version| session.catalog.schema(source, version).or_else(|| engine::schema::cached(source, version));
    if let Some(schema) = provider.exact_version().and_then(ready) {
        return Ok(schema);
    }
    console::line("schema", &format!("Reading the schema of {source} {}", provider.version.as_deref().unwrap_or("")));
    let engine = session.engine(&Settings { engine: engine.clone(), ..Settings::default() })?;
    engine::schema::fetch(&engine, session.scratch()?.path(), provider, lock)
}
