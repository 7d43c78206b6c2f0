//! Tying locks to runs, and releasing stale ones.

use std::time::Duration;

use anyhow::Result;

use super::preflight::Access;
use super::session::Session;
use crate::engine::store::{Desk, Store};
use crate::host::{console, env, threads};
use crate::model::backend::BackendKind;
use crate::model::failure::{Category, Failure, Owner};
use crate::model::stack::Stack;
use crate::model::state::{Lock, Run};
use crate::model::surgery::Surgery;
use crate::model::time;
use crate::remote::github::GitHub;

const MIN_AGE_VARIABLE: &str = "Y_IAC_LOCK_MIN_AGE_MINUTES";
const MIN_AGE_MINUTES: u32 = 60;

/// This run's note beside a stack's states, which is removed when this is dropped.
pub struct Signature(Option<(Store, String)>);

/// Lets others tell that the locks taken from now on are this run's, and whether it is alive.
pub fn sign(session: &Session, stack: &str, access: &Access) -> Signature {
    let attempt = || -> Result<_> {
        let Some(backend) = &access.backend else { return Ok(None) };
        let store = Store::open(backend, &access.engine)?;
        let Ok(storage) = store.storage("leave a note") else { return Ok(None) };
        let key = Store::note_key(stack, &session.run_id);
        // The key is taken when a caller further up has signed already.
        let written = storage.create(&key, &serde_json::to_vec(&this_run(session))?)?;
        Ok(written.then_some((store, key)))
    };
    Signature(attempt().unwrap_or_else(|error| {
        console::warn(&format!("the locks of {stack} will not name this run: {error:#}"));
        None
    }))
}

impl Drop for Signature {
    fn drop(&mut self) {
        if let Some((store, key)) = &self.0 {
            // A note that stays behind names a run that has ended, which does no harm.
            let _ = store.storage("remove a note").and_then(|storage| storage.delete(key));
        }
    }
}

fn this_run(session: &Session) -> Run {
    let repository = env::get("GITHUB_REPOSITORY");
    let workflow_run = env::get("GITHUB_RUN_ID").and_then(|id| id.parse::<u64>().ok());
    let server = env::get("GITHUB_SERVER_URL").unwrap_or_else(|| "https://github.com".into());
    Run {
        format: 1,
        run_id: session.run_id.clone(),
        started_at: time::now(),
        host: host(),
        process: process(&std::process::id().to_string()).unwrap_or_default(),
        url: repository.as_ref().zip(workflow_run).map(|(name, run)| format!("{server}/{name}/actions/runs/{run}")),
        repository,
        workflow_run,
    }
}

fn host() -> String {
    rustix::system::uname().nodename().to_string_lossy().into_owned()
}

/// A live process's number and start time, since numbers are used again.
fn process(pid: &str) -> Option<String> {
    let stat = std::fs::read_to_string(format!("/proc/{}/stat", pid.parse::<u32>().ok()?)).ok()?;
    let mut fields = stat.rsplit_once(')')?.1.split_whitespace();
    fields.next().filter(|state| *state != "Z")?;
    Some(format!("{pid}:{}", fields.nth(18)?))
}

/// Why the lock's run has to be taken for alive, if it has.
pub fn sign_of_life(store: &Store, stack: &str, lock: &Lock) -> Result<Option<String>> {
    if store.backend.kind == BackendKind::Local {
        return Ok(Some("a running process holds it, and a local lock ends with its process".into()));
    }
    for run in store.runs(stack)?.iter().filter(|run| lock.may_belong_to(run)) {
        let pid = run.process.split(':').next().unwrap_or_default();
        if run.host == host() && process(pid).as_ref() == Some(&run.process) {
            return Ok(Some(format!("run {} is alive on this machine, as process {pid}", run.run_id)));
        }
        let Some((repository, number)) = run.repository.as_ref().zip(run.workflow_run) else { continue };
        match GitHub::from_env().map(|github| github.run_alive(repository, number)) {
            Some(Ok(false)) | None => {}
            Some(Ok(true)) => return Ok(Some(format!("workflow run {number} of {repository} is still in progress"))),
            Some(Err(error)) => return Ok(Some(format!("workflow run {number} may be in progress: {error:#}"))),
        }
    }
    Ok(None)
}

/// The failure of a command that met a lock.
pub fn held(stack: &str, lock: &Lock) -> Failure {
    let fix = match lock.id.as_str() {
        "" => "Wait for its run. If that has ended, remove the lock in the backend itself.".to_owned(),
        id => format!("Wait for its run. If that has ended: `y-iac state unlock {stack} {id}`."),
    };
    Failure::new(Category::Lock, Owner::Cloud, lock.describe(time::now())).fix(fix)
}

/// Called with `--auto-release-lock` once a lock has outlasted the timeout. `Ok` means that it is
/// gone and on the record; the error says why it was left.
pub fn release_if_stale(session: &Session, stack: &Stack, access: &Access, lock: &Lock) -> Result<()> {
    let left = |why: String| {
        let failure = held(&stack.name, lock);
        Err(Failure { message: format!("{}. It was not released: {why}", failure.message), ..failure }.into())
    };
    let Some(backend) = &access.backend else { return left("the backend is the root module's own".into()) };
    let minutes = env::get(MIN_AGE_VARIABLE).map_or(Ok(MIN_AGE_MINUTES), |text| text.trim().parse());
    let minutes = minutes.map_err(|_| Failure::yaml(format!("{MIN_AGE_VARIABLE} is not a whole number of minutes")))?;
    let age = lock.created.and_then(|created| (time::now() - created).to_std().ok());
    if lock.id.is_empty() || age.is_none_or(|age| age < Duration::from_secs(u64::from(minutes) * 60)) {
        return left(format!("it is not known to be {minutes} min old"));
    }
    let store = Store::open(backend, &access.engine)?;
    match sign_of_life(&store, &stack.name, lock)? {
        Some(why) => left(why),
        None => release(session, &store, &stack.name, lock, "auto-release-lock"),
    }
}

/// Has the engine release that very lock: it refuses when another one has taken its place.
pub fn release(session: &Session, store: &Store, stack: &str, lock: &Lock, operation: &str) -> Result<()> {
    let desk = Desk::open(&store.engine, &store.backend, stack, &lock.unit)?;
    desk.run("releasing the lock", &["force-unlock", "-force", "--", &lock.id])?;
    let summary = format!("released a lock: {}", lock.describe(time::now()));
    console::line(stack, &summary);
    threads::lock(&session.evidence).surgery.push(Surgery {
        operation: operation.into(),
        stack: stack.into(),
        summary,
        finished: true,
        lock: Some(lock.clone()),
        ..Surgery::default()
    });
    Ok(())
}
