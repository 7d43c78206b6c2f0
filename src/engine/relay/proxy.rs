//! Passing gRPC calls from the engine to a provider.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use bytes::Bytes;
use h2::client::SendRequest;
use h2::server::SendResponse;
use h2::{Reason, RecvStream, SendStream};
use http::{HeaderMap, HeaderValue, Request, Response};
use tokio::net::{UnixListener, UnixStream};

use super::trim::Schemas;
use crate::host::disk;

/// So large that a schema of tens of megabytes does not wait for acknowledgements.
const WINDOW: u32 = 1 << 26;

pub struct Route {
    pub provider: PathBuf,
    /// The folder for trimmed schemas.
    pub kept: PathBuf,
    pub words: BTreeSet<String>,
}

pub async fn serve(listener: std::os::unix::net::UnixListener, route: Arc<Route>) -> Result<()> {
    listener.set_nonblocking(true)?;
    let listener = UnixListener::from_std(listener)?;
    loop {
        tokio::spawn(connection(listener.accept().await?.0, route.clone()));
    }
}

async fn connection(socket: UnixStream, route: Arc<Route>) -> Result<()> {
    let mut client = h2::client::Builder::new();
    client.initial_window_size(WINDOW).initial_connection_window_size(WINDOW);
    let (provider, traffic) = client.handshake(UnixStream::connect(&route.provider).await?).await?;
    tokio::spawn(traffic);
    let mut server = h2::server::Builder::new();
    let mut engine =
        server.initial_window_size(WINDOW).initial_connection_window_size(WINDOW).handshake(socket).await?;
    while let Some(accepted) = engine.accept().await {
        let (request, mut reply) = accepted?;
        let (provider, route) = (provider.clone(), route.clone());
        tokio::spawn(async move {
            if call(request, &mut reply, provider, &route).await.is_err() {
                reply.send_reset(Reason::INTERNAL_ERROR);
            }
        });
    }
    Ok(())
}

async fn call(
    request: Request<RecvStream>,
    reply: &mut SendResponse<Bytes>,
    provider: SendRequest<Bytes>,
    route: &Route,
) -> Result<()> {
    let schemas = Schemas::asked_by(request.uri().path());
    if let Some(message) = schemas.and_then(|schemas| std::fs::read(route.kept.join(schemas.file())).ok()) {
        let mut body =
            reply.send_response(Response::builder().header("content-type", "application/grpc").body(())?, false)?;
        body.send_data(message.into(), false)?;
        let status = (http::HeaderName::from_static("grpc-status"), HeaderValue::from_static("0"));
        return Ok(body.send_trailers(HeaderMap::from_iter([status]))?);
    }

    let (head, body) = request.into_parts();
    let (response, upstream) = provider.ready().await?.send_request(Request::from_parts(head, ()), false)?;
    tokio::spawn(pass(body, upstream));
    let (head, mut body) = response.await?.into_parts();
    // An error without a message is all in the headers, which must then end the stream.
    let ended = head.headers.contains_key("grpc-status");
    let mut downstream = reply.send_response(Response::from_parts(head, ()), ended)?;
    let Some(schemas) = schemas.filter(|_| !ended) else {
        return if ended { Ok(()) } else { pass(body, downstream).await };
    };

    let mut message = Vec::new();
    while let Some(chunk) = next(&mut body).await? {
        message.extend_from_slice(&chunk);
    }
    let trailers = body.trailers().await?.unwrap_or_default();
    if let Some(trimmed) = schemas.trim(&message, &route.words) {
        let optional = trimmed.optional || route.kept.join(Schemas::Types.file()).exists();
        if optional && !trimmed.has_diagnostics && trailers.get("grpc-status").is_some_and(|status| status == "0") {
            // Without the copy, the next command only asks again.
            let _ = disk::save_private(&route.kept.join(schemas.file()), &trimmed.message);
        }
        message = trimmed.message;
    }
    downstream.send_data(message.into(), false)?;
    Ok(downstream.send_trailers(trailers)?)
}

async fn next(stream: &mut RecvStream) -> Result<Option<Bytes>> {
    let Some(chunk) = stream.data().await.transpose()? else { return Ok(None) };
    stream.flow_control().release_capacity(chunk.len())?;
    Ok(Some(chunk))
}

async fn pass(mut from: RecvStream, mut to: SendStream<Bytes>) -> Result<()> {
    while let Some(chunk) = next(&mut from).await? {
        to.send_data(chunk, false)?;
    }
    match from.trailers().await? {
        Some(trailers) => Ok(to.send_trailers(trailers)?),
        None => Ok(to.send_data(Bytes::new(), true)?),
    }
}
