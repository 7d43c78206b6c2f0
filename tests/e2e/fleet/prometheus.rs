//! A real Prometheus on loopback that accepts remote writes.

use std::io::{Read, Write};
use std::net::TcpStream;

use serde_json::Value;

use crate::support::daemon::Daemon;
use crate::support::{Sandbox, eventually, free_port};

pub struct Prometheus {
    pub port: u16,
    _server: Daemon,
}

impl Prometheus {
    pub fn start(sandbox: &Sandbox) -> Self {
        let port = free_port();
        sandbox.write("../prometheus.yml", "{}");
        let flags = "--config.file=prometheus.yml --storage.tsdb.path=tsdb --web.enable-remote-write-receiver";
        let args = format!("{flags} --web.listen-address=127.0.0.1:{port}");
        let prometheus = Self { port, _server: Daemon::start(sandbox, "prometheus", &args, port) };
        eventually("prometheus ready", || prometheus.get("/-/ready").filter(|reply| reply.contains(" 200 OK")));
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
