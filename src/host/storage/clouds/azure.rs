//! Azure Blob Storage.

use std::collections::BTreeMap;

use anyhow::Result;
use http::Method;
use object_store::azure::{AzureAccessKey, AzureAuthorizer, AzureCredential, split_sas};
use serde::Deserialize;
use serde_json::Value as Json;

use super::entra::{self, Cloud, Identity};
use super::wire::{self, Reply};
use crate::host::storage::fresh::Fresh;
use crate::host::storage::lookup::Lookup;
use crate::host::storage::{Object, Service, Unsupported};
use crate::model::text::url_encode;

pub struct Azure {
    credential: Fresh<AzureCredential>,
    account: String,
    container: String,
    endpoint: String,
    managed: Option<Account>,
}

/// The storage account as Resource Manager knows it.
#[derive(Clone)]
struct Account {
    identity: Identity,
    audience: String,
    url: String,
}

impl Account {
    fn call(&self, method: Method, path: &str) -> Result<Reply> {
        let bearer = format!("Bearer {}", self.identity.token(&self.audience)?);
        let url = format!("{}/{path}?api-version=2023-05-01", self.url);
        wire::send(&wire::request(method, &url, &[("authorization", &bearer)], b"")?)
    }
}

fn shared_key(key: &str) -> Result<AzureCredential> {
    let key =
        AzureAccessKey::try_new(key).map_err(|_| wire::denied("the storage account's access key is not Base64"))?;
    Ok(AzureCredential::AccessKey(key))
}

impl Azure {
    pub fn open(lookup: &Lookup) -> Result<Self> {
        let keys = ["customer_provided_key", "lookup_blob_endpoint"];
        lookup.refuse(&keys, &["ARM_CUSTOMER_PROVIDED_KEY", "ARM_USE_DNS_ZONE_ENDPOINT"])?;
        let (account, container) = (lookup.required("storage_account_name")?, lookup.required("container_name")?);
        let account = wire::printable(account)?;
        let cloud = Cloud::find(lookup)?;
        let identity = Identity::find(lookup, &cloud);
        let managed = || {
            let identity = identity.as_ref().ok().filter(|identity| !identity.is_managed())?.clone();
            let subscription = url_encode(&lookup.get("subscription_id", &["ARM_SUBSCRIPTION_ID"])?);
            let group = url_encode(&lookup.option("resource_group_name")?);
            let path = format!("resourceGroups/{group}/providers/Microsoft.Storage/storageAccounts/{account}");
            let url = format!("{}/subscriptions/{subscription}/{path}", cloud.manager);
            Some(Account { identity, audience: cloud.manager_audience.clone(), url })
        };
        let managed = managed();
        let by_token = lookup.flag("use_azuread_auth", &["ARM_USE_AZUREAD"]) == Some(true)
            || lookup.option("resource_group_name").is_none();
        let credential = if let Some(key) = lookup.get("access_key", &["ARM_ACCESS_KEY"]) {
            Fresh::new(move || shared_key(&key))
        } else if let Some(sas) = lookup.get("sas_token", &["ARM_SAS_TOKEN"]) {
            let malformed = |_| wire::denied("the SAS token is malformed");
            Fresh::new(move || Ok(AzureCredential::SASToken(split_sas(&sas).map_err(malformed)?)))
        } else if by_token {
            let identity = identity?;
            Fresh::new(move || identity.token(entra::STORAGE).map(AzureCredential::BearerToken))
        } else {
            identity?;
            let lacking = "looking up the account's key with a managed identity, or without `subscription_id`";
            let (account, doing) = (managed.clone(), format!("list the keys of {account}"));
            let account = account.ok_or_else(|| Unsupported(lacking.into()))?;
            Fresh::new(move || shared_key(&account.call(Method::POST, "listKeys")?.secret(&doing, "/keys/0/value")?))
        };
        // No backend has this option; an archive's URL may.
        let endpoint = lookup.option("blob_endpoint").map(|url| url.trim_end_matches('/').to_owned());
        let endpoint = endpoint.unwrap_or_else(|| format!("https://{account}.blob.{}", cloud.storage_suffix));
        Ok(Self { credential, account, container, endpoint, managed })
    }

