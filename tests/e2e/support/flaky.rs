//! Faults in front of an HTTP server on loopback.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

#[derive(Clone, Copy, Debug)]
pub enum Fault {
    /// Answered without being acted on.
    Status(u16),
    /// Neither acted on nor answered.
    Hang,
    /// Acted on, and the connection closed without an answer.
    Drop,
}

/// Sees each request's first line, as `PUT /state/a.tfstate?x-id=PutObject HTTP/1.1`.
type Rule = Box<dyn FnMut(&str) -> Option<Fault> + Send>;

pub struct Flaky {
    pub url: String,
    rule: Arc<Mutex<Rule>>,
}

impl Flaky {
    pub fn before(port: u16) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let rule: Arc<Mutex<Rule>> = Arc::new(Mutex::new(Box::new(|_| None)));
        let (url, shared) = (format!("http://{}", listener.local_addr().unwrap()), rule.clone());
        std::thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let rule = shared.clone();
                std::thread::spawn(move || exchange(client, port, &rule));
            }
        });
        Self { url, rule }
    }

    pub fn rule(&self, rule: impl FnMut(&str) -> Option<Fault> + Send + 'static) {
        *self.rule.lock().unwrap() = Box::new(rule);
    }

    /// Lets the next `times` requests with this method and this in their path meet the fault.
    pub fn fail(&self, method: &'static str, part: &'static str, fault: Fault, mut times: usize) {
        self.rule(move |line| {
            let hit = times > 0 && line.starts_with(method) && line.contains(part);
            times -= usize::from(hit);
            hit.then_some(fault)
        });
    }

    pub fn mend(&self) {
        self.rule(|_| None);
    }
}

fn exchange(mut client: TcpStream, port: u16, rule: &Mutex<Rule>) -> std::io::Result<()> {
    let mut reader = BufReader::new(client.try_clone()?);
    let mut head: Vec<_> = reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let length = head.iter().find_map(|line| line.to_lowercase().strip_prefix("content-length: ")?.parse().ok());
    let mut body = vec![0; length.unwrap_or(0)];
    reader.read_exact(&mut body)?;
    let Some(first) = head.first() else { return Ok(()) };
    let fault = rule.lock().unwrap()(first);
    if let Some(Fault::Status(status)) = fault {
        let code = match status {
            403 => "AccessDenied",
            429 => "SlowDown",
            _ => "InternalError",
        };
        let body = format!("<Error><Code>{code}</Code><Message>made to fail</Message></Error>");
        return write!(
            client,
            "HTTP/1.1 {status} Fault\r\nConnection: close\r\nContent-Length: {}\r\n\r\n{body}",
            body.len()
        );
    } else if let Some(Fault::Hang) = fault {
        return reader.read_to_end(&mut body).map(drop);
    }
    head.retain(|line| !line.to_lowercase().starts_with("connection:"));
    let mut server = TcpStream::connect(("127.0.0.1", port))?;
    server.write_all(&[head.join("\r\n").as_bytes(), b"\r\nConnection: close\r\n\r\n", &body].concat())?;
    let mut reply = Vec::new();
    server.read_to_end(&mut reply)?;
    if fault.is_none() { client.write_all(&reply) } else { Ok(()) }
}
