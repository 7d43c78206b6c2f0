//! Signing in to Google Cloud.

use anyhow::Result;
use http::Method;
use object_store::gcp::GoogleCloudStorageBuilder;
use serde_json::{Value as Json, json};

use super::wire::{self};
use crate::host::storage::Unsupported;
use crate::host::storage::fresh::Fresh;
use crate::host::storage::lookup::Lookup;
use crate::host::{env, mask};

const SCOPE: &str = "https://www.googleapis.com/auth/cloud-platform";

/// A source of access tokens.
pub fn tokens(lookup: &Lookup) -> Result<Fresh<String>> {
    lookup.refuse(
        &["impersonate_service_account"],
        &["GOOGLE_BACKEND_IMPERSONATE_SERVICE_ACCOUNT", "GOOGLE_IMPERSONATE_SERVICE_ACCOUNT"],
    )?;
    if let Some(token) = lookup.get("access_token", &["GOOGLE_OAUTH_ACCESS_TOKEN"]) {
        return Ok(Fresh::new(move || wire::printable(token.clone())));
    }
    let login = env::home().join(".config/gcloud/application_default_credentials.json");
    let vars = ["GOOGLE_BACKEND_CREDENTIALS", "GOOGLE_CREDENTIALS", "GOOGLE_APPLICATION_CREDENTIALS"];
    let given = lookup.get("credentials", &vars).or_else(|| login.exists().then(|| login.to_string_lossy().into()));
    let builder = GoogleCloudStorageBuilder::new().with_bucket_name("unused").with_retry(wire::few_retries());
    let Some(given) = given else {
        return match lookup.var(&["Y_IAC_MANAGED_IDENTITY"]).as_deref() {
            Some("true") => provided_by(builder),
            _ => Err(Unsupported("signing in to Google Cloud without a token or a credentials file".into()).into()),
        };
    };
    let text = if given.starts_with('{') { given } else { wire::read_secret(&given)? };
    let file: Json = serde_json::from_str(&text).map_err(|_| wire::denied("the Google credentials are not JSON"))?;
    match field(&file, "/type") {
        "service_account" => provided_by(builder.with_service_account_key(text)),
        "authorized_user" => Ok(Fresh::new(move || refresh(&file))),
        "external_account"
            if file.pointer("/credential_source/environment_id").is_none()
                && file.pointer("/credential_source/executable").is_none() =>
        {
            Ok(Fresh::new(move || exchange(&file)))
        }
        kind => Err(Unsupported(format!("these Google credentials of the type `{kind}`")).into()),
    }
}

fn field<'a>(file: &'a Json, pointer: &str) -> &'a str {
    file.pointer(pointer).and_then(Json::as_str).unwrap_or_default()
}

fn provided_by(builder: GoogleCloudStorageBuilder) -> Result<Fresh<String>> {
    let store = builder.build().map_err(|_| wire::denied("the Google service account's key cannot be read"))?;
    Ok(Fresh::new(move || {
        let token = wire::provided(&**store.credentials())?.bearer.clone();
        mask::add(&token);
        wire::printable(token)
    }))
}

fn refresh(file: &Json) -> Result<String> {
    let url = file["token_uri"].as_str().unwrap_or("https://oauth2.googleapis.com/token");
    let fields = [
        ("grant_type", "refresh_token"),
        ("client_id", field(file, "/client_id")),
        ("client_secret", field(file, "/client_secret")),
        ("refresh_token", field(file, "/refresh_token")),
    ];
    wire::post_form(url, &fields)?.secret("sign in to Google Cloud", "/access_token")
}

/// Workload identity federation, as `google-github-actions/auth` sets it up.
fn exchange(file: &Json) -> Result<String> {
    let (source, doing) = (&file["credential_source"], "get an OIDC token");
    let text = match source["file"].as_str() {
        Some(path) => wire::read_secret(path)?,
        None => {
            let headers = source["headers"].as_object().into_iter().flatten();
            let headers: Vec<_> = headers.filter_map(|(name, value)| Some((name.as_str(), value.as_str()?))).collect();
            let reply = wire::send(&wire::request(Method::GET, field(source, "/url"), &headers, b"")?)?;
            String::from_utf8_lossy(&reply.ok(doing)?.body).into_owned()
        }
    };
    let subject = match field(source, "/format/subject_token_field_name") {
        "" => text,
        name => {
            let found = serde_json::from_str::<Json>(&text).ok().and_then(|json| Some(json[name].as_str()?.to_owned()));
            found.ok_or_else(|| wire::garbled(doing))?
        }
    };
    mask::add(&subject);
    trade(file, &subject)
}

/// Trades an OIDC token for an access token, as an `external_account` file describes.
pub fn trade(file: &Json, subject: &str) -> Result<String> {
    let fields = [
        ("grant_type", "urn:ietf:params:oauth:grant-type:token-exchange"),
        ("requested_token_type", "urn:ietf:params:oauth:token-type:access_token"),
        ("audience", field(file, "/audience")),
        ("scope", SCOPE),
        ("subject_token_type", field(file, "/subject_token_type")),
        ("subject_token", subject.trim()),
    ];
    let reply = wire::post_form(field(file, "/token_url"), &fields)?;
    let token = reply.secret("sign in to Google Cloud", "/access_token")?;
    let Some(url) = file["service_account_impersonation_url"].as_str() else { return Ok(token) };
    let headers = [("authorization", &*format!("Bearer {token}")), ("content-type", "application/json")];
    let request = wire::request(Method::POST, url, &headers, json!({ "scope": [SCOPE] }).to_string().as_bytes())?;
    wire::send(&request)?.secret("act as the Google service account", "/accessToken")
}
