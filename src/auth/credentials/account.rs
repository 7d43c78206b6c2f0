//! The account, subscription or project in which a provider will work.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Mutex;
use std::time::Duration;

use anyhow::{Context, Result};
use serde_json::Value as Json;

use super::{Config, Found};
use crate::host::process::Program;
use crate::host::storage::{AwsCredential, sign_for_sts};
use crate::host::{env, http, threads};
use crate::model::text;

/// An account's ID, and where it was learnt.
pub type Account = (String, String);

/// What STS has said, by access key.
pub type Callers = Mutex<BTreeMap<String, String>>;

/// A setting, else the first variable that is set. `None` too when only the engine knows the setting.
fn setting(config: &Config, key: &str, variables: &[&str]) -> Option<Account> {
    match config.get(key) {
        Some(value) => Some((value.as_str()?.to_owned(), format!("config.{key}"))),
        None => variables.iter().find_map(|name| Some((env::get(name)?, (*name).to_owned()))),
    }
}

pub fn gcp(config: &Config) -> Option<Account> {
    setting(config, "project", &["GOOGLE_PROJECT", "GOOGLE_CLOUD_PROJECT", "GCLOUD_PROJECT", "CLOUDSDK_CORE_PROJECT"])
}

pub fn azure(config: &Config, found: &Found) -> Option<Account> {
    let named = setting(config, "subscription_id", &["ARM_SUBSCRIPTION_ID"]);
    if named.is_some() || config.get("subscription_id").is_some() || !found.came_from("az") {
        return named;
    }
    let dir = env::get("AZURE_CONFIG_DIR").map_or_else(|| env::home().join(".azure"), PathBuf::from);
    let profile: Json =
        serde_json::from_str(&text::decode(&std::fs::read(dir.join("azureProfile.json")).ok()?)).ok()?;
    let default = profile["subscriptions"].as_array()?.iter().find(|subscription| subscription["isDefault"] == true)?;
    Some((default["id"].as_str()?.to_owned(), "the Azure CLI's default subscription".to_owned()))
}

pub fn aws(config: &Config, found: &Found, callers: &Callers) -> Result<Option<Account>> {
    let of_role = |(arn, origin): Account| Some((arn.split(':').nth(4)?.to_owned(), origin));
    for block in ["assume_role", "assume_role_with_web_identity"] {
        if config.get(block).is_some() {
            return Ok(setting(config, &format!("{block}.role_arn"), &[]).and_then(of_role));
        }
    }
    if found.came_from("AWS_ROLE_ARN") {
        return Ok(setting(config, "role_arn", &["AWS_ROLE_ARN"]).and_then(of_role));
    }
    let (key, secret, token) = if found.came_from("config.access_key") {
        let text = |key| config.text(key).map(str::to_owned);
        (text("access_key"), text("secret_key"), text("token"))
    } else if found.came_from("AWS_ACCESS_KEY_ID") {
        (env::get("AWS_ACCESS_KEY_ID"), env::get("AWS_SECRET_ACCESS_KEY"), env::get("AWS_SESSION_TOKEN"))
    } else {
        return Ok(ask_the_cli(config, found));
    };
    let (Some(key_id), Some(secret_key)) = (key, secret) else { return Ok(None) };
    let mut callers = threads::lock(callers);
    let account = match callers.get(&key_id) {
        Some(account) => account.clone(),
        None => ask_sts(config, &AwsCredential { key_id: key_id.clone(), secret_key, token })?,
    };
    callers.insert(key_id, account.clone());
    Ok(Some((account, "the access keys".to_owned())))
}

/// Profiles can chain roles, single sign-on and helper programs, which only AWS's own tools follow.
fn ask_the_cli(config: &Config, found: &Found) -> Option<Account> {
    if config.get("shared_credentials_files").or(config.get("shared_config_files")).is_some() {
        return None;
    }
    let mut aws = Program::new(env::which("aws")?).envs(&found.vars).timeout(Duration::from_secs(60));
    if !found.vars.contains_key("AWS_EC2_METADATA_DISABLED") && !found.came_from("AWS_EC2_METADATA_DISABLED") {
        aws = aws.env("AWS_EC2_METADATA_DISABLED", "true");
    }
    aws = aws.args(["sts", "get-caller-identity", "--query", "Account", "--output", "text"]);
    if let Some(profile) = config.get("profile") {
        aws = aws.args([format!("--profile={}", profile.as_str()?)]);
    }
    let output = aws.run().ok().filter(|output| output.success())?;
    Some((output.text().trim().to_owned(), found.source.name.clone()))
}

fn ask_sts(config: &Config, credential: &AwsCredential) -> Result<String> {
    const BODY: &str = "Action=GetCallerIdentity&Version=2011-06-15";
    let region = setting(config, "region", &["AWS_REGION", "AWS_DEFAULT_REGION"]);
    let region = region.map_or_else(|| "us-east-1".to_owned(), |(region, _)| region);
    let domain = if region.starts_with("cn-") { "amazonaws.com.cn" } else { "amazonaws.com" };
    let endpoint = setting(config, "endpoints.sts", &["AWS_ENDPOINT_URL_STS", "AWS_ENDPOINT_URL"]);
    let url = endpoint.map_or_else(|| format!("https://sts.{region}.{domain}/"), |(url, _)| url);
    let url = url::Url::parse(&url).context("the STS endpoint is no URL")?;
    // The signer panics on text that cannot be a header.
    for text in [&credential.key_id, &region].into_iter().chain(&credential.token) {
        anyhow::ensure!(
            text.bytes().all(|byte| byte.is_ascii_graphic()),
            super::failure("the AWS access key, session token or region holds a space or a line break")
                .fix("Set it again without one.")
        );
    }
    let mut request = http::Request::post("AWS STS", url.as_str()).body("application/x-www-form-urlencoded", BODY);
    for (name, value) in &sign_for_sts(credential, &region, url.as_str(), BODY)? {
        request = request.header(name.as_str(), value.to_str()?);
    }
    let reply = request.repeatable().send()?.ok()?.text().to_string();
    let account = reply.split_once("<Account>").and_then(|(_, rest)| rest.split_once('<'));
    Ok(account.context("AWS STS did not name the account")?.0.to_owned())
}
