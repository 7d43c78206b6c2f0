//! `y-iac plan`.

use std::path::PathBuf;
use std::sync::Mutex;

use anyhow::Result;

use super::session::Session;
use super::{gates, preview, review};
use crate::host::threads::lock;
use crate::model::record::Record;

#[derive(Clone, Default, clap::Args)]
pub struct Request {
    /// Names or globs; every stack by default
    #[arg(value_name = "STACK")]
    pub stacks: Vec<String>,
    #[command(flatten)]
    pub options: preview::Options,
    /// Exit 2 when there are changes
    #[arg(long)]
    pub detailed_exitcode: bool,
    /// Save the review, for `apply --review`
    #[arg(long, value_name = "FILE")]
    pub out: Option<PathBuf>,
}

pub fn run(session: &Session, request: &Request, record: &mut Record) -> Result<()> {
    // An earlier review must not outlive a plan that fails.
    if let Some(path) = &request.out {
        review::save(path, record, Vec::new())?;
    }
    let names = session.names(&request.stacks)?;
    let reviews = Mutex::new(Vec::new());
    record.stacks = preview::stacks(session, &names, &request.options, &|result, preview| {
        if let Some(preview) = preview.filter(|_| request.out.is_some() && result.failure.is_none()) {
            match review::public(session, preview) {
                Ok(review) => lock(&reviews).push(review),
                Err(error) => session.fail(result, &error),
            }
        }
        session.show(result);
    });
    if let Some(path) = &request.out {
        review::save(path, record, std::mem::take(&mut lock(&reviews)))?;
    }
    request.options.sarif.as_ref().map_or(Ok(()), |path| gates::write_sarif(session, path, record))
}
