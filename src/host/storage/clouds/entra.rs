//! Signing in to Azure.

use anyhow::Result;
use http::Method;
use object_store::azure::{AzureCredential, MicrosoftAzureBuilder};
use serde_json::Value as Json;

use super::wire;
use crate::host::env::{self, Vars};
use crate::host::process::Program;
use crate::host::storage::Unsupported;
use crate::host::storage::lookup::Lookup;
use crate::model::text::url_encode;

pub const STORAGE: &str = "https://storage.azure.com";

/// Where one of Azure's clouds has its services.
#[derive(Clone)]
pub struct Cloud {
    login: String,
    pub manager: String,
    pub manager_audience: String,
    pub storage_suffix: String,
}

impl Cloud {
    pub fn find(lookup: &Lookup) -> Result<Self> {
        if let Some(host) = lookup.get("metadata_host", &["ARM_METADATA_HOSTNAME", "ARM_METADATA_HOST"]) {
            return Self::described_by(&host);
        }
        let name = lookup.get("environment", &["ARM_ENVIRONMENT"]).unwrap_or_default().to_lowercase();
        let (login, manager, suffix) = match name.as_str() {
            "" | "public" | "global" => ("microsoftonline.com", "azure.com", "windows.net"),
            "usgovernment" => ("microsoftonline.us", "usgovcloudapi.net", "usgovcloudapi.net"),
            "china" => ("chinacloudapi.cn", "chinacloudapi.cn", "chinacloudapi.cn"),
            _ => return Err(Unsupported(format!("the Azure environment `{name}`")).into()),
        };
        let manager = format!("https://management.{manager}");
        let (login, storage_suffix) = (format!("https://login.{login}"), format!("core.{suffix}"));
        Ok(Self { login, manager_audience: manager.clone(), manager, storage_suffix })
    }

    fn described_by(host: &str) -> Result<Self> {
        let doing = format!("read Azure's endpoints from {host}");
        let url = format!("https://{host}/metadata/endpoints?api-version=2022-09-01");
        let reply: Json = wire::send(&wire::request(Method::GET, &url, &[], b"")?)?.json(&doing)?;
        let text = |pointer| {
            let found = reply.pointer(pointer).and_then(Json::as_str).ok_or_else(|| wire::garbled(&doing));
            found.map(|text| text.trim_end_matches('/').to_owned())
        };
        Ok(Self {
            login: text("/authentication/loginEndpoint")?,
            manager: text("/resourceManager")?,
            manager_audience: text("/authentication/audiences/0")?,
            storage_suffix: text("/suffixes/storage")?,
        })
    }
}

#[derive(Clone)]
enum Proof {
    Secret(String),
    Token(String),
    TokenFile(String),
    /// GitHub's tokens last five minutes, so one is asked for each time.
    TokenRequest {
        url: String,
        bearer: String,
    },
    Managed {
        endpoint: Option<String>,
    },
    Cli(Vars),
}

#[derive(Clone)]
pub struct Identity {
    login: String,
    tenant: String,
    client_id: String,
    proof: Proof,
}

