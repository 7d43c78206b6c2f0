//! Incoming webhooks: Teams, Slack and Jira automation.

use serde_json::Value as Json;

use crate::host::{env, http, mask};

pub struct Webhook {
    url: String,
}

/// Why a message was not accepted.
pub struct Miss {
    pub reason: String,
    /// It may have arrived all the same, so it must not be sent again.
    pub unsure: bool,
}

impl Webhook {
    /// The webhook whose URL a variable holds.
    pub fn named(variable: &str) -> Option<Self> {
        let url = env::get(variable).map(|url| url.trim().to_owned()).filter(|url| !url.is_empty())?;
        mask::add(&url);
        Some(Self { url })
    }

    pub fn is(&self, other: &Self) -> bool {
        self.url == other.url
    }

    pub fn post(&self, service: &str, headers: &[(&str, String)], body: &Json) -> Result<(), Miss> {
        let request = http::Request::post(service, &self.url).json(body);
        match headers.iter().fold(request, |request, (name, value)| request.header(name, value)).send() {
            Ok(reply) if reply.success() => Ok(()),
            Ok(reply) => Err(Miss { reason: reply.failure().message, unsure: reply.status == 504 }),
            Err(error) => Err(Miss { reason: error.to_string(), unsure: is_lost(&error) }),
        }
    }
}

/// Whether a request went out and no reply came back.
pub(super) fn is_lost(error: &anyhow::Error) -> bool {
    error.to_string().starts_with("no reply from")
}
