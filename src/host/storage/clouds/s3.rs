//! S3, and the DynamoDB table that may hold its locks.

use std::sync::Mutex;

use anyhow::Result;
use http::Method;
use object_store::aws::{AwsAuthorizer, AwsCredential};
use serde::Deserialize;
use serde_json::{Value as Json, json};

use super::aws::{aws_endpoint, custom_endpoint};
use super::wire::Reply;
use super::{aws, wire};
use crate::host::storage::fresh::Fresh;
use crate::host::storage::lookup::Lookup;
use crate::host::storage::{Object, Service};
use crate::host::threads;
use crate::model::Time;

pub struct S3 {
    credential: Fresh<AwsCredential>,
    bucket: String,
    /// Corrected when S3 says that the bucket is elsewhere.
    region: Mutex<String>,
    endpoint: Option<String>,
    path_style: bool,
    /// Bucket policies often refuse a write without these.
    encryption: Vec<(&'static str, String)>,
    /// The table's name and endpoint.
    table: Option<(String, String)>,
}

impl S3 {
    pub fn open(lookup: &Lookup) -> Result<Self> {
        let roles = ["profile", "role_arn"];
        let files = ["shared_credentials_file", "shared_credentials_files", "shared_config_files", "custom_ca_bundle"];
        let routes = ["http_proxy", "https_proxy", "insecure", "use_fips_endpoint", "sts_region", "sse_customer_key"];
        let vars = ["AWS_CA_BUNDLE", "AWS_USE_FIPS_ENDPOINT", "AWS_SSE_CUSTOMER_KEY"];
        lookup.refuse(&[&roles[..], &files, &routes].concat(), &vars)?;
        let region = lookup.get("region", &["AWS_REGION", "AWS_DEFAULT_REGION"]).unwrap_or_else(|| "us-east-1".into());
        let region = wire::printable(region)?;
        let service = |name, old| custom_endpoint(lookup, name, old).unwrap_or_else(|| aws_endpoint(name, &region));
        let bucket = lookup.required("bucket")?;
        let endpoint = custom_endpoint(lookup, "s3", "endpoint");
        let asked = lookup.flag("use_path_style", &[]).or(lookup.flag("force_path_style", &[]));
        let encryption = match lookup.option("kms_key_id") {
            Some(key) => vec![
                ("x-amz-server-side-encryption", "aws:kms".to_owned()),
                ("x-amz-server-side-encryption-aws-kms-key-id", key),
            ],
            None if lookup.flag("encrypt", &[]) == Some(true) => {
                vec![("x-amz-server-side-encryption", "AES256".into())]
            }
            None => Vec::new(),
        };
        Ok(Self {
            credential: aws::credential(lookup, &service("sts", "sts_endpoint"), &region)?,
            table: lookup.option("dynamodb_table").map(|name| (name, service("dynamodb", "dynamodb_endpoint"))),
            // A dot in the name would not match the certificate of the bucket's own host.
            path_style: asked.unwrap_or(endpoint.is_some()) || bucket.contains('.'),
            region: Mutex::new(region),
            bucket,
            endpoint,
            encryption,
        })
    }

    fn call(&self, method: Method, key: &str, query: &str, headers: &[(&str, &str)], body: &[u8]) -> Result<Reply> {
        let attempt = |region: &str| {
            let endpoint = self.endpoint.clone().unwrap_or_else(|| aws_endpoint("s3", region));
            let base = match self.path_style || endpoint.ends_with(|last: char| last.is_ascii_digit()) {
                true => format!("{endpoint}/{}", self.bucket),
                false => endpoint.replacen("://", &format!("://{}.", self.bucket), 1),
            };
            let slash = if key.is_empty() { "" } else { "/" };
            let url = format!("{base}{slash}{}?{query}", wire::encode_path(key));
            self.signed("s3", region, wire::request(method.clone(), &url, headers, body)?)
        };
        let region = threads::lock(&self.region).clone();
        let reply = attempt(&region)?;
        let is_name = |home: &&str| home.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-');
        match reply.header("x-amz-bucket-region").filter(is_name) {
            Some(home) if home != region && [301, 400].contains(&reply.status) => {
                home.clone_into(&mut threads::lock(&self.region));
                attempt(home)
            }
            _ => Ok(reply),
        }
    }

    /// Null when the backend has no table.
    fn table_item(&self, action: &str, key: &str, mut body: Json) -> Result<Json> {
        let Some((table, endpoint)) = &self.table else { return Ok(Json::Null) };
        body["TableName"] = json!(table);
        body["Key"] = json!({ "LockID": { "S": format!("{}/{key}", self.bucket) } });
        let target = format!("DynamoDB_20120810.{action}");
        let headers = [("content-type", "application/x-amz-json-1.0"), ("x-amz-target", &target)];
        let request = wire::request(Method::POST, endpoint, &headers, body.to_string().as_bytes())?;
        let region = threads::lock(&self.region).clone();
        self.signed("dynamodb", &region, request)?.json(&format!("use the lock table {table}"))
    }