impl Identity {
    pub fn find(lookup: &Lookup, cloud: &Cloud) -> Result<Self> {
        lookup.refuse(
            &["client_certificate", "client_certificate_path", "client_id_file_path", "client_secret_file_path"],
            &["ARM_CLIENT_CERTIFICATE", "ARM_CLIENT_CERTIFICATE_PATH", "ARM_CLIENT_SECRET_FILE_PATH"],
        )?;
        lookup.refuse(&["use_aks_workload_identity"], &["ARM_USE_AKS_WORKLOAD_IDENTITY", "ARM_CLIENT_ID_FILE_PATH"])?;
        let setting = |name: &str| lookup.get(name, &[&format!("ARM_{}", name.to_uppercase())]);
        let flag = |name: &str| lookup.flag(name, &[&format!("ARM_{}", name.to_uppercase())]);
        let request = || {
            let url = setting("oidc_request_url").or_else(|| lookup.var(&["ACTIONS_ID_TOKEN_REQUEST_URL"]))?;
            let bearer = setting("oidc_request_token").or_else(|| lookup.var(&["ACTIONS_ID_TOKEN_REQUEST_TOKEN"]))?;
            Some(Proof::TokenRequest { url, bearer })
        };
        let given =
            || setting("oidc_token").map(Proof::Token).or(setting("oidc_token_file_path").map(Proof::TokenFile));
        let oidc = || given().or_else(request).filter(|_| flag("use_oidc") == Some(true));
        let managed = || (flag("use_msi") == Some(true)).then(|| Proof::Managed { endpoint: setting("msi_endpoint") });
        let cli =
            || env::which("az").filter(|_| flag("use_cli") != Some(false)).map(|_| Proof::Cli(lookup.vars.clone()));
        // An identity of the backend's own that signs in by OIDC does not take the providers' secret.
        let own_oidc = lookup.flag("use_oidc", &[]) == Some(true) && lookup.option("client_secret").is_none();
        let secret = || setting("client_secret").map(Proof::Secret);
        let proof = own_oidc.then(oidc).flatten().or_else(secret).or_else(oidc).or_else(managed).or_else(cli);
        let proof =
            proof.ok_or_else(|| Unsupported("signing in to Azure without a key, a secret, OIDC or `az`".into()))?;
        let (tenant, client_id) = (setting("tenant_id").unwrap_or_default(), setting("client_id").unwrap_or_default());
        Ok(Self { login: cloud.login.clone(), tenant, client_id, proof })
    }

    /// `object_store` asks a managed identity for tokens to storage alone.
    pub fn is_managed(&self) -> bool {
        matches!(self.proof, Proof::Managed { .. })
    }

    pub fn token(&self, audience: &str) -> Result<String> {
        let (field, proof) = match &self.proof {
            Proof::Secret(secret) => ("client_secret", secret.clone()),
            Proof::Token(token) => ("client_assertion", token.clone()),
            Proof::TokenFile(path) => ("client_assertion", wire::read_secret(path)?),
            Proof::TokenRequest { url, bearer } => {
                let url =
                    format!("{url}{}audience=api://AzureADTokenExchange", if url.contains('?') { '&' } else { '?' });
                let request = wire::request(Method::GET, &url, &[("authorization", &format!("Bearer {bearer}"))], b"")?;
                ("client_assertion", wire::send(&request)?.secret("get an OIDC token", "/value")?)
            }
            Proof::Managed { endpoint } => return self.managed_token(endpoint.as_deref()),
            Proof::Cli(vars) => return self.cli_token(audience, vars),
        };
        let kind = if field == "client_secret" { "" } else { "urn:ietf:params:oauth:client-assertion-type:jwt-bearer" };
        let fields = [
            ("grant_type", "client_credentials"),
            ("client_id", &self.client_id),
            ("scope", &format!("{audience}/.default")),
            ("client_assertion_type", kind),
            (field, &proof),
        ];
        let url = format!("{}/{}/oauth2/v2.0/token", self.login, url_encode(&self.tenant));
        wire::post_form(&url, &fields)?.secret("sign in to Azure", "/access_token")
    }

    fn managed_token(&self, endpoint: Option<&str>) -> Result<String> {
        let mut builder = MicrosoftAzureBuilder::new().with_account("unused").with_container_name("unused");
        if !self.client_id.is_empty() {
            builder = builder.with_client_id(&self.client_id);
        }
        if let Some(endpoint) = endpoint {
            builder = builder.with_msi_endpoint(endpoint);
        }
        let store = builder.with_credential_type("managed_identity").with_retry(wire::few_retries()).build()?;
        match &*wire::provided(&**store.credentials())? {
            AzureCredential::BearerToken(token) => wire::printable(token.clone()),
            _ => Err(wire::garbled("sign in with the managed identity")),
        }
    }

    fn cli_token(&self, audience: &str, vars: &Vars) -> Result<String> {
        let mut az = Program::new("az").envs(vars).args(["account", "get-access-token", "--output", "json"]);
        if !self.tenant.is_empty() {
            az = az.args(["--tenant", &self.tenant]);
        }
        let output = az.args(["--resource", audience]).timeout(std::time::Duration::from_secs(60)).run()?;
        if !output.success() {
            return Err(wire::denied("`az` gave no access token").detail(output.stderr).fix("Run `az login`.").into());
        }
        let reply = wire::Reply { status: 200, headers: Default::default(), body: output.stdout };
        reply.secret("get a token from `az`", "/accessToken")
    }
}
