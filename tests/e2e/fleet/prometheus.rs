//! A real Prometheus on loopback that accepts remote writes.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::process::{Child, Stdio};

use serde_json::Value;

use crate::support::{Sandbox, free_port};

pub struct Prometheus {
    pub port: u16,
    server: Child,
}

impl Prometheus {
    pub fn start(sandbox: &Sandbox) -> Self {
        let port = free_port();
        let mut command = sandbox.write("prometheus.yml", "{}").command("prometheus");
        command.args([
            "--config.file=prometheus.yml",
            "--storage.tsdb.path=tsdb",
            "--web.enable-remote-write-receiver",
        ]);
        command.arg(format!("--web.listen-address=127.0.0.1:{port}")).stdout(Stdio::null()).stderr(Stdio::null());
        let prometheus = Self { port, server: command.spawn().expect("prometheus is missing: run `make test`") };
        let ready = (0..1200).any(|_| {
            std::thread::sleep(std::time::Duration::from_millis(100));
            prometheus.get("/-/ready").is_some_and(|reply| reply.contains(" 200 OK"))
        });
        assert!(ready, "prometheus did not start");
        prometheus
    }

    fn get(&self, path: &str) -> Option<String> {
        let (mut stream, mut reply) = (TcpStream::connect(("127.0.0.1", self.port)).ok()?, String::new());
        write!(stream, "GET {path} HTTP/1.0\r\n\r\n").and_then(|()| stream.read_to_string(&mut reply)).ok()?;
        Some(reply)
    }

    /// The series that a query gives. It must parse.
    pub fn query(&self, query: &str) -> Vec<Value> {
        let encoded: String = url::form_urlencoded::byte_serialize(query.as_bytes()).collect();
        let reply = self.get(&format!("/api/v1/query?query={encoded}")).unwrap();
        let body: Value = serde_json::from_str(reply.split_once("\r\n\r\n").unwrap().1).unwrap();
        assert_eq!(body["status"], "success", "{query}: {body}");
        body["data"]["result"].as_array().unwrap().clone()
    }
}

impl Drop for Prometheus {
    fn drop(&mut self) {
        let _ = self.server.kill();
        let _ = self.server.wait();
    }
}
