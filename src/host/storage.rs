//! One blocking client for folders, S3, Azure Blob Storage and Google Cloud Storage.

#[cfg(feature = "clouds")]
mod clouds;
mod folder;
mod fresh;
mod lookup;
#[cfg(not(feature = "clouds"))]
mod no_clouds;

use std::collections::BTreeMap;

use anyhow::Result;
use serde_json::{Map, Value as Json};

#[cfg(feature = "clouds")]
pub use self::clouds::{AwsCredential, assume_role, google_token, sign_for_sts};
pub use self::fresh::Fresh;
use self::lookup::Lookup;
#[cfg(not(feature = "clouds"))]
pub use self::no_clouds::{AwsCredential, assume_role, google_token, sign_for_sts};
use super::env::Vars;
use super::threads;
use crate::model::{Backend, BackendKind, Category, Failure, Owner, Time};

/// How many requests are under way at once.
pub const PARALLEL: usize = 16;

/// Keys are relative to the prefix that it was opened with, and have `/` between their parts.
pub struct Storage {
    service: Box<dyn Service>,
    /// Empty, or ends in `/`.
    prefix: String,
}

#[derive(Clone, Debug, Default)]
pub struct Object {
    pub key: String,
    pub modified: Option<Time>,
    /// S3's or Azure's version ID, or Google's generation.
    pub version: Option<String>,
    /// Azure only: whether the blob has a lease.
    pub leased: bool,
    /// Azure only, by lower-case name.
    pub metadata: BTreeMap<String, String>,
}

/// A way of signing in, or another setting, that only the engine understands.
#[derive(Debug, thiserror::Error)]
#[error("Y-IaC's storage client does not support {0}")]
pub struct Unsupported(pub String);

trait Service: Send + Sync {
    /// As `s3://bucket`.
    fn name(&self) -> String;
    fn list(&self, prefix: &str, versions: bool) -> Result<Vec<Object>>;
    fn get(&self, key: &str, version: Option<&str>) -> Result<Option<Vec<u8>>>;
    fn create(&self, key: &str, bytes: &[u8]) -> Result<bool>;
    fn delete(&self, key: &str) -> Result<()>;
    fn versioning(&self) -> Result<Option<bool>>;

    /// The record of a lock that is kept outside the store, in DynamoDB.
    fn table_lock(&self, _key: &str) -> Result<Option<String>> {
        Ok(None)
    }

    fn delete_table_digest(&self, _key: &str) -> Result<()> {
        Ok(())
    }
}

impl Storage {
    /// Signs in as the engine's backend would: by its options, else `vars`, else the environment.
    pub fn for_backend(backend: &Backend, vars: &Vars) -> Result<Self> {
        Self::open(backend.kind, &backend.base, &Lookup { options: &backend.options, vars })
    }

    /// Opens `s3://bucket/prefix`, `az://account/container/prefix`, `gs://bucket/prefix` or `file://folder`.
    pub fn from_url(url: &str, vars: &Vars) -> Result<Self> {
        let backend = parse_url(url)?;
        Self::for_backend(&backend, vars).map_err(|error| match error.downcast::<Unsupported>() {
            Ok(unsupported) => {
                let fix = "Give it keys, a token or OIDC through the environment; docs/backends.md lists the ways.";
                Failure::new(Category::Auth, Owner::Cloud, format!("cannot open {url}: {unsupported}")).fix(fix).into()
            }
            Err(error) => error,
        })
    }

    fn open(kind: BackendKind, base: &str, lookup: &Lookup) -> Result<Self> {
        let remote = |service| Self { service, prefix: as_folder(base.trim_start_matches('/')) };
        Ok(match kind {
            BackendKind::Local => Self { service: Box::new(folder::Folder(base.into())), prefix: "".into() },
            #[cfg(feature = "clouds")]
            BackendKind::S3 => remote(Box::new(clouds::S3::open(lookup)?)),
            #[cfg(feature = "clouds")]
            BackendKind::Azurerm => remote(Box::new(clouds::Azure::open(lookup)?)),
            #[cfg(feature = "clouds")]
            BackendKind::Gcs => remote(Box::new(clouds::Gcs::open(lookup)?)),
            #[cfg(not(feature = "clouds"))]
            _ => remote(no_clouds::open(lookup)?),
        })
    }

    /// Names an object in messages, without any secret.
    pub fn url(&self, key: &str) -> String {
        format!("{}/{}{key}", self.service.name(), self.prefix)
    }

    /// The objects at any depth below a folder, by key; `""` is the top. A missing bucket is an error.
    pub fn list(&self, folder: &str) -> Result<Vec<Object>> {
        self.listing(&as_folder(folder), false)
    }

