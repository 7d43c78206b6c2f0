//! A stand-in for the part of GitHub that `fleet` reads, with its paging, result cap and rate limit.

use std::collections::BTreeMap;
use std::io::Write;
use std::sync::{Arc, Mutex, MutexGuard};

use chrono::{DateTime, TimeDelta, Utc};
use serde_json::{Value, json};

use crate::support::Sandbox;
use crate::support::server::{Reply, Request, Server};

#[derive(Clone, Default)]
pub struct Run {
    pub id: u64,
    pub workflow: u64,
    pub event: &'static str,
    /// Empty while it is under way.
    pub conclusion: &'static str,
    pub attempt: u32,
    pub from_fork: bool,
    pub created_at: DateTime<Utc>,
    /// Each job's seconds in the queue and at work.
    pub jobs: Vec<(i64, i64)>,
    /// Each artifact's name and record. It was made when the record started.
    pub artifacts: Vec<(String, Value)>,
}

#[derive(Default)]
pub struct State {
    pub repositories: BTreeMap<String, Vec<Run>>,
    pub remaining: u64,
    url: String,
}

pub struct GitHub {
    pub server: Server,
    state: Arc<Mutex<State>>,
}

impl GitHub {
    pub fn start(sandbox: &mut Sandbox, repositories: BTreeMap<String, Vec<Run>>) -> Self {
        let state = Arc::new(Mutex::new(State { repositories, remaining: 5000, url: String::new() }));
        let shared = state.clone();
        let server = Server::start(move |request| shared.lock().unwrap().answer(request));
        state.lock().unwrap().url = server.url.clone();
        sandbox.set("GITHUB_API_URL", &server.url).set("GH_TOKEN", "fleet-token-1");
        Self { server, state }
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }
}

impl Run {
    pub fn json(&self) -> Value {
        json!({
            "id": self.id, "workflow_id": self.workflow, "event": self.event, "run_attempt": self.attempt,
            "status": if self.conclusion.is_empty() { "in_progress" } else { "completed" },
            "conclusion": Some(self.conclusion).filter(|text| !text.is_empty()),
            "created_at": self.created_at, "run_started_at": self.created_at,
            "repository": { "id": 1 }, "head_repository": { "id": 1 + u64::from(self.from_fork) },
        })
    }

    pub fn job(&self, (queued, worked): (i64, i64)) -> Value {
        let after = |seconds| self.created_at + TimeDelta::seconds(seconds);
        json!({ "conclusion": "success", "runner_name": "r", "created_at": after(0), "started_at": after(queued), "completed_at": after(queued + worked) })
    }

    pub fn artifact(&self, index: usize) -> Value {
        let (name, record) = &self.artifacts[index];
        let id = self.id * 10 + index as u64;
        json!({ "id": id, "name": name, "expired": false, "created_at": record["started_at"], "workflow_run": { "id": self.id } })
    }
}

impl State {
    fn answer(&mut self, request: &Request) -> Reply {
        let parts: Vec<_> = request.path.split('/').skip(1).collect();
        if let ["blobs", name, id] = parts[..] {
            assert!(!request.headers.contains_key("authorization"));
            let id: u64 = id.parse().unwrap();
            let run = self.repositories[name].iter().find(|run| run.id == id / 10).unwrap();
            let mut zip = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
            zip.start_file(
                "record.json",
                zip::write::SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored),
            )
            .unwrap();
            zip.write_all(run.artifacts[id as usize % 10].1.to_string().as_bytes()).unwrap();
            return Reply::bytes(200, zip.finish().unwrap().into_inner());
        }
        if !request.headers.get("authorization").is_some_and(|header| header.ends_with("fleet-token-1")) {
            return Reply::json(401, &json!({ "message": "Bad credentials" }));
        }
        self.remaining = self.remaining.checked_sub(1).expect("the rate limit was overrun");
        self.route(request, &parts).header("x-ratelimit-remaining", &self.remaining.to_string())
    }

    fn route(&self, request: &Request, parts: &[&str]) -> Reply {
        let page = |items: Vec<Value>| {
            let number = |name: &str| request.query[name].parse::<usize>().unwrap();
            Value::from_iter(items.into_iter().skip((number("page") - 1) * number("per_page")).take(number("per_page")))
        };
        let list =
            |field: &str, total: usize, items| Reply::json(200, &json!({ "total_count": total, field: page(items) }));
        let (name, rest) = match parts {
            ["orgs", "acme"] => return Reply::json(200, &json!({})),
            ["orgs", "acme", "repos"] => {
                return Reply::json(
                    200,
                    &page(
                        self.repositories.keys().map(|name| json!({ "full_name": format!("acme/{name}") })).collect(),
                    ),
                );
            }
            ["repos", "acme", name, "actions", rest @ ..] if self.repositories.contains_key(*name) => (*name, rest),
            _ => return Reply::json(404, &json!({ "message": "Not Found" })),
        };
        let runs = &self.repositories[name];
        let run = |id: &str| runs.iter().find(|run| run.id.to_string() == id).unwrap();
        match rest {
            ["runs"] => {
                let (from, to) = request.query["created"].split_once("..").unwrap();
                let span = from.parse::<DateTime<Utc>>().unwrap()..=to.parse().unwrap();
                let found: Vec<_> = runs.iter().rev().filter(|run| span.contains(&run.created_at)).collect();
                list("workflow_runs", found.len(), found.iter().take(1000).map(|run| run.json()).collect())
            }
            ["runs", id] => Reply::json(200, &run(id).json()),
            ["runs", id, "jobs"] => {
                list("jobs", run(id).jobs.len(), run(id).jobs.iter().map(|job| run(id).job(*job)).collect())
            }
            ["artifacts"] => {
                let mut all: Vec<_> =
                    runs.iter().flat_map(|run| (0..run.artifacts.len()).map(|index| run.artifact(index))).collect();
                all.sort_by_key(|artifact| std::cmp::Reverse(artifact["created_at"].to_string()));
                list("artifacts", all.len(), all)
            }
            ["artifacts", id, "zip"] => {
                Reply::bytes(302, "").header("Location", &format!("{}/blobs/{name}/{id}", self.url))
            }
            _ => panic!("unexpected {}", request.path),
        }
    }
}
