//! Google Cloud Storage, through the JSON API that the engine uses too.

use anyhow::Result;
use http::Method;
use serde::Deserialize;
use serde_json::Value as Json;

use super::wire::Reply;
use super::{google, wire};
use crate::host::storage::fresh::Fresh;
use crate::host::storage::lookup::Lookup;
use crate::host::storage::{Object, Service};
use crate::model::Time;
use crate::model::text::url_encode;

pub struct Gcs {
    token: Fresh<String>,
    bucket: String,
    /// Without `/storage/v1`.
    endpoint: String,
    kms_key: String,
}

impl Gcs {
    pub fn open(lookup: &Lookup) -> Result<Self> {
        lookup.refuse(&["encryption_key", "universe_domain"], &["GOOGLE_ENCRYPTION_KEY"])?;
        let vars =
            ["GOOGLE_BACKEND_STORAGE_CUSTOM_ENDPOINT", "GOOGLE_STORAGE_CUSTOM_ENDPOINT", "STORAGE_EMULATOR_HOST"];
        let endpoint = match lookup.get("storage_custom_endpoint", &vars) {
            None => "https://storage.googleapis.com".to_owned(),
            Some(url) if url.contains("://") => url.trim_end_matches('/').trim_end_matches("/storage/v1").to_owned(),
            Some(host) => format!("http://{host}"),
        };
        Ok(Self {
            token: google::tokens(lookup)?,
            bucket: lookup.required("bucket")?,
            kms_key: lookup.get("kms_encryption_key", &["GOOGLE_KMS_ENCRYPTION_KEY"]).unwrap_or_default(),
            endpoint,
        })
    }

    fn call(&self, method: Method, path: &str, query: &[(&str, &str)], body: &[u8]) -> Result<Reply> {
        let bearer = format!("Bearer {}", self.token.get()?);
        let mut headers = vec![("authorization", bearer.as_str())];
        let mut api = "storage/v1";
        if method == Method::POST {
            api = "upload/storage/v1";
            headers.push(("content-type", "application/octet-stream"));
        }
        let url = format!("{}/{api}/b/{}{path}?{}", self.endpoint, url_encode(&self.bucket), wire::encode_pairs(query));
        wire::send(&wire::request(method, &url, &headers, body)?)
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Page {
    kind: String,
    #[serde(default)]
    items: Vec<Listed>,
    next_page_token: Option<String>,
}

#[derive(Deserialize)]
struct Listed {
    name: String,
    generation: Option<String>,
    #[serde(rename = "timeCreated")]
    created: Option<Time>,
}

impl Service for Gcs {
    fn name(&self) -> String {
        format!("gs://{}", self.bucket)
    }

    fn list(&self, prefix: &str, versions: bool) -> Result<Vec<Object>> {
        let doing = format!("list {}/{prefix}", self.name());
        let (mut objects, mut token) = (Vec::new(), String::new());
        loop {
            let query = [("prefix", prefix), ("versions", if versions { "true" } else { "" }), ("pageToken", &token)];
            let page: Page = self.call(Method::GET, "/o", &query, b"")?.json(&doing)?;
            let object = |item: Listed| Object {
                key: item.name,
                modified: item.created,
                version: item.generation,
                ..Object::default()
            };
            objects.extend(page.items.into_iter().map(object));
            match page.next_page_token.filter(|next| !next.is_empty()) {
                _ if !page.kind.starts_with("storage#") => return Err(wire::garbled(&doing)),
                None => return Ok(objects),
                Some(next) if next == token => return Err(wire::garbled(&doing)),
                Some(next) => token = next,
            }
        }
    }

    fn get(&self, key: &str, version: Option<&str>) -> Result<Option<Vec<u8>>> {
        let query = [("alt", "media"), ("generation", version.unwrap_or_default())];
        let reply = self.call(Method::GET, &format!("/o/{}", url_encode(key)), &query, b"")?;
        if reply.status == 404 && !reply.mentions("bucket does not exist") {
            return Ok(None);
        }
        Ok(Some(reply.ok(&format!("read {}/{key}", self.name()))?.body))
    }

    fn create(&self, key: &str, bytes: &[u8]) -> Result<bool> {
        let query = [("uploadType", "media"), ("name", key), ("ifGenerationMatch", "0"), ("kmsKeyName", &self.kms_key)];
        let reply = self.call(Method::POST, "/o", &query, bytes)?;
        Ok(reply.status != 412 && reply.ok(&format!("write {}/{key}", self.name())).map(|_| true)?)
    }

    fn delete(&self, key: &str) -> Result<()> {
        let reply = self.call(Method::DELETE, &format!("/o/{}", url_encode(key)), &[], b"")?;
        reply.ok(&format!("delete {}/{key}", self.name())).map(drop)
    }

    fn versioning(&self) -> Result<Option<bool>> {
        let reply = self.call(Method::GET, "", &[], b"")?;
        if reply.status == 403 {
            return Ok(None);
        }
        let bucket: Json = reply.json(&format!("read the settings of {}", self.name()))?;
        Ok(Some(bucket["versioning"]["enabled"] == true))
    }
}
