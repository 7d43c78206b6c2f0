//! Signing in to AWS.

use anyhow::Result;
use http::Method;
use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey, AwsAuthorizer, AwsCredential};
use serde::Deserialize;
use serde_json::Value as Json;

use super::wire::{self, Reply};
use crate::host::storage::Unsupported;
use crate::host::storage::fresh::Fresh;
use crate::host::storage::lookup::Lookup;
use crate::host::{env, mask};

/// The backend's role if it has one, else the environment's identity.
pub fn credential(lookup: &Lookup, sts: &str, region: &str) -> Result<Fresh<AwsCredential>> {
    let web = "assume_role_with_web_identity";
    only_known(lookup, web, &["role_arn", "session_name", "duration", "web_identity_token_file"])?;
    only_known(lookup, "assume_role", &["role_arn", "session_name", "duration", "external_id"])?;
    let own = match lookup.options.contains_key(web) {
        true => {
            let setting = |name, var| lookup.get(&format!("{web}.{name}"), &[var]);
            let found = setting("role_arn", "AWS_ROLE_ARN")
                .zip(setting("web_identity_token_file", "AWS_WEB_IDENTITY_TOKEN_FILE"));
            let (role, file) = found.ok_or_else(|| Unsupported(format!("`{web}` without a role and a token file")))?;
            web_identity(sts, role, setting("session_name", "AWS_ROLE_SESSION_NAME"), file)
        }
        false => own_credential(lookup, sts)?,
    };
    let Some(role) = lookup.option("assume_role.role_arn") else { return Ok(own) };
    let (session, external_id) = (lookup.option("assume_role.session_name"), lookup.option("assume_role.external_id"));
    let (sts, region) = (sts.to_owned(), region.to_owned());
    Ok(Fresh::new(move || {
        let proof = ("ExternalId", external_id.as_deref().unwrap_or_default());
        let mut request = wire::form(&sts, &fields("AssumeRole", &role, session.as_deref(), proof))?;
        AwsAuthorizer::new(&*own.get()?, "sts", &region).try_authorize(&mut request, None)?;
        assumed(wire::send(&request)?, &role)
    }))
}

/// A session's tags or policies decide what it may do, so none may be left out.
fn only_known(lookup: &Lookup, option: &str, known: &[&str]) -> Result<(), Unsupported> {
    let Some(given) = lookup.options.get(option) else { return Ok(()) };
    let fields = given.as_object().ok_or_else(|| Unsupported(format!("`{option}` as a list")))?;
    let unknown = fields.keys().find(|name| !known.contains(&name.as_str()));
    unknown.map_or(Ok(()), |name| Err(Unsupported(format!("`{option}.{name}`"))))
}

fn checked(key_id: String, secret_key: String, token: Option<String>) -> Result<AwsCredential> {
    mask::add(&secret_key);
    token.as_deref().inspect(|token| mask::add(token));
    Ok(AwsCredential { key_id: wire::printable(key_id)?, secret_key, token: token.map(wire::printable).transpose()? })
}

fn own_credential(lookup: &Lookup, sts: &str) -> Result<Fresh<AwsCredential>> {
    let from_options = || Some((lookup.option("access_key")?, lookup.option("secret_key")?, lookup.option("token")));
    let var = |name| lookup.var(&[name]);
    let from_vars = || Some((var("AWS_ACCESS_KEY_ID")?, var("AWS_SECRET_ACCESS_KEY")?, var("AWS_SESSION_TOKEN")));
    if let Some((id, secret, token)) = from_options().or_else(from_vars) {
        return Ok(Fresh::new(move || checked(id.clone(), secret.clone(), token.clone())));
    }
    // A folder's own identity comes from an address, which gives it without a token.
    if let Some(url) = lookup.vars.get("AWS_CONTAINER_CREDENTIALS_FULL_URI").cloned() {
        return Ok(Fresh::new(move || {
            let keys: Json = wire::send(&wire::request(Method::GET, &url, &[], b"")?)?.json("sign in to AWS")?;
            let [id, secret, token] =
                ["AccessKeyId", "SecretAccessKey", "Token"].map(|it| keys[it].as_str().map(str::to_owned));
            checked(id.unwrap_or_default(), secret.unwrap_or_default(), token)
        }));
    }
    if let (Some(role), Some(file)) = (var("AWS_ROLE_ARN"), var("AWS_WEB_IDENTITY_TOKEN_FILE")) {
        return Ok(web_identity(sts, role, var("AWS_ROLE_SESSION_NAME"), file));
    }
    lookup.refuse(&[], &["AWS_PROFILE", "AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE"])?;
    if env::home().join(".aws").exists() {
        return Err(Unsupported("AWS profiles".into()).into());
    }
    let container = [
        (AmazonS3ConfigKey::ContainerCredentialsRelativeUri, var("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI")),
        (AmazonS3ConfigKey::ContainerCredentialsFullUri, var("AWS_CONTAINER_CREDENTIALS_FULL_URI")),
        (AmazonS3ConfigKey::ContainerAuthorizationTokenFile, var("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE")),
        (AmazonS3ConfigKey::MetadataEndpoint, var("AWS_EC2_METADATA_SERVICE_ENDPOINT")),
    ];
    let in_container = container[0].1.is_some() || (container[1].1.is_some() && container[2].1.is_some());
    if !in_container && var("AWS_EC2_METADATA_DISABLED").as_deref() != Some("false") {
        return Err(Unsupported("signing in to AWS without keys or a web identity".into()).into());
    }
    let mut builder = AmazonS3Builder::new().with_bucket_name("unused").with_retry(wire::few_retries());
    for (key, value) in container.into_iter().filter_map(|(key, value)| Some((key, value?))) {
        builder = builder.with_config(key, value);
    }
    let provider = builder.build()?.credentials().clone();
    Ok(Fresh::new(move || {
        let found = wire::provided(&*provider)?;
        checked(found.key_id.clone(), found.secret_key.clone(), found.token.clone())
    }))
}