    fn signed(&self, service: &str, region: &str, mut request: object_store::client::HttpRequest) -> Result<Reply> {
        AwsAuthorizer::new(&*self.credential.get()?, service, region).try_authorize(&mut request, None)?;
        wire::send(&request)
    }
}

#[derive(Deserialize)]
struct Page {
    /// Versions and delete markers come mixed.
    #[serde(rename = "$value", default)]
    items: Vec<Item>,
}

#[derive(Deserialize)]
enum Item {
    Contents(Listed),
    Version(Listed),
    IsTruncated(bool),
    NextContinuationToken(String),
    NextKeyMarker(String),
    NextVersionIdMarker(String),
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Listed {
    key: String,
    last_modified: Option<Time>,
    version_id: Option<String>,
}

impl Service for S3 {
    fn name(&self) -> String {
        format!("s3://{}", self.bucket)
    }

    fn list(&self, prefix: &str, versions: bool) -> Result<Vec<Object>> {
        let doing = format!("list {}/{prefix}", self.name());
        let (kind, root) =
            if versions { ("versions=", "ListVersionsResult") } else { ("list-type=2", "ListBucketResult") };
        let (mut objects, mut next) = (Vec::new(), Vec::<(&str, String)>::new());
        loop {
            let before = std::mem::take(&mut next);
            let pairs: Vec<_> =
                before.iter().map(|(name, value)| (*name, &**value)).chain([("prefix", prefix)]).collect();
            let query = format!("{kind}&{}", wire::encode_pairs(&pairs));
            let page: Page = self.call(Method::GET, "", &query, &[], b"")?.xml(&doing, root)?;
            let mut more = false;
            for item in page.items {
                match item {
                    Item::Contents(Listed { key, last_modified: modified, version_id: version })
                    | Item::Version(Listed { key, last_modified: modified, version_id: version }) => {
                        objects.push(Object { key, modified, version, ..Object::default() });
                    }
                    Item::IsTruncated(truncated) => more = truncated,
                    Item::NextContinuationToken(token) => next.push(("continuation-token", token)),
                    Item::NextKeyMarker(marker) => next.push(("key-marker", marker)),
                    Item::NextVersionIdMarker(marker) => next.push(("version-id-marker", marker)),
                    Item::Other => {}
                }
            }
            if !more {
                // S3 lists the newest version first, and its times are whole seconds.
                objects.reverse();
                return Ok(objects);
            } else if next == before {
                return Err(wire::garbled(&doing));
            }
        }
    }

    fn get(&self, key: &str, version: Option<&str>) -> Result<Option<Vec<u8>>> {
        let query = wire::encode_pairs(&[("versionId", version.unwrap_or_default())]);
        let reply = self.call(Method::GET, key, &query, &[], b"")?;
        if reply.status == 404 && reply.mentions("NoSuchKey") {
            return Ok(None);
        }
        Ok(Some(reply.ok(&format!("read {}/{key}", self.name()))?.body))
    }

    fn create(&self, key: &str, bytes: &[u8]) -> Result<bool> {
        use base64::Engine;
        use sha2::Digest;
        // A bucket with Object Lock takes no object without a checksum.
        let checksum = base64::prelude::BASE64_STANDARD.encode(sha2::Sha256::digest(bytes));
        let mut headers = vec![("if-none-match", "*"), ("x-amz-checksum-sha256", &checksum)];
        headers.push(("content-type", "application/octet-stream"));
        headers.extend(self.encryption.iter().map(|(name, value)| (*name, value.as_str())));
        let reply = self.call(Method::PUT, key, "", &headers, bytes)?;
        Ok(reply.status != 412 && reply.ok(&format!("write {}/{key}", self.name())).map(|_| true)?)
    }

    fn delete(&self, key: &str) -> Result<()> {
        self.call(Method::DELETE, key, "", &[], b"")?.ok(&format!("delete {}/{key}", self.name())).map(drop)
    }

    fn versioning(&self) -> Result<Option<bool>> {
        let reply = self.call(Method::GET, "", "versioning=", &[], b"")?;
        if [403, 501].contains(&reply.status) {
            return Ok(None);
        }
        Ok(Some(reply.ok(&format!("read the settings of {}", self.name()))?.mentions(">Enabled</Status>")))
    }

    fn table_lock(&self, key: &str) -> Result<Option<String>> {
        let reply = self.table_item("GetItem", key, json!({ "ConsistentRead": true }))?;
        Ok(reply.get("Item").map(|item| item["Info"]["S"].as_str().unwrap_or_default().to_owned()))
    }

    fn delete_table_digest(&self, key: &str) -> Result<()> {
        self.table_item("DeleteItem", &format!("{key}-md5"), json!({})).map(drop)
    }
}
