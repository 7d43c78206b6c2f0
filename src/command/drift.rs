//! `y-iac drift`.

pub mod chat;
mod conclusion;
mod jira;

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;

use self::conclusion::{Conclusion, rehearse};
use super::session::Session;
use super::{archive, preview};
use crate::drift::{analysis, cadence, ignore};
use crate::host::{console, process};
use crate::model::drift::Scan;
use crate::model::failure::Failure;
use crate::model::record::{Record, StackResult, Status};

#[derive(Clone, Default, clap::Args)]
pub struct Request {
    /// Names or globs; every stack by default
    #[arg(value_name = "STACK")]
    pub stacks: Vec<String>,
    #[command(flatten)]
    pub options: super::preview::Options,
    #[command(flatten)]
    pub notification: Notification,
    /// Leave out the stacks that `drift.cadence` says are not due
    #[arg(long)]
    pub scheduled: bool,
    /// Leave out changes that were merged but never applied
    #[arg(long)]
    pub outside_only: bool,
    /// Exit 2 when there is drift
    #[arg(long)]
    pub detailed_exitcode: bool,
}

/// Whether and how a scan's conclusion is sent. `collect` takes these flags too.
#[derive(Clone, Default, clap::Args)]
pub struct Notification {
    /// Also send tickets and messages
    #[arg(long)]
    pub notify: bool,
    /// Print what --notify would send, and send nothing
    #[arg(long)]
    pub dry_run: bool,
    /// The last scan's record; by default the archive's
    #[arg(long, value_name = "FILE")]
    pub previous: Option<PathBuf>,
}

pub fn run(session: &Session, request: &Request, record: &mut Record) -> Result<()> {
    let previous = previous(session, &request.notification, record)?;
    // A scan that fails early must not make the next one forget what was said.
    record.scan = previous.as_ref().map(analysis::inherited);
    let (mut due, now) = (Vec::new(), record.started_at);
    for name in session.names(&request.stacks)? {
        let settings = session.nearest_settings(&name);
        let last = previous.as_ref().and_then(|scan| scan.standing.get(&name));
        if !request.scheduled || cadence::is_due(&settings, last, now) {
            due.push(name);
            continue;
        }
        let notes = vec!["Not due: it was in sync earlier in this period of `drift.cadence`.".to_owned()];
        let result =
            StackResult { notes, environment: settings.environment, ..StackResult::new(name, Status::Skipped) };
        session.show(&result);
        record.stacks.push(result);
    }
    let root = session.nearest_settings(".").drift;
    let options = preview::Options {
        parallelism: request.options.parallelism.or(root.parallelism),
        stagger: Duration::from_secs(root.stagger_seconds.into()),
        ..request.options.clone()
    };
    record.stacks.extend(preview::stacks(session, &due, &options, &|result, _| {
        let mut settings = session.nearest_settings(&result.name).drift;
        settings.outside_only |= request.outside_only;
        ignore::mute(result, &settings, now.date_naive());
        let locked = result.status == Status::Locked;
        result.notes.extend(locked.then(|| "A lock is no drift: retry later.".to_owned()));
        session.show(result);
    }));
    record.stacks.sort_by(|a, b| a.name.cmp(&b.name));
    if process::cancelled() {
        return Err(process::cancellation().into());
    }
    let first_shard = record.origin.shard.as_ref().is_some_and(|shard| shard.starts_with("1/"));
    if first_shard || record.stacks.len() == session.all_stacks()?.len() {
        match super::state::orphans(session) {
            Ok(orphans) => record.notes.extend(orphans.iter().map(|orphan| format!("Orphaned state: {orphan}"))),
            Err(error) => record.notes.push(format!("The search for orphaned states failed: {error:#}")),
        }
    }
    conclusion::draw(session, &request.notification, previous, record)
}

/// Analyses the scan in `record`, whose stacks may come from several shards, and notifies if asked.
pub fn conclude(session: &Session, notification: &Notification, record: &mut Record) -> Result<()> {
    let previous = previous(session, notification, record)?;
    conclusion::draw(session, notification, previous, record)
}

fn previous(session: &Session, notification: &Notification, record: &Record) -> Result<Option<Scan>> {
    let Some(path) = &notification.previous else {
        let unreadable = |error| console::warn(&format!("the archive's last scan cannot be read: {error:#}"));
        return Ok(archive::last_scan(session, record).map_err(unreadable).ok().flatten());
    };
    let last = super::collect::read(path)?;
    let problem = if last.command != "drift" {
        format!("is the record of `{}`", last.command)
    } else if !last.origin.repository.is_empty() && last.origin.repository != record.origin.repository {
        format!("is a scan of {}, not of {}", last.origin.repository, record.origin.repository)
    } else {
        return Ok(last.scan);
    };
    let fix = "Give --previous the file that `y-iac drift --json FILE` wrote for this repository.";
    Err(Failure::yaml(format!("{} {problem}", path.display())).fix(fix).into())
}
