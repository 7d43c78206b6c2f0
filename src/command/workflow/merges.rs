//! What has reached a branch since its last apply, and whether a newer commit has been applied.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::{MEMORY_DAYS, Place, Workflow};
use crate::model::failure::Failure;
use crate::remote::github::history::{Commit, PullRequest, Run};

/// Each commit costs a request, of the thousand that a workflow has in an hour.
const MOST_COMMITS: usize = 100;

#[derive(Default)]
pub struct Merges {
    /// Oldest first.
    pub pull_requests: Vec<PullRequest>,
    /// Commits that came by no pull request.
    pub direct: Vec<String>,
    /// Branch names, titles and commit messages.
    pub texts: Vec<String>,
}

impl Merges {
    pub fn numbers(&self) -> Vec<u64> {
        self.pull_requests.iter().map(|pull| pull.number).collect()
    }
}

impl Workflow {
    /// This workflow's other runs for pushes to this branch, newest first.
    fn pushes(&self, filter: &str) -> Result<Vec<Run>> {
        let (github, Place { repository, run, branch, .. }) = (self.github()?, &self.place);
        let Some(own) = github.run(repository, *run)? else { return Ok(Vec::new()) };
        let mut runs = github.push_runs(repository, own.workflow_id, branch, filter)?;
        runs.retain(|other| other.id != *run && other.is_own());
        Ok(runs)
    }

    /// The commit of the last push that this workflow saw through. The push's own `before` will not
    /// do: GitHub drops a pending run when another arrives, and a run can fail.
    pub fn last_applied(&self) -> Result<Option<String>> {
        let earlier = |run: &Run| run.id < self.place.run && run.succeeded();
        Ok(self.pushes("&status=success")?.into_iter().find(earlier).map(|run| run.head_sha))
    }

    /// The merges after `base`, up to `head`. Without a base, those of the pushes that GitHub lists.
    pub fn merges_since(&self, base: Option<&str>, head: &str) -> Result<Merges> {
        let comparison = base.map(|base| self.github()?.compare(&self.place.repository, base, head)).transpose()?;
        let Some(comparison) = comparison.flatten() else {
            let earlier = self.pushes("")?.into_iter().filter(|run| run.id < self.place.run).map(|run| run.head_sha);
            return self.merges_of([head.to_owned()].into_iter().chain(earlier).collect());
        };
        let mut merges = self.merges_of(first_parents(&comparison.commits, head))?;
        merges.texts.extend(comparison.commits.into_iter().map(|commit| commit.commit.message));
        Ok(merges)
    }

    /// `commits` are newest first.
    pub fn merges_of(&self, commits: Vec<String>) -> Result<Merges> {
        let (github, Place { repository, branch, .. }) = (self.github()?, &self.place);
        let mut merges = Merges::default();
        for commit in commits.into_iter().take(MOST_COMMITS).rev() {
            match github.merge_of(repository, &commit, branch)? {
                Some(pull) if merges.numbers().contains(&pull.number) => {}
                Some(pull) => {
                    merges.texts.extend([pull.head.name.clone(), pull.title.clone()]);
                    merges.pull_requests.push(pull);
                }
                None => merges.direct.push(commit),
            }
        }
        Ok(merges)
    }

    /// Refuses when a run has begun to apply a commit that came after `head`.
    pub fn require_newest(&self, head: &str) -> Result<()> {
        let (github, Place { repository, run, branch, .. }) = (self.github()?, &self.place);
        let standing = |other: &str| anyhow::Ok(github.compare(repository, head, other)?.map(|found| found.status));
        // The tip is never too old, even where a force push has taken the branch back.
        if standing(branch)?.as_deref() == Some("identical") {
            return Ok(());
        }
        let begun = github.artifacts_named(repository, &self.memory("applying"), branch)?;
        let begun = begun.into_iter().filter_map(|artifact| artifact.workflow_run).map(|run| (run.id, run.head_sha));
        let done = self.pushes("&status=success")?.into_iter().filter(Run::succeeded).map(|run| (run.id, run.head_sha));
        let others: BTreeSet<_> = begun.take(10).chain(done.take(1)).filter(|(_, commit)| commit != head).collect();
        for (other, commit) in others.into_iter().rev() {
            let newer = match standing(&commit)?.as_deref() {
                Some("ahead") => true,
                Some("behind" | "identical") => false,
                _ => other > *run,
            };
            if newer {
                let message = format!("workflow run {other} has already taken up the newer commit {commit:.7}");
                let way_on = "That run covers this commit too. If it failed, run that one again.";
                return Err(Failure::refusal(message, way_on).into());
            }
        }
        Ok(())
    }

    /// Tells older runs that this commit is being applied, whatever becomes of this job.
    pub fn mark_applying(&self, head: &str) -> Result<()> {
        let Some(service) = &self.artifacts else { return Ok(()) };
        let files = [("commit".to_owned(), head.as_bytes().to_vec())].into();
        service.add(&self.memory("applying"), &files, MEMORY_DAYS).map(drop)
    }
}

/// The branch's own commits, newest first, without those inside the branches that were merged.
fn first_parents(commits: &[Commit], head: &str) -> Vec<String> {
    let mut parents: BTreeMap<_, _> =
        commits.iter().map(|commit| (commit.sha.as_str(), commit.parents.first())).collect();
    let (mut line, mut next) = (Vec::new(), Some(head));
    while let Some((commit, parent)) = next.and_then(|commit| parents.remove_entry(commit)) {
        line.push(commit.to_owned());
        next = parent.map(|parent| parent.sha.as_str());
    }
    line
}