    fn call(&self, method: Method, key: &str, query: &str, headers: &[(&str, &str)], body: &[u8]) -> Result<Reply> {
        let path = wire::encode_path(format!("{}/{key}", self.container).trim_end_matches('/'));
        let mut request = wire::request(method, &format!("{}/{path}?{query}", self.endpoint), headers, body)?;
        AzureAuthorizer::new(&*self.credential.get()?, &self.account).try_authorize(&mut request)?;
        wire::send(&request)
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Page {
    blobs: Blobs,
    next_marker: Option<String>,
}

#[derive(Deserialize)]
struct Blobs {
    #[serde(rename = "Blob", default)]
    blobs: Vec<Blob>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Blob {
    name: String,
    version_id: Option<String>,
    snapshot: Option<String>,
    properties: Properties,
    #[serde(default)]
    metadata: BTreeMap<String, String>,
}

#[derive(Deserialize)]
struct Properties {
    #[serde(rename = "Last-Modified")]
    modified: Option<String>,
    #[serde(rename = "LeaseStatus")]
    lease: Option<String>,
}

/// Sets a snapshot's time apart from a version's ID, which is a time too.
const SNAPSHOT: &str = "snapshot-";

impl From<Blob> for Object {
    fn from(blob: Blob) -> Self {
        let modified = blob.properties.modified.and_then(|text| chrono::DateTime::parse_from_rfc2822(&text).ok());
        let snapshot = blob.snapshot.filter(|time| !time.is_empty()).map(|time| format!("{SNAPSHOT}{time}"));
        Self {
            key: blob.name,
            modified: modified.map(Into::into),
            version: snapshot.or(blob.version_id),
            leased: blob.properties.lease.as_deref() == Some("locked"),
            metadata: blob.metadata.into_iter().map(|(name, value)| (name.to_lowercase(), value)).collect(),
        }
    }
}

impl Service for Azure {
    fn name(&self) -> String {
        format!("az://{}/{}", self.account, self.container)
    }

    fn list(&self, prefix: &str, versions: bool) -> Result<Vec<Object>> {
        let doing = format!("list {}/{prefix}", self.name());
        let include = if versions { "snapshots,versions" } else { "metadata" };
        let (mut objects, mut marker) = (Vec::new(), String::new());
        loop {
            let pairs = [("include", include), ("prefix", prefix), ("marker", &marker)];
            let query = format!("restype=container&comp=list&{}", wire::encode_pairs(&pairs));
            let page: Page = self.call(Method::GET, "", &query, &[], b"")?.xml(&doing, "EnumerationResults")?;
            let listed = page.blobs.blobs.into_iter().map(Object::from);
            // An account with a hierarchical namespace lists its folders too.
            objects.extend(listed.filter(|object| !object.metadata.contains_key("hdi_isfolder")));
            match page.next_marker.filter(|next| !next.is_empty()) {
                None => return Ok(objects),
                Some(next) if next == marker => return Err(wire::garbled(&doing)),
                Some(next) => marker = next,
            }
        }
    }

    fn get(&self, key: &str, version: Option<&str>) -> Result<Option<Vec<u8>>> {
        let version = version.unwrap_or_default();
        let which = version.strip_prefix(SNAPSHOT).map_or(("versionid", version), |time| ("snapshot", time));
        let reply = self.call(Method::GET, key, &wire::encode_pairs(&[which]), &[], b"")?;
        if reply.status == 404 && reply.mentions("BlobNotFound") {
            return Ok(None);
        }
        Ok(Some(reply.ok(&format!("read {}/{key}", self.name()))?.body))
    }

    fn create(&self, key: &str, bytes: &[u8]) -> Result<bool> {
        let headers =
            [("if-none-match", "*"), ("x-ms-blob-type", "BlockBlob"), ("content-type", "application/octet-stream")];
        let reply = self.call(Method::PUT, key, "", &headers, bytes)?;
        let taken = reply.status == 412 || (reply.status == 409 && reply.mentions("BlobAlreadyExists"));
        Ok(!taken && reply.ok(&format!("write {}/{key}", self.name())).map(|_| true)?)
    }

    fn delete(&self, key: &str) -> Result<()> {
        self.call(Method::DELETE, key, "", &[], b"")?.ok(&format!("delete {}/{key}", self.name())).map(drop)
    }

    fn versioning(&self) -> Result<Option<bool>> {
        let reply = self.managed.as_ref().and_then(|account| account.call(Method::GET, "blobServices/default").ok());
        if let Some(settings) = reply.and_then(|reply| reply.json::<Json>("read the account's settings").ok()) {
            return Ok(Some(settings["properties"]["isVersioningEnabled"] == true));
        }
        // The setting is Resource Manager's. Without it, only a blob written under versioning has a version.
        let query = "restype=container&comp=list&include=versions&maxresults=100";
        let doing = format!("list {}", self.name());
        let page: Page = self.call(Method::GET, "", query, &[], b"")?.xml(&doing, "EnumerationResults")?;
        let blobs = page.blobs.blobs;
        Ok((!blobs.is_empty()).then(|| blobs.iter().any(|blob| blob.version_id.is_some())))
    }
}