    /// What is known of one object; `None` when there is none.
    pub fn object(&self, key: &str) -> Result<Option<Object>> {
        Ok(self.listing(key, false)?.into_iter().find(|object| object.key == key))
    }

    /// Every stored version of one object, oldest first.
    pub fn versions(&self, key: &str) -> Result<Vec<Object>> {
        let mut versions = self.listing(key, true)?;
        versions.retain(|object| object.key == key);
        versions.sort_by_key(|object| object.modified);
        Ok(versions)
    }

    fn listing(&self, start: &str, versions: bool) -> Result<Vec<Object>> {
        let found = self.service.list(&format!("{}{start}", self.prefix), versions)?;
        let relative = |object: Object| Some(Object { key: object.key.strip_prefix(&self.prefix)?.into(), ..object });
        let mut objects: Vec<_> = found.into_iter().filter_map(relative).collect();
        objects.sort_by(|a, b| a.key.cmp(&b.key));
        Ok(objects)
    }

    /// `None` when there is no such object.
    pub fn get(&self, key: &str) -> Result<Option<Vec<u8>>> {
        self.get_version(key, None)
    }

    pub fn get_version(&self, key: &str, version: Option<&str>) -> Result<Option<Vec<u8>>> {
        self.service.get(&self.full(key)?, version)
    }

    /// Reads objects side by side, and keeps their order.
    pub fn get_all(&self, keys: &[String]) -> Result<Vec<Option<Vec<u8>>>> {
        threads::map(keys, PARALLEL, |key| self.get(key)).into_iter().collect()
    }

    /// Writes an object unless its key is taken, and says whether it did.
    pub fn create(&self, key: &str, bytes: &[u8]) -> Result<bool> {
        // A repeated request finds the object of its own first attempt.
        let own = || self.get(key).is_ok_and(|stored| stored.as_deref() == Some(bytes));
        Ok(self.service.create(&self.full(key)?, bytes)? || own())
    }

    pub fn delete(&self, key: &str) -> Result<()> {
        self.service.delete(&self.full(key)?)
    }

    /// Whether overwritten objects are kept; `None` when the store does not tell.
    pub fn versioning(&self) -> Result<Option<bool>> {
        self.service.versioning()
    }

    /// The lock record that the backend's DynamoDB table holds for a state.
    pub fn table_lock(&self, key: &str) -> Result<Option<String>> {
        self.service.table_lock(&self.full(key)?)
    }

    /// Deletes the checksum that the DynamoDB table holds for a state.
    pub fn delete_table_digest(&self, key: &str) -> Result<()> {
        self.service.delete_table_digest(&self.full(key)?)
    }

    fn full(&self, key: &str) -> Result<String> {
        // URLs and paths resolve these, so the key would name another object.
        anyhow::ensure!(!key.split('/').any(|part| ["", ".", ".."].contains(&part)), "`{key}` is not a valid key");
        Ok(format!("{}{key}", self.prefix))
    }
}

fn as_folder(path: &str) -> String {
    match path.trim_end_matches('/') {
        "" => String::new(),
        path => format!("{path}/"),
    }
}

/// The backend that a storage URL stands for. Its query, as `?region=eu-west-1`, gives further options.
pub fn parse_url(url: &str) -> Result<Backend> {
    let malformed = || {
        let forms = "s3://BUCKET/PREFIX, az://ACCOUNT/CONTAINER/PREFIX, gs://BUCKET/PREFIX or file:///FOLDER";
        let shown = url.split('?').next().unwrap_or_default();
        Failure::yaml(format!("`{shown}` is not a storage URL")).fix(format!("Write it as {forms}."))
    };
    let (scheme, rest) = url.split_once("://").ok_or_else(malformed)?;
    let (kind, names): (_, &[&str]) = match scheme {
        "file" if !rest.is_empty() => {
            return Ok(Backend { kind: BackendKind::Local, base: rest.into(), options: Map::new() });
        }
        "s3" => (BackendKind::S3, &["bucket"]),
        "az" => (BackendKind::Azurerm, &["storage_account_name", "container_name"]),
        "gs" => (BackendKind::Gcs, &["bucket"]),
        _ => return Err(malformed().into()),
    };
    let (path, query) = rest.split_once('?').unwrap_or((rest, ""));
    let mut parts = path.splitn(names.len() + 1, '/');
    let mut options = Map::new();
    for name in names {
        options.insert((*name).into(), parts.next().filter(|part| !part.is_empty()).ok_or_else(malformed)?.into());
    }
    for (name, value) in url::form_urlencoded::parse(query.as_bytes()) {
        options.insert(name.into(), value.parse::<bool>().map_or_else(|_| Json::from(&*value), Json::from));
    }
    Ok(Backend { kind, base: parts.next().unwrap_or_default().into(), options })
}
