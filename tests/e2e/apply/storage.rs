//! A backend and an archive that throttle, fail, hang, or drop the connection after a write.

use super::{ENGINES, apply_clean, counted, follow_fix, made};
use crate::support::Sandbox;
use crate::support::flaky::{Fault, Flaky};
use crate::support::moto::Moto;

const ALWAYS: usize = usize::MAX;
const STATE: &str = "terraform.tfstate?";

fn behind_faults(settings: &str) -> (Sandbox, Flaky, Moto) {
    let mut sandbox = Sandbox::new();
    let moto = Moto::start(&mut sandbox);
    let flaky = Flaky::before(moto.port);
    sandbox.set("AWS_ENDPOINT_URL_S3", &flaky.url).set("Y_IAC_HTTP_TIMEOUT", "3");
    sandbox.configure(&format!(
        "{settings}\nlock_timeout: 1s
backend: {{ type: s3, bucket: state, prefix: test, region: us-east-1, use_path_style: true, max_retries: 2,
  skip_credentials_validation: true, skip_requesting_account_id: true }}"
    ));
    declare(&sandbox, &["a"]);
    (sandbox, flaky, moto)
}

fn declare(sandbox: &Sandbox, labels: &[&str]) {
    let entries: String = labels.iter().map(|label| counted(sandbox, label, "")).collect();
    sandbox.stack("app", &format!("terraform_data:\n{entries}"));
}

#[test]
fn a_state_that_cannot_be_read_is_asked_for_again_and_never_taken_for_none() {
    let (mut sandbox, flaky, _moto) = behind_faults("");
    apply_clean(&sandbox);
    sandbox.set("Y_IAC_HTTP_TIMEOUT", "1");
    let faults = [
        (Fault::Status(429), "throttle"),
        (Fault::Status(500), "network"),
        (Fault::Hang, "network"),
        (Fault::Drop, "network"),
    ];
    for ((fault, category), part) in faults.into_iter().zip(["list-type", "terraform.tfstate"].into_iter().cycle()) {
        flaky.fail("GET", part, fault, 1);
        sandbox.run("plan --detailed-exitcode").ok();
        flaky.fail("GET", part, fault, ALWAYS);
        let run = sandbox.run("apply --auto-approve").exits(1);
        let failure = &run.stack("app")["failure"];
        assert_eq!((&failure["category"], &failure["transient"]), (&category.into(), &true.into()), "{fault:?}");
    }
    assert_eq!(made(&sandbox), ["a"]);
}

#[test]
fn a_state_is_stored_and_unlocked_once_the_backend_is_back() {
    for (engine, status) in ENGINES.into_iter().zip([500, 429]) {
        let (sandbox, flaky, _moto) = behind_faults(&format!("engine: {{ name: {engine} }}"));
        // From the first write of the state, for longer than the engine tries, no write or unlock gets through.
        let (mut down, mut listings) = (false, 0);
        flaky.rule(move |line| {
            down |= line.starts_with("PUT") && line.contains(STATE);
            listings += usize::from(down && line.contains("list-type") && line.contains("app"));
            (down && listings < 2 && !line.starts_with("GET")).then_some(Fault::Status(status))
        });
        apply_clean(&sandbox).says("the backend has now taken the state");
        sandbox.run("state list").ok().says("terraform_data.a").never_says("locked");
        assert_eq!(made(&sandbox), ["a"]);
        assert_eq!(sandbox.path(".y-iac/.unsaved").read_dir().unwrap().count(), 0);
    }
}

#[test]
fn a_state_that_the_backend_never_takes_is_kept_and_stops_the_next_run() {
    let (mut sandbox, flaky, _moto) = behind_faults("");
    apply_clean(&sandbox);
    declare(&sandbox, &["a", "b"]);
    flaky.fail("PUT", STATE, Fault::Status(403), ALWAYS);
    let run = sandbox.set("Y_IAC_HTTP_TIMEOUT", "1").run("apply --auto-approve").exits(1).says(".y-iac/.unsaved/");
    flaky.mend();
    sandbox.set("Y_IAC_HTTP_TIMEOUT", "30");
    for command in ["plan", "apply --auto-approve"] {
        assert_eq!(sandbox.run(command).exits(1).stack("app")["failure"]["fix"], run.stack("app")["failure"]["fix"]);
    }
    follow_fix(&sandbox, &run.stack("app")["failure"]).ok().says("terraform_data.b is managed again");
    declare(&sandbox, &["a", "b", "c"]);
    apply_clean(&sandbox);
    assert_eq!(made(&sandbox), ["a", "b", "c"]);
}

#[test]
fn writes_whose_answer_is_lost_make_nothing_twice() {
    let (sandbox, flaky, _moto) = behind_faults("audit: { url: 's3://state/audit' }");
    let mut seen = std::collections::BTreeSet::new();
    flaky.rule(move |line| {
        let write = !line.starts_with("GET") && !line.starts_with("HEAD") && !line.contains(".tflock");
        (write && seen.insert(line.to_owned())).then_some(Fault::Drop)
    });
    apply_clean(&sandbox).never_says("not archived");
    let timeline = sandbox.run("timeline").ok();
    assert_eq!(timeline.record["timeline"]["entries"].as_array().unwrap().len(), 1, "{}", timeline.stdout);

    // The engine then meets its own lock, and cannot know that.
    declare(&sandbox, &["a", "b"]);
    flaky.fail("PUT", ".tflock", Fault::Drop, 1);
    assert_eq!(sandbox.run("apply --auto-approve").exits(1).stack("app")["status"], "locked");
    sandbox.answer("state unlock app", "yes\n").ok();
    apply_clean(&sandbox);
    assert_eq!(made(&sandbox), ["a", "b"]);
}

#[test]
fn production_waits_for_its_archive_and_is_not_changed_without_it() {
    let (mut sandbox, flaky, _moto) = behind_faults("environment: production\naudit: { url: 's3://state/audit' }");
    sandbox.set("Y_IAC_HTTP_TIMEOUT", "1");
    for fault in [Fault::Status(500), Fault::Hang] {
        flaky.fail("PUT", "/audit/", fault, ALWAYS);
        sandbox.run("apply --auto-approve").exits(3).says("audit archive cannot be written");
    }
    assert!(made(&sandbox).is_empty());
    flaky.fail("PUT", "/audit/", Fault::Status(429), 3);
    apply_clean(sandbox.set("Y_IAC_HTTP_TIMEOUT", "30"));
}

#[test]
fn an_engine_that_waits_for_ever_is_stopped_and_what_it_made_is_named() {
    let (mut sandbox, flaky, _moto) = behind_faults("");
    flaky.fail("PUT", STATE, Fault::Hang, ALWAYS);
    let run = sandbox.set("Y_IAC_ENGINE_TIMEOUT", "10").run("apply --auto-approve").exits(1);
    assert_eq!(run.stack("app")["failure"]["id"], "engine-silent", "{}", run.text());
    run.says("in no state: terraform_data.a").says("y-iac import --stack app");
    flaky.mend();
    // The lock that it left keeps the next run from making the object again.
    assert_eq!(sandbox.run("apply --auto-approve").exits(1).stack("app")["status"], "locked");
    assert_eq!(made(&sandbox), ["a"]);
}
