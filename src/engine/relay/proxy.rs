//! Passing gRPC calls from the engine to a provider.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::Sender;
use std::time::Duration;

use anyhow::Result;
use bytes::Bytes;
use h2::client::SendRequest;
use h2::server::SendResponse;
use h2::{Reason, RecvStream, SendStream};
use http::{HeaderMap, HeaderValue, Request, Response};
use tokio::net::{UnixListener, UnixStream};
use tokio::sync::{OnceCell, SetOnce};
use tokio::task::JoinSet;

use super::provider::{Ending, Provider};
use super::trim::Schemas;
use crate::host::disk;

/// So large that a schema of tens of megabytes does not wait for acknowledgements.
const WINDOW: u32 = 1 << 26;

pub struct Route {
    provider: Arc<Provider>,
    /// The folder for trimmed schemas.
    kept: PathBuf,
    words: BTreeSet<String>,
    ends: Sender<Ending>,
    /// Whether the provider has had a call that may have changed it.
    used: AtomicBool,
}

/// The provider's side of one connection of the engine's.
#[derive(Default)]
struct Upstream {
    client: OnceCell<SendRequest<Bytes>>,
    connected: SetOnce<SendRequest<Bytes>>,
}

/// What a call means for the provider's process.
#[derive(Debug, PartialEq)]
enum Effect {
    /// It only waits for what the provider may print or ask, so it is no reason to start one.
    Listens,
    Asks,
    Ends,
    Uses,
}

impl Effect {
    fn of(path: &str) -> Self {
        match path.rsplit('/').next().unwrap_or_default() {
            "StreamStdio" | "StartStream" => Self::Listens,
            "Shutdown" => Self::Ends,
            "GetMetadata" | "GetFunctions" | "PrepareProviderConfig" => Self::Asks,
            method if method.starts_with("Validate") || Schemas::asked_by(path).is_some() => Self::Asks,
            _ => Self::Uses,
        }
    }
}

impl Route {
    pub fn new(provider: Arc<Provider>, kept: &Path, words: BTreeSet<String>, ends: Sender<Ending>) -> Self {
        Self { provider, kept: kept.to_owned(), words, ends, used: false.into() }
    }
}

impl Upstream {
    async fn connect(&self, provider: Arc<Provider>) -> Result<SendRequest<Bytes>> {
        let connect = async || {
            let socket = tokio::task::spawn_blocking(move || provider.socket()).await??;
            let mut builder = h2::client::Builder::new();
            builder.initial_window_size(WINDOW).initial_connection_window_size(WINDOW);
            let (client, traffic) = builder.handshake(UnixStream::connect(socket).await?).await?;
            tokio::spawn(traffic);
            let _ = self.connected.set(client.clone());
            Ok(client)
        };
        self.client.get_or_try_init(connect).await.cloned()
    }
}

pub async fn serve(listener: std::os::unix::net::UnixListener, route: Arc<Route>) -> Result<()> {
    listener.set_nonblocking(true)?;
    let listener = UnixListener::from_std(listener)?;
    loop {
        tokio::spawn(connection(listener.accept().await?.0, route.clone()));
    }
}

async fn connection(socket: UnixStream, route: Arc<Route>) -> Result<()> {
    let mut server = h2::server::Builder::new();
    let mut engine =
        server.initial_window_size(WINDOW).initial_connection_window_size(WINDOW).handshake(socket).await?;
    // The calls end with the connection, or one that still listens would take the next engine's lines.
    let (upstream, mut calls) = (Arc::new(Upstream::default()), JoinSet::new());
    while let Some(accepted) = engine.accept().await {
        let (request, mut reply) = accepted?;
        let (upstream, route) = (upstream.clone(), route.clone());
        calls.spawn(async move {
            if call(request, &mut reply, &upstream, &route).await.is_err() {
                // If the provider has crashed, this process ends first, and the engine then knows it for a crash.
                tokio::time::sleep(Duration::from_secs(1)).await;
                reply.send_reset(Reason::INTERNAL_ERROR);
            }
        });
        while calls.try_join_next().is_some() {}
    }
    Ok(())
}

fn answer(reply: &mut SendResponse<Bytes>, message: Vec<u8>) -> Result<()> {
    let head = Response::builder().header("content-type", "application/grpc").body(())?;
    let mut body = reply.send_response(head, false)?;
    body.send_data(message.into(), false)?;
    let status = (http::HeaderName::from_static("grpc-status"), HeaderValue::from_static("0"));
    Ok(body.send_trailers(HeaderMap::from_iter([status]))?)
}

async fn call(
    request: Request<RecvStream>,
    reply: &mut SendResponse<Bytes>,
    upstream: &Upstream,
    route: &Route,
) -> Result<()> {
    let schemas = Schemas::asked_by(request.uri().path());
    if let Some(message) = schemas.and_then(|schemas| std::fs::read(route.kept.join(schemas.file())).ok()) {
        return answer(reply, message);
    }
    let provider = match Effect::of(request.uri().path()) {
        Effect::Listens => upstream.connected.wait().await.clone(),
        Effect::Ends if !route.used.load(Ordering::SeqCst) => {
            route.ends.send(Ending::Returned)?;
            // An empty message is its five bytes of framing.
            return answer(reply, vec![0; 5]);
        }
        effect => {
            route.used.fetch_or(effect == Effect::Uses, Ordering::SeqCst);
            upstream.connect(route.provider.clone()).await?
        }
    };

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

#[cfg(test)]
mod tests {
    use super::Effect;

    #[test]
    fn a_call_that_is_not_known_to_leave_the_provider_alone_uses_it() {
        for (path, effect) in [
            ("/tfplugin5.Provider/GetSchema", Effect::Asks),
            ("/tfplugin6.Provider/ValidateResourceConfig", Effect::Asks),
            ("/plugin.GRPCStdio/StreamStdio", Effect::Listens),
            ("/plugin.GRPCController/Shutdown", Effect::Ends),
            ("/tfplugin5.Provider/Configure", Effect::Uses),
            ("/tfplugin6.Provider/ConfigureProvider", Effect::Uses),
            ("/tfplugin5.Provider/Stop", Effect::Uses),
            ("/tfplugin7.Provider/Unheard", Effect::Uses),
        ] {
            assert_eq!(Effect::of(path), effect, "{path}");
        }
    }
}
