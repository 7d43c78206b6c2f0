//! moto, an AWS emulator, for the real AWS provider and the s3 backend.

use std::io::{Read, Write};
use std::net::TcpStream;

use super::Sandbox;
use super::daemon::Daemon;

pub struct Moto {
    pub port: u16,
    _server: Daemon,
}

impl Moto {
    /// Settings for a `config.yaml` that keeps its state in the bucket `state`.
    pub const CONFIG: &str =
        "backend: { type: s3, bucket: state, prefix: test, region: us-east-1, use_path_style: true }
providers: { aws: { config: { region: us-east-1, s3_use_path_style: true } } }";

    /// Starts a server with the bucket `state`, and points the sandbox at it.
    pub fn start(sandbox: &mut Sandbox) -> Self {
        let port = super::free_port();
        let moto =
            Self { port, _server: Daemon::start(sandbox, "moto_server", &format!("-H 127.0.0.1 -p {port}"), port) };
        assert_eq!(moto.request("PUT", "s3", "/state", "").0, 200);
        let url = format!("http://127.0.0.1:{port}");
        // The S3 Control client puts the account in front of the host name, so moto is its proxy.
        sandbox
            .set("AWS_ENDPOINT_URL", &url)
            .set("HTTP_PROXY", &url)
            .set("AWS_ENDPOINT_URL_S3_CONTROL", "http://s3-control.test");
        moto
    }

    /// Turns versioning on in the bucket `state`.
    pub fn keep_versions(&self) {
        let enabled = "<VersioningConfiguration><Status>Enabled</Status></VersioningConfiguration>";
        assert_eq!(self.request("PUT", "s3", "/state?versioning", enabled).0, 200);
    }

    /// Calls a service behind Y-IaC's back, and gives the status and the body.
    pub fn request(&self, method: &str, service: &str, path: &str, body: &str) -> (u16, String) {
        let kind = if service == "s3" { "application/octet-stream" } else { "application/x-www-form-urlencoded" };
        let mut stream = TcpStream::connect(("127.0.0.1", self.port)).unwrap();
        let signature = format!(
            "AWS4-HMAC-SHA256 Credential=test/20260101/us-east-1/{service}/aws4_request, SignedHeaders=host, Signature=0"
        );
        let head = format!("Host: 127.0.0.1:{}\r\nAuthorization: {signature}\r\nContent-Type: {kind}", self.port);
        write!(stream, "{method} {path} HTTP/1.0\r\n{head}\r\nContent-Length: {}\r\n\r\n{body}", body.len()).unwrap();
        let mut reply = String::new();
        stream.read_to_string(&mut reply).unwrap();
        (reply[9..12].parse().unwrap(), reply.split_once("\r\n\r\n").unwrap().1.to_owned())
    }
}
