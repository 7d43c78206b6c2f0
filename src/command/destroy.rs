//! `y-iac destroy`.

use anyhow::Result;

use super::session::Session;
use super::state::site::Site;
use super::{apply, preview};
use crate::host::console;
use crate::model::failure::Failure;
use crate::model::record::Record;

#[derive(Clone, Default, clap::Args)]
pub struct Request {
    /// Names or globs
    #[arg(value_name = "STACK", required = true)]
    pub stacks: Vec<String>,
    #[command(flatten)]
    pub options: preview::Options,
    /// Do not ask first
    #[arg(long)]
    pub auto_approve: bool,
}

pub fn run(session: &Session, request: &Request, record: &mut Record) -> Result<()> {
    let Request { stacks, options, auto_approve } = request.clone();
    require_unread(session, &session.names(&stacks)?)?;
    let options = preview::Options { destroy: true, ..options };
    apply::run(session, &apply::Request { stacks, options, auto_approve, ..Default::default() }, record)
}

/// Refuses while a stack that stays has objects, and reads one that goes.
fn require_unread(session: &Session, names: &[String]) -> Result<()> {
    let repository = session.repository()?;
    for name in repository.yaml_stacks().iter().filter(|name| !names.contains(name)) {
        let reader = repository.draft(name);
        let Some(read) = names.iter().find(|other| reader.reads().contains(other.as_str())) else { continue };
        match Site::open(session, name).and_then(|site| site.read()) {
            Ok(snapshot) if snapshot.states.values().any(|state| state.objects().next().is_some()) => {
                let way_on = format!("Name {name} too, or first have it stop reading {read}.");
                return Err(Failure::refusal(format!("{name} has objects, and reads {read}"), way_on).into());
            }
            Ok(_) => {}
            Err(error) => console::warn(&format!("{name} reads {read}, and its state could not be checked: {error:#}")),
        }
    }
    Ok(())
}
