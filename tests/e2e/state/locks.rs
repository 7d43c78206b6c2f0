use std::process::{Child, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::json;

use super::{ends_clean, lock_record, state, store_locally};
use crate::support::moto::Moto;
use crate::support::run::Run;
use crate::support::server::{Reply, Server};
use crate::support::{Sandbox, eventually, read};

/// An apply that stays inside the engine, holding its lock, until this is dropped.
pub struct Applying<'a>(&'a Sandbox, Child);

impl<'a> Applying<'a> {
    pub fn start(sandbox: &'a Sandbox) -> Self {
        let dir = sandbox.dir.path().display();
        let wait = format!("touch {dir}/inside; while [ -e {dir}/inside ]; do sleep 0.1; done");
        sandbox.stack(
            "app",
            &format!("terraform_data:\n  slow:\n    provisioner: [{{ local-exec: {{ command: '{wait}' }} }}]"),
        );
        let log = std::fs::File::create(sandbox.beside("apply.log")).unwrap();
        let child = sandbox.binary().args(["apply", "--auto-approve"]).stdout(Stdio::null()).stderr(log).spawn();
        let mut applying = Self(sandbox, child.unwrap());
        eventually("the provisioner at work", || {
            assert!(applying.1.try_wait().unwrap().is_none(), "{}", sandbox.read("../apply.log"));
            sandbox.beside("inside").exists().then_some(())
        });
        applying
    }

    /// Asserts that a plan reports the lock with its run, and that nothing releases it.
    pub fn is_respected(&self) {
        let mut command = self.0.binary();
        command.env("Y_IAC_LOCK_MIN_AGE_MINUTES", "0").args(["plan", "--auto-release-lock", "--json", "-"]);
        let run = Run::of(&mut command).exits(1).says("not released");
        let stack = &serde_json::from_str::<serde_json::Value>(&run.stdout).unwrap()["stacks"][0];
        assert_eq!((&stack["status"], &stack["lock"]["operation"]), (&json!("locked"), &json!("apply")));
        assert!(self.0.read("../apply.log").contains(stack["lock"]["run"]["run_id"].as_str().unwrap()));
        self.0.answer("state unlock app", "yes\n").exits(3).says("is in use");
    }
}

impl Drop for Applying<'_> {
    fn drop(&mut self) {
        let _ = std::fs::remove_file(self.0.beside("inside"));
        let ended = self.1.wait().unwrap();
        assert!(ended.success() || std::thread::panicking(), "{}", self.0.read("../apply.log"));
    }
}

#[test]
fn a_local_lock_lasts_as_long_as_its_process() {
    let sandbox = Sandbox::new();
    sandbox.configure("lock_timeout: 0s");
    Applying::start(&sandbox).is_respected();
    let left = lock_record("left-behind", "root@gone", "2020-01-01T00:00:00Z");
    sandbox.write("../state/app/terraform_data/.terraform.tfstate.lock.info", left);
    sandbox.run("plan --detailed-exitcode").ok();
}

#[test]
fn an_s3_lock_is_released_only_when_it_is_old_and_its_run_has_ended() {
    let mut sandbox = Sandbox::new();
    let moto = Moto::start(&mut sandbox);
    let ended = Arc::new(AtomicBool::new(false));
    let seen = ended.clone();
    let github = Server::start(move |request| {
        assert_eq!(request.path, "/repos/acme/infra/actions/runs/4242");
        let status = if seen.load(Ordering::SeqCst) { "completed" } else { "in_progress" };
        Reply::json(
            200,
            &json!({ "id": 4242, "status": status, "head_sha": "0", "event": "push", "workflow_id": 1, "repository": { "id": 1 } }),
        )
    });
    sandbox.configure(&format!("{}\nlock_timeout: 0s", Moto::CONFIG)).stack("app", "terraform_data: { a: {} }");
    let key = "/state/test/app/terraform_data/terraform.tfstate";
    let lock = |record: String| moto.request("PUT", "s3", &format!("{key}.tflock"), &record);
    let is_locked = || moto.request("GET", "s3", &format!("{key}.tflock"), "").0 == 200;
    moto.request("PUT", "s3", key, &state(1, &[("a", "id-a")]).to_string());

    lock(lock_record("young", "root@laptop", &chrono::Utc::now().to_rfc3339()));
    sandbox.run("plan --auto-release-lock").exits(1).says("not known to be 60 min old");
    sandbox.run("state mv terraform_data.a --auto-approve").exits(1).says("by root@laptop");

    lock(lock_record("stale", "root@0123456789ab", "2020-01-01T00:00:05Z"));
    let note = read("tests/fixtures/formats/run-note-1.json");
    moto.request("PUT", "s3", "/state/test/app/.y-iac-run-20200101-000000-0000abcd.json", &note);
    sandbox.run("state list").ok().says("days by root@0123456789ab (apply, run 20200101-000000-0000abcd, https://");
    sandbox.run("plan --auto-release-lock").exits(1).says("no GH_TOKEN");
    sandbox.set("GITHUB_API_URL", &github.url).set("GH_TOKEN", "made-up-github-token");
    sandbox.run("plan --auto-release-lock").exits(1).says("4242 of acme/infra is still in progress");
    ended.store(true, Ordering::SeqCst);
    assert_eq!(sandbox.run("plan").exits(1).stack("app")["status"], "locked");
    sandbox.run("state unlock app young --auto-approve").exits(3).says("no lock with that ID");
    assert!(is_locked());

    let run = ends_clean(sandbox.run("plan --auto-release-lock"), &["app"]);
    let entry = &run.record["surgery"][0];
    assert_eq!((&entry["operation"], &entry["lock"]["id"]), (&json!("auto-release-lock"), &json!("stale")));
    assert!(!is_locked());

    // A migration that died inside the engine's push left this one, and the next run clears it.
    lock(
        lock_record("pushing", "root@0123456789ab", "2020-01-01T00:00:05Z").replace("OperationTypeApply", "state-push"),
    );
    store_locally(&sandbox, "app/terraform_data", state(1, &[("a", "id-a")]));
    let run = sandbox.run("state migrate --from-backend file://../state --auto-approve");
    ends_clean(run, &["app"]).says("release the lock pushing");
}
