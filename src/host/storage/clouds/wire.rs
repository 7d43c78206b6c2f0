//! Requests and replies, as the three clouds share them.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use http::{HeaderMap, Method};
use object_store::client::{HttpRequest, HttpRequestBody};
use serde::de::DeserializeOwned;
use serde_json::Value as Json;

use crate::host::{http as net, mask};
use crate::model::text::url_encode;
use crate::model::{Category, Failure, Owner, text};

pub fn encode_path(key: &str) -> String {
    key.split('/').map(url_encode).collect::<Vec<_>>().join("/")
}

/// Pairs with an empty value are left out.
pub fn encode_pairs(pairs: &[(&str, &str)]) -> String {
    let filled = pairs.iter().filter(|(_, value)| !value.is_empty());
    filled.map(|(name, value)| format!("{name}={}", url_encode(value))).collect::<Vec<_>>().join("&")
}

pub fn request(method: Method, url: &str, headers: &[(&str, &str)], body: &[u8]) -> Result<HttpRequest> {
    let url = url.trim_end_matches(['?', '&']);
    let shown = url.split('?').next().unwrap_or_default();
    let bad =
        || Failure::yaml(format!("cannot make a request to `{shown}`")).fix("Check the backend's names and endpoint.");
    let parsed = url::Url::parse(url).map_err(|_| bad())?;
    let mut builder = http::Request::builder().uri(parsed.as_str());
    if method == Method::PUT || method == Method::POST {
        builder = builder.header("content-length", body.len());
    }
    let builder = headers.iter().fold(builder.method(method), |builder, (name, value)| builder.header(*name, *value));
    Ok(builder.body(HttpRequestBody::from(body.to_vec())).map_err(|_| bad())?)
}

pub struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
}

/// Every request here is safe to repeat.
pub fn send(request: &HttpRequest) -> Result<Reply> {
    let host = request.uri().authority().map_or("", |authority| authority.as_str());
    let mut call = net::Request::new(request.method().clone(), host, &request.uri().to_string()).repeatable();
    if let Some(body) = request.body().as_bytes().filter(|body| !body.is_empty()) {
        call = call.body("application/octet-stream", body.clone());
    }
    for (name, value) in request.headers() {
        call = call.header(name.as_str(), value.to_str()?);
    }
    let net::Response { status, headers, body, .. } = call.send()?;
    Ok(Reply { status, headers, body })
}

impl Reply {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    pub fn mentions(&self, code: &str) -> bool {
        String::from_utf8_lossy(&self.body).contains(code) || self.header("x-ms-error-code") == Some(code)
    }

    /// The reply if it is a success. `doing` follows "cannot".
    pub fn ok(self, doing: &str) -> Result<Self> {
        if (200..300).contains(&self.status) {
            return Ok(self);
        }
        let sign_in = ["AADSTS", "ExpiredToken", "InvalidToken", "invalid_grant", "AccessDenied", "UnrecognizedClient"];
        let (category, fix) = match self.status {
            _ if self.status == 429 || self.mentions("SlowDown") => (Category::Throttle, "Run again later."),
            status if [401, 403].contains(&status) || sign_in.iter().any(|code| self.mentions(code)) => {
                (Category::Auth, "Check the credentials, and that they may list and read there.")
            }
            500.. => (Category::Network, "Run again later."),
            _ => (Category::Backend, "Check that the bucket, container or table exists under that name."),
        };
        let text = mask::apply(&String::from_utf8_lossy(&self.body)).into_owned();
        let between = |open: &str, close: &str| Some(text.split_once(open)?.1.split_once(close)?.0);
        // The rest of an XML error repeats the signed request.
        let (code, detail) = match between("<Code>", "</Code>") {
            Some(code) => (format!(" {code}"), between("<Message>", "</Message>").unwrap_or_default()),
            None => (String::new(), text.as_str()),
        };
        let failure = Failure::new(category, Owner::Cloud, format!("cannot {doing}: HTTP {}{code}", self.status));
        Err(failure.detail(detail.chars().take(600).collect::<String>()).fix(fix).into())
    }

    /// `root` is the element that it must hold, so that a proxy's page is not taken for an empty list.
    pub fn xml<T: DeserializeOwned>(self, doing: &str, root: &str) -> Result<T> {
        let text = String::from_utf8_lossy(&self.ok(doing)?.body).into_owned();
        let parsed = quick_xml::de::from_str(text.trim_start_matches('\u{feff}')).ok();
        parsed.filter(|_| text.contains(root)).ok_or_else(|| garbled(doing))
    }

    pub fn json<T: DeserializeOwned>(self, doing: &str) -> Result<T> {
        serde_json::from_slice(&self.ok(doing)?.body).map_err(|_| garbled(doing))
    }

    /// The secret at a JSON pointer, which the masker learns.
    pub fn secret(self, doing: &str, pointer: &str) -> Result<String> {
        let reply: Json = self.json(doing)?;
        let secret = reply.pointer(pointer).and_then(Json::as_str).ok_or_else(|| garbled(doing))?;
        mask::add(secret);
        printable(secret.to_owned())
    }
}

pub fn garbled(doing: &str) -> anyhow::Error {
    let failure = Failure::new(Category::Backend, Owner::Cloud, format!("cannot {doing}: the reply is not understood"));
    failure.fix("Check the endpoint, and any proxy in front of it.").into()
}

pub fn denied(message: impl Into<String>) -> Failure {
    Failure::new(Category::Auth, Owner::Cloud, message)
}

/// The signers panic on a credential that cannot stand in a header.
pub fn printable(credential: String) -> Result<String> {
    if credential.bytes().all(|byte| byte.is_ascii_graphic()) {
        return Ok(credential);
    }
    Err(denied("a storage credential holds a space, a line break or another stray character")
        .fix("Set it again.")
        .into())
}

pub fn post_form(url: &str, fields: &[(&str, &str)]) -> Result<Reply> {
    send(&form(url, fields)?)
}

pub fn form(url: &str, fields: &[(&str, &str)]) -> Result<HttpRequest> {
    let headers = [("content-type", "application/x-www-form-urlencoded")];
    request(Method::POST, url, &headers, encode_pairs(fields).as_bytes())
}

pub fn read_secret(path: &str) -> Result<String> {
    let bytes = std::fs::read(path).map_err(|error| denied(format!("cannot read {path}: {error}")))?;
    Ok(text::decode(&bytes).trim().to_owned())
}

/// Asks one of `object_store`'s credential providers.
pub fn provided<T>(provider: &dyn object_store::CredentialProvider<Credential = T>) -> Result<Arc<T>> {
    let credential = net::block_on(provider.get_credential())?;
    Ok(credential.map_err(|error| denied("cannot sign in to the storage service").detail(error.to_string()))?)
}

/// Bounds the attempts of those providers, which by default go on for three minutes.
pub fn few_retries() -> object_store::RetryConfig {
    object_store::RetryConfig { max_retries: 2, retry_timeout: Duration::from_secs(30), ..Default::default() }
}
