//! An HTTP server on loopback, on which the stand-ins are built.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use serde_json::Value;

#[derive(Clone, Debug)]
pub struct Request {
    pub method: String,
    pub path: String,
    pub query: BTreeMap<String, String>,
    /// By lower-case name.
    pub headers: BTreeMap<String, String>,
    pub body: Vec<u8>,
}

impl Request {
    pub fn form(&self) -> BTreeMap<String, String> {
        url::form_urlencoded::parse(&self.body).into_owned().collect()
    }

    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap_or(Value::Null)
    }
}

pub struct Reply {
    pub status: u16,
    pub headers: Vec<(String, String)>,
    pub body: Vec<u8>,
}

impl Reply {
    pub fn bytes(status: u16, body: impl Into<Vec<u8>>) -> Self {
        Self { status, headers: Vec::new(), body: body.into() }
    }

    pub fn json(status: u16, body: &Value) -> Self {
        Self::bytes(status, body.to_string()).header("Content-Type", "application/json")
    }

    /// Breaks the exchange after the request has been acted on.
    pub fn dropped() -> Self {
        Self::bytes(0, "")
    }

    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.push((name.to_owned(), value.to_owned()));
        self
    }
}

pub struct Server {
    pub url: String,
    seen: Arc<Mutex<Vec<Request>>>,
    server: Arc<tiny_http::Server>,
}

impl Server {
    pub fn start(mut handle: impl FnMut(&Request) -> Reply + Send + 'static) -> Self {
        let server = Arc::new(tiny_http::Server::http("127.0.0.1:0").unwrap());
        let seen = Arc::new(Mutex::new(Vec::new()));
        let (listener, log) = (server.clone(), seen.clone());
        std::thread::spawn(move || {
            for mut incoming in listener.incoming_requests() {
                let request = read(&mut incoming);
                log.lock().unwrap().push(request.clone());
                respond(incoming, handle(&request));
            }
        });
        Self { url: format!("http://{}", server.server_addr()), seen, server }
    }

    pub fn port(&self) -> u16 {
        self.server.server_addr().to_ip().unwrap().port()
    }

    /// The requests since the last call.
    pub fn take(&self) -> Vec<Request> {
        std::mem::take(&mut self.seen.lock().unwrap())
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.server.unblock();
    }
}

fn read(incoming: &mut tiny_http::Request) -> Request {
    let mut body = Vec::new();
    let _ = incoming.as_reader().read_to_end(&mut body);
    let (path, query) = incoming.url().split_once('?').unwrap_or((incoming.url(), ""));
    let header = |header: &tiny_http::Header| (header.field.to_string().to_lowercase(), header.value.to_string());
    Request {
        method: incoming.method().to_string(),
        path: path.to_owned(),
        query: url::form_urlencoded::parse(query.as_bytes()).into_owned().collect(),
        headers: incoming.headers().iter().map(header).collect(),
        body,
    }
}

fn respond(incoming: tiny_http::Request, reply: Reply) {
    if reply.status == 0 {
        let mut socket = incoming.into_writer();
        let _ = socket.write_all(b"\0\r\n\r\n").and_then(|()| socket.flush());
        return;
    }
    let mut response = tiny_http::Response::from_data(reply.body).with_status_code(reply.status);
    for (name, value) in reply.headers {
        response.add_header(tiny_http::Header::from_bytes(name, value).unwrap());
    }
    let _ = incoming.respond(response);
}
