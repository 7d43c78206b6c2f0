//! The real provider's process, which is started only once a call needs it.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::Sender;
use std::sync::{Arc, Mutex, OnceLock};

use anyhow::{Context, Result, bail};

use crate::host::{disk, threads};

/// What ends a loan of the provider to the engine.
#[derive(PartialEq)]
pub enum Ending {
    /// The engine has finished with a provider that it left as it was.
    Returned,
    ProviderEnded,
    /// The process that stood for the provider in the loan with this number is gone.
    CallerEnded(usize),
}

pub struct Provider {
    program: PathBuf,
    /// The file that holds the protocol's versions, as the provider gave them at its first start in this run.
    versions: PathBuf,
    ends: Sender<Ending>,
    child: Mutex<Option<Child>>,
    socket: OnceLock<Option<PathBuf>>,
    /// The process that passes its log on to the engine.
    log: Arc<Mutex<Option<UnixStream>>>,
}

impl Provider {
    pub fn new(program: PathBuf, dir: &Path, ends: Sender<Ending>) -> Self {
        let (child, socket, log) = Default::default();
        Self { program, versions: dir.join("versions"), ends, child, socket, log }
    }

    /// The line that tells the engine to call on `socket`.
    pub fn greeting(&self, socket: &Path) -> Result<String> {
        if !self.versions.exists() {
            self.socket()?;
        }
        Ok(format!("{}|unix|{}|grpc|", std::fs::read_to_string(&self.versions)?, socket.display()))
    }

    /// Starts the provider if it is not running yet.
    pub fn socket(&self) -> Result<PathBuf> {
        self.socket.get_or_init(|| self.start().ok()).clone().context("the provider did not start")
    }

    pub fn log_to(&self, caller: Option<UnixStream>) {
        *threads::lock(&self.log) = caller;
    }

    pub fn kill(&self) {
        let _ = threads::lock(&self.child).take().map(|mut child| child.kill().and_then(|()| child.wait()));
        let _ = self.socket.get().and_then(Option::as_ref).map(std::fs::remove_file);
    }

    fn start(&self) -> Result<PathBuf> {
        let (output, errors) = {
            let mut slot = threads::lock(&self.child);
            let child = slot.insert(Command::new(&self.program).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?);
            child.stdout.take().zip(child.stderr.take()).context("the provider has no output")?
        };
        let (log, ends) = (self.log.clone(), self.ends.clone());
        std::thread::spawn(move || {
            for mut line in BufReader::new(errors).split(b'\n').map_while(Result::ok) {
                line.push(b'\n');
                let _ = threads::lock(&log).as_mut().map(|caller| caller.write_all(&line));
            }
            ends.send(Ending::ProviderEnded)
        });
        let (mut output, mut greeting) = (BufReader::new(output), String::new());
        output.read_line(&mut greeting)?;
        std::thread::spawn(move || std::io::copy(&mut output, &mut std::io::sink()));
        let ([core, own, "unix", socket, "grpc"] | [core, own, "unix", socket, "grpc", "", ..]) =
            greeting.trim_end().split('|').collect::<Vec<_>>()[..]
        else {
            bail!("a relay cannot serve this greeting, which may hold a certificate");
        };
        disk::save(&self.versions, format!("{core}|{own}"))?;
        Ok(socket.into())
    }
}
