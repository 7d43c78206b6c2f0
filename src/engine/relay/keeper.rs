//! The process that holds one provider, and lends it to one of the engine's starts after another.
//!
//! The engine starts a provider for its schema, again to validate, and again to configure and use it. The first two
//! leave it as it was, so the next start gets the same process. One that has been configured is never lent again.

use std::io::{ErrorKind, Write};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::Path;
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use super::provider::{Ending, Provider};
use super::proxy::{self, Route};
use super::{SETTINGS, Settings, link_prefix};
use crate::host::{disk, http};

/// How long a provider is kept for a next start. It takes a few hundred megabytes meanwhile.
const IDLE: Duration = Duration::from_secs(3);
const TICK: Duration = Duration::from_millis(5);

/// `dir` is the relay's package.
pub fn run(dir: &Path, Settings { provider, words }: Settings) -> Result<()> {
    // A socket's path must be short, which that of the package is not.
    let sockets = tempfile::Builder::new().prefix("plugin").tempdir()?;
    let (door, grpc) = (sockets.path().join("door"), sockets.path().join("grpc"));
    let (ends, endings) = mpsc::channel();
    let provider = Arc::new(Provider::new(provider, dir, ends.clone()));
    let route = Arc::new(Route::new(provider.clone(), dir, words, ends.clone()));
    let listener = UnixListener::bind(&grpc)?;
    std::thread::spawn(move || http::block_on(proxy::serve(listener, route)));

    let lend = || -> Result<()> {
        let (greeting, mut open) = (provider.greeting(&grpc)?, UnixListener::bind(&door)?);
        std::os::unix::fs::symlink(&door, dir.join(format!("{}{}", link_prefix(), std::process::id())))?;
        writeln!(std::io::stdout(), "{}", door.display())?;
        for loan in 0.. {
            let mut caller = next_caller(open, dir)?;
            disk::remove(&door)?;
            // The provider may have ended while it waited.
            ensure!(endings.try_iter().all(|ending| ending != Ending::ProviderEnded));
            writeln!(caller, "{greeting}")?;
            provider.log_to(Some(caller.try_clone()?));
            let (mut watched, ends) = (caller.try_clone()?, ends.clone());
            std::thread::spawn(move || {
                let _ = std::io::copy(&mut watched, &mut std::io::sink());
                ends.send(Ending::CallerEnded(loan))
            });
            let is_earlier = |ending: &Ending| matches!(ending, Ending::CallerEnded(other) if *other != loan);
            if endings.iter().find(|ending| !is_earlier(ending)) != Some(Ending::Returned) {
                break;
            }
            // The engine's next start follows as soon as this caller has ended.
            open = UnixListener::bind(&door)?;
            provider.log_to(None);
            caller.shutdown(std::net::Shutdown::Both)?;
        }
        Ok(())
    };
    let outcome = lend();
    provider.kill();
    outcome
}

/// Closes the door behind the caller, so that others go elsewhere. Fails when nobody comes, or the run is over.
fn next_caller(door: UnixListener, dir: &Path) -> Result<UnixStream> {
    door.set_nonblocking(true)?;
    let since = Instant::now();
    loop {
        match door.accept() {
            Err(error) if error.kind() == ErrorKind::WouldBlock => {
                ensure!(since.elapsed() < IDLE && dir.join(SETTINGS).exists());
                std::thread::sleep(TICK);
            }
            accepted => return Ok(accepted.and_then(|(caller, _)| caller.set_nonblocking(false).map(|()| caller))?),
        }
    }
}
