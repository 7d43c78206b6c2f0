//! What takes the place of the clouds' clients in a build without the `clouds` feature, such as the demo's.

use anyhow::Result;
use serde_json::Value as Json;

use super::Service;
use super::lookup::Lookup;
use crate::model::Failure;

pub struct AwsCredential {
    pub key_id: String,
    pub secret_key: String,
    pub token: Option<String>,
}

fn refuse<T>() -> Result<T> {
    let failure = Failure::runner("this build of Y-IaC cannot reach a cloud");
    Err(failure.fix("Build it with its default features.").into())
}

pub(super) fn open(_: &Lookup) -> Result<Box<dyn Service>> {
    refuse()
}

pub fn assume_role(_role: &str, _session: &str, _token: &str) -> Result<AwsCredential> {
    refuse()
}

pub fn sign_for_sts(_: &AwsCredential, _region: &str, _url: &str, _body: &str) -> Result<http::HeaderMap> {
    refuse()
}

pub fn google_token(_file: &Json, _subject: &str) -> Result<String> {
    refuse()
}