/// Trades an OIDC token for a role's keys.
pub fn assume_role(role: &str, session: &str, token: &str) -> Result<AwsCredential> {
    let lookup = Lookup { options: &Default::default(), vars: &Default::default() };
    // Any region of the role's partition can issue its keys.
    let home = match role.split(':').nth(1) {
        Some("aws-cn") => "cn-north-1",
        Some("aws-us-gov") => "us-gov-west-1",
        _ => "us-east-1",
    };
    let region = lookup.var(&["AWS_REGION", "AWS_DEFAULT_REGION"]).unwrap_or_else(|| home.to_owned());
    let sts = custom_endpoint(&lookup, "sts", "sts_endpoint").unwrap_or_else(|| aws_endpoint("sts", &region));
    let fields = fields("AssumeRoleWithWebIdentity", role, Some(session), ("WebIdentityToken", token));
    assumed(wire::post_form(&sts, &fields)?, role)
}

fn web_identity(sts: &str, role: String, session: Option<String>, token_file: String) -> Fresh<AwsCredential> {
    let sts = sts.to_owned();
    Fresh::new(move || {
        let token = wire::read_secret(&token_file)?;
        let fields = fields("AssumeRoleWithWebIdentity", &role, session.as_deref(), ("WebIdentityToken", &token));
        assumed(wire::post_form(&sts, &fields)?, &role)
    })
}

fn fields<'a>(
    action: &'a str,
    role: &'a str,
    session: Option<&'a str>,
    proof: (&'a str, &'a str),
) -> [(&'a str, &'a str); 5] {
    [
        ("Action", action),
        ("Version", "2011-06-15"),
        ("RoleArn", role),
        ("RoleSessionName", session.unwrap_or("y-iac")),
        proof,
    ]
}

fn assumed(reply: Reply, role: &str) -> Result<AwsCredential> {
    #[derive(Deserialize)]
    struct Response {
        #[serde(rename = "AssumeRoleResult", alias = "AssumeRoleWithWebIdentityResult")]
        result: Assumed,
    }
    #[derive(Deserialize)]
    #[serde(rename_all = "PascalCase")]
    struct Assumed {
        credentials: Keys,
    }
    #[derive(Deserialize)]
    #[serde(rename_all = "PascalCase")]
    struct Keys {
        access_key_id: String,
        secret_access_key: String,
        session_token: String,
    }
    let keys = reply.xml::<Response>(&format!("assume {role}"), "Credentials")?.result.credentials;
    checked(keys.access_key_id, keys.secret_access_key, Some(keys.session_token))
}

pub fn aws_endpoint(service: &str, region: &str) -> String {
    format!("https://{service}.{region}.amazonaws.com{}", if region.starts_with("cn-") { ".cn" } else { "" })
}

pub fn custom_endpoint(lookup: &Lookup, service: &str, old_option: &str) -> Option<String> {
    let upper = service.to_uppercase();
    let vars = [&format!("AWS_ENDPOINT_URL_{upper}"), &format!("AWS_{upper}_ENDPOINT"), "AWS_ENDPOINT_URL"];
    let url = lookup.option(&format!("endpoints.{service}")).or_else(|| lookup.get(old_option, &vars))?;
    let url = url.trim_end_matches('/');
    Some(if url.contains("://") { url.to_owned() } else { format!("https://{url}") })
}

/// The headers of a POST to STS.
pub fn sign_for_sts(credential: &AwsCredential, region: &str, url: &str, body: &str) -> Result<http::HeaderMap> {
    let mut signed = http::Request::post(url).body(body.to_owned().into())?;
    AwsAuthorizer::new(credential, "sts", region).try_authorize(&mut signed, None)?;
    Ok(signed.into_parts().0.headers)
}
