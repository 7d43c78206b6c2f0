//! Servers that are programs of their own.

use std::net::TcpStream;
use std::process::{Child, Command, Stdio};

use super::{Sandbox, eventually, free_port};

/// A server's process, which ends when this is dropped.
pub struct Daemon(Child);

impl Daemon {
    /// Starts a program beside the repository, with arguments that are split at spaces, and waits for its port.
    pub fn start(sandbox: &Sandbox, program: &str, args: &str, port: u16) -> Self {
        Self::of(sandbox.command(program).current_dir(sandbox.dir.path()).args(args.split_whitespace()), port)
    }

    pub fn of(command: &mut Command, port: u16) -> Self {
        let program = command.get_program().display().to_string();
        let mut daemon = Self(command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().expect(&program));
        eventually(&format!("{program} listening"), || {
            assert!(daemon.0.try_wait().unwrap().is_none(), "{program} ended");
            TcpStream::connect(("127.0.0.1", port)).ok()
        });
        daemon
    }

    /// An emulator of Google Cloud Storage with one bucket, and its URL.
    pub fn gcs(sandbox: &Sandbox, bucket: &str) -> (Self, String) {
        let port = free_port();
        let args = format!("start --host 127.0.0.1 --port {port} --in-memory --default-bucket {bucket}");
        (Self::start(sandbox, "gcp-storage-emulator", &args, port), format!("http://127.0.0.1:{port}"))
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}
