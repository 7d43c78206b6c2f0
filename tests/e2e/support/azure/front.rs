//! An HTTPS proxy that ends TLS and hands each known host to a plain server on loopback.
//! Azure's clients speak only HTTPS, to host names that hold the account.

use std::io::{ErrorKind, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;
use std::time::Duration;

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{ServerConfig, ServerConnection, StreamOwned};

use crate::support::Sandbox;
use crate::support::run::Run;

/// Points the sandbox at a new proxy for these hosts and ports. Any other host is refused.
pub fn start(sandbox: &mut Sandbox, routes: Vec<(&'static str, u16)>) {
    let names: Vec<_> = routes.iter().map(|(host, _)| format!("DNS:{host}")).collect();
    let make = |name: &str, extra: &str| {
        let key = "-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes";
        let args = format!("req -x509 -days 2 {key} -subj /CN={name} -keyout {name}.key -out {name}.pem {extra}");
        Run::of(sandbox.command("openssl").current_dir(sandbox.dir.path()).args(args.split_whitespace())).ok();
    };
    make("ca", "");
    let extensions = format!("-addext basicConstraints=CA:FALSE -addext subjectAltName={}", names.join(","));
    make("front", &format!("-CA ca.pem -CAkey ca.key {extensions}"));
    let chain = vec![CertificateDer::from_pem_file(sandbox.beside("front.pem")).unwrap()];
    let key = PrivateKeyDer::from_pem_file(sandbox.beside("front.key")).unwrap();
    #[expect(deprecated, reason = "ring builds in a fraction of the time of the default provider")]
    let builder = ServerConfig::builder_with_provider(rustls::crypto::ring::default_provider().into());
    let builder = builder.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
    let config = Arc::new(builder.with_single_cert(chain, key).unwrap());

    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let authority = sandbox.beside("ca.pem").display().to_string();
    sandbox.set("HTTPS_PROXY", &format!("http://{}", listener.local_addr().unwrap())).set("SSL_CERT_FILE", &authority);
    std::thread::spawn(move || {
        for client in listener.incoming().flatten() {
            let (config, routes) = (config.clone(), routes.clone());
            std::thread::spawn(move || tunnel(client, config, &routes));
        }
    });
}

fn tunnel(mut client: TcpStream, config: Arc<ServerConfig>, routes: &[(&str, u16)]) -> std::io::Result<()> {
    let (mut head, mut byte) = (Vec::new(), [0]);
    while !head.ends_with(b"\r\n\r\n") {
        client.read_exact(&mut byte)?;
        head.extend(byte);
    }
    let Some((_, port)) = routes.iter().find(|(host, _)| head.starts_with(format!("CONNECT {host}:").as_bytes()))
    else {
        return client.write_all(b"HTTP/1.1 403 Forbidden\r\n\r\n");
    };
    client.write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
    let mut server = TcpStream::connect(("127.0.0.1", *port))?;
    // One TLS session cannot be split between two threads, so this one takes turns.
    for socket in [&client, &server] {
        socket.set_read_timeout(Some(Duration::from_millis(10)))?;
    }
    let mut client = StreamOwned::new(ServerConnection::new(config).unwrap(), client);
    while relay(&mut client, &mut server)? && relay(&mut server, &mut client)? {}
    Ok(())
}

/// False once the reader has ended.
fn relay(from: &mut impl Read, to: &mut impl Write) -> std::io::Result<bool> {
    let mut buffer = [0; 65536];
    match from.read(&mut buffer) {
        Ok(0) => Ok(false),
        Ok(read) => to.write_all(&buffer[..read]).and_then(|()| to.flush()).map(|()| true),
        Err(error) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => Ok(true),
        Err(error) => Err(error),
    }
}
