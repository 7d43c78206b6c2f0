//! What started the workflow.

use serde_json::Value;

use crate::command::workflow::Place;
use crate::host::env;
use crate::model::failure::Failure;
use crate::model::origin::Origin;
use crate::model::text::decode;

#[derive(Clone, Default)]
pub struct Event {
    pub name: String,
    pub commit: String,
    pub place: Place,
    pub origin: Origin,
    pub pull_request: Option<PullRequest>,
    /// The commit that a pull request or a merge group would be merged into.
    pub base: Option<String>,
    pub on_default_branch: bool,
    /// A closed pull request, or a deleted branch.
    pub gone: bool,
    pub drift_scan: bool,
}

#[derive(Clone, Default)]
pub struct PullRequest {
    pub number: u64,
    pub head: String,
    pub branch: String,
    pub title: String,
    pub opened: bool,
    /// Who it is from, where GitHub gives its runs no secrets.
    pub outsider: Option<&'static str>,
}

impl Event {
    pub fn read() -> Result<Self, Failure> {
        let name = env::get("GITHUB_EVENT_NAME").ok_or_else(|| {
            Failure::yaml("`y-iac action` runs in a GitHub workflow, and GITHUB_EVENT_NAME is not set")
                .fix("Elsewhere, use `y-iac plan`, `apply` or `drift`.")
        })?;
        let payload = env::get("GITHUB_EVENT_PATH").map(|path| payload(&path)).transpose()?.unwrap_or_default();
        let text = |pointer| payload.pointer(pointer).and_then(Value::as_str).map(str::to_owned);
        let number = |variable| env::get(variable).and_then(|text| text.parse::<u64>().ok());
        let repository = env::get("GITHUB_REPOSITORY").unwrap_or_default();
        let reference = env::get("GITHUB_REF").or_else(|| text("/ref")).unwrap_or_default();
        let branch = reference.strip_prefix("refs/heads/");
        let run = number("GITHUB_RUN_ID");
        let server = env::get("GITHUB_SERVER_URL").unwrap_or_else(|| "https://github.com".to_owned());

        let pull_request = (name == "pull_request").then(|| pull_request(&payload, &repository)).transpose()?;
        let base = match name.as_str() {
            "pull_request" => text("/pull_request/base/sha"),
            "merge_group" => text("/merge_group/base_sha"),
            _ => None,
        };
        if base.is_none() && matches!(name.as_str(), "pull_request" | "merge_group") {
            return Err(incomplete("base commit"));
        }
        let default_branch = text("/repository/default_branch").filter(|name| !name.is_empty());
        // Otherwise the push would pass for one to another branch, and succeed without applying.
        if default_branch.is_none() && name == "push" {
            return Err(incomplete("default branch"));
        }
        let drift_scan = &payload["inputs"]["drift_scan"];
        Ok(Self {
            commit: env::get("GITHUB_SHA").unwrap_or_default(),
            origin: Origin {
                repository: repository.clone(),
                event: Some(name.clone()),
                actor: env::get("GITHUB_TRIGGERING_ACTOR").or_else(|| env::get("GITHUB_ACTOR")),
                pull_request: pull_request.as_ref().map(|pull| pull.number),
                workflow_run: run,
                run_url: run.map(|run| format!("{server}/{repository}/actions/runs/{run}")),
                action_ref: env::get("GITHUB_ACTION_REF"),
                ..Origin::default()
            },
            place: Place {
                repository,
                run: run.unwrap_or_default(),
                attempt: number("GITHUB_RUN_ATTEMPT").unwrap_or(1),
                branch: branch.unwrap_or(&reference).to_owned(),
                root: String::new(),
            },
            on_default_branch: branch.is_some() && branch == default_branch.as_deref(),
            gone: payload["deleted"] == true || (pull_request.is_some() && payload["action"] == "closed"),
            drift_scan: *drift_scan == true
                || drift_scan
                    .as_str()
                    .is_some_and(|text| ["true", "yes"].contains(&text.trim().to_lowercase().as_str())),
            name,
            pull_request,
            base,
        })
    }
}

fn payload(path: &str) -> Result<Value, Failure> {
    let unreadable = |why: String| Failure::runner(format!("cannot read the event in {path}: {why}"));
    let bytes = std::fs::read(path).map_err(|error| unreadable(error.to_string()))?;
    let text = decode(&bytes);
    serde_json::from_str(&text).map_err(|error| unreadable(error.to_string()))
}

fn incomplete(what: &str) -> Failure {
    Failure::runner(format!("the event names no {what}")).fix("Under act, pass a whole payload with --eventpath.")
}

fn pull_request(payload: &Value, repository: &str) -> Result<PullRequest, Failure> {
    let pull = &payload["pull_request"];
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    // A fork that has been deleted is null.
    let elsewhere = |source: &Value| {
        source.is_null() || source["full_name"].as_str().is_some_and(|name| !name.eq_ignore_ascii_case(repository))
    };
    let fork = pull["head"].get("repo").is_some_and(elsewhere);
    let dependabot = env::get("GITHUB_ACTOR").as_deref() == Some("dependabot[bot]");
    Ok(PullRequest {
        number: pull["number"].as_u64().or(payload["number"].as_u64()).ok_or_else(|| incomplete("pull request"))?,
        head: pull["head"]["sha"].as_str().ok_or_else(|| incomplete("head commit"))?.to_owned(),
        branch: text(&pull["head"]["ref"]),
        title: text(&pull["title"]),
        opened: payload["action"] == "opened",
        outsider: fork.then_some("a fork").or(dependabot.then_some("Dependabot")),
    })
}
