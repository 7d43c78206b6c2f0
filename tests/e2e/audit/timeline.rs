//! Questions to the archive.

use serde_json::json;

use super::*;
use crate::support::moto::Moto;
use crate::support::read;
use crate::support::run::Run;

/// `app` declares `address` with the value `one`, which `meddle` changes behind Y-IaC's back.
fn tell_an_edit_from_an_apply(sandbox: &Sandbox, address: &str, (one, two): (&str, &str), meddle: &dyn Fn()) {
    let story = || sandbox.run(&format!("timeline --address {address}")).ok();
    let runs = |story: &Run| {
        let spell = &story.record["timeline"]["drift"][0];
        let applies: Vec<_> = spell["applies"].as_array().unwrap().iter().map(|apply| &apply["run_id"]).collect();
        let [clean, first, last, again] =
            ["last_clean", "first_seen", "last_seen", "clean_again"].map(|name| &spell[name]["run_id"]);
        json!([spell["cause"], clean, applies, first, last, again])
    };
    let scan = |code| sandbox.run("drift --detailed-exitcode").exits(code).id();
    let created = sandbox.apply().id();
    let clean = scan(0);
    meddle();
    let first = scan(2);
    let edited = story().says("No apply touched it in between: it was changed outside Y-IaC.").says(&created);
    assert_eq!(runs(&edited), json!(["outside", clean, [], first, first, null]));

    sandbox.edit("app/resources.yaml", one, two);
    let repair = sandbox.apply().id();
    let clean_again = scan(0);
    assert_eq!(runs(&story()), json!(["outside", clean, [], first, first, clean_again]));
    let touched = ["apply app applied", "drift app changes", "apply app applied"];
    assert_eq!(history(sandbox, &format!("--address {address}")), touched);
    assert_eq!(history(sandbox, &format!("--run-id {repair}")), ["apply app applied"]);

    // Applied from another branch, which leaves the cloud unlike the one that is scanned.
    sandbox.edit("app/resources.yaml", two, one);
    let rogue = sandbox.apply().id();
    sandbox.edit("app/resources.yaml", one, two);
    let seen = scan(2);
    let applied = story().says("An apply touched it in between").says("by deployer");
    assert_eq!(runs(&applied), json!(["unapplied", clean_again, [rogue], seen, seen, null]));
}

#[test]
fn an_edit_to_a_file_is_told_from_an_apply() {
    let sandbox = archived("");
    let file = sandbox.beside("note.txt");
    sandbox.stack("app", &format!("local_file: {{ note: {{ content: first, filename: {} }} }}", file.display()));
    tell_an_edit_from_an_apply(&sandbox, "local_file.note", ("first", "second"), &|| {
        std::fs::write(&file, "x").unwrap()
    });
}

#[test]
#[ignore = "slow"]
fn a_console_edit_to_a_security_group_is_told_from_an_apply() {
    let mut sandbox = archived("");
    let moto = Moto::start(&mut sandbox);
    assert_eq!(moto.request("PUT", "s3", "/audit", "").0, 200);
    sandbox.configure(&format!("{}\naudit: {{ url: 's3://audit/iac' }}", Moto::CONFIG));
    let group = "aws_security_group:
  web:
    name: web
    ingress:
      - { from_port: 443, to_port: 443, protocol: tcp, cidr_blocks: [10.1.0.0/16] }";
    sandbox.stack("app", group);
    tell_an_edit_from_an_apply(&sandbox, "aws_security_group.web", ("10.1.0.0", "10.2.0.0"), &|| {
        let rule = "IpPermissions.1.IpProtocol=tcp&IpPermissions.1.FromPort=22&IpPermissions.1.ToPort=22\
                    &IpPermissions.1.IpRanges.1.CidrIp=0.0.0.0/0";
        let action = format!("Action=AuthorizeSecurityGroupIngress&Version=2016-11-15&GroupName=web&{rule}");
        assert_eq!(moto.request("POST", "ec2", "/", &action).0, 200);
    });
}

/// Archives a scan of `app` that started on a day of January 2026.
fn scanned(sandbox: &Sandbox, day: u32, status: &str, addresses: &[String]) -> Run {
    let change = |address| json!({ "unit": "u", "address": address, "action": "update", "cause": "outside" });
    let stack = json!({ "name": "app", "status": status, "changes": addresses.iter().map(change).collect::<Vec<_>>() });
    let record = json!({ "format": 1, "run_id": "shard", "command": "drift", "started_at": format!("2026-01-{day:02}T06:00:00Z"),
        "origin": { "repository": "acme/infra", "actor": format!("Person{day}") }, "stacks": [stack] });
    sandbox.write("shard.json", record.to_string()).run("collect shard.json")
}

#[test]
fn the_timeline_is_queried_by_stack_address_person_run_and_time() {
    let sandbox = archived("");
    let web = ["aws_subnet.web[\"a\"]".to_owned()];
    let wide: Vec<_> = (0..300).map(|n| format!("aws_eip.n{n}")).chain(web.clone()).collect();
    let scans: [(_, &[String]); 7] = [
        ("clean", &[]),
        ("failed", &[]),
        ("failed", &[]),
        ("changes", &wide),
        ("locked", &[]),
        ("changes", &web),
        ("clean", &[]),
    ];
    let runs: Vec<_> =
        scans.iter().zip(1..).map(|((status, addresses), day)| scanned(&sandbox, day, status, addresses)).collect();
    // The archive gave each scan the one before it.
    assert_eq!(runs[2].record["scan"]["standing"]["app"]["failures_in_a_row"], 2);
    assert!(keys(&sandbox.beside("audit")).len() < 40);

    for (flags, statuses) in [
        ("--since 2026-01-05 --until 2026-01-06", &["locked", "changes"][..]),
        ("--since 2026-01-06T08:00:00+01:00", &["clean"]),
        ("--person @person5", &["locked"]),
        ("--stack ./app/ --limit 2", &["changes", "clean"]),
        ("--stack a* --address aws_eip.n7", &["changes"]),
        ("--address aws_subnet.web --person person6", &["changes"]),
        (&format!("--run-id {}", runs[1].id()), &["failed"]),
        ("--stack ap", &[]),
        ("--address aws_subnet.we", &[]),
        ("--repository acme/infra-aws", &[]),
        ("--since 1h", &[]),
    ] {
        assert_eq!(
            history(&sandbox, flags),
            statuses.iter().map(|status| format!("drift app {status}")).collect::<Vec<_>>(),
            "{flags}"
        );
    }
    let spell = sandbox.run("timeline --address aws_subnet.web").ok().record["timeline"]["drift"][0].clone();
    let seen = ["last_clean", "first_seen", "last_seen", "clean_again"].map(|name| spell[name]["run_id"].clone());
    assert_eq!(seen, [0, 3, 5, 6].map(|at| runs[at].id()));
    sandbox.run("timeline --limit 1").ok().says("Older entries are left out");
    sandbox.run("timeline --since 01/02/2026").exits(1).says("write it as 2026-01-31");
    sandbox.run("timeline --address aws_subnet").exits(1).says("aws_vpc.main");
    sandbox.configure("").run("timeline").exits(1).says("no audit archive");
}

/// A stored archive of one scan, one apply and another scan, among this many other runs of the same stack.
fn answers_among(others: u32) {
    let sandbox = archived("");
    let stored: serde_json::Map<_, _> = serde_json::from_str(&read("tests/fixtures/formats/archive-1.json")).unwrap();
    let put = |key: &str, text: &str| _ = sandbox.write(&format!("../audit/{key}"), text);
    stored
        .iter()
        .for_each(|(key, object)| put(key, &if object.is_null() { String::new() } else { object.to_string() }));
    for n in 0..others {
        let time = chrono::DateTime::from_timestamp(1_700_000_000 + i64::from(n) * 600, 0)
            .unwrap()
            .format("%Y%m%dT%H%M%S.000Z");
        let kind = ["plan", "plan", "apply", "drift"][n as usize % 4];
        put(&format!("production/acme/infra/_entries/app/_{kind}/{time}_run{n}.json"), "reading this fails the query");
    }
    let run = sandbox.run("timeline --address aws_vpc.main").ok().says("approved by reviewer").says("pull request #7");
    let timeline = &run.record["timeline"];
    assert_eq!(timeline["read"], 3);
    let spell = &timeline["drift"][0];
    assert_eq!(
        [&spell["last_clean"], &spell["applies"][0], &spell["first_seen"]].map(|at| &at["run_id"]),
        ["one", "two", "three"]
    );
    sandbox.run("timeline").exits(1).says("cannot be read");
}

#[test]
fn a_stored_archive_answers_for_one_resource_without_reading_the_rest() {
    answers_among(1_000);
}

#[test]
#[ignore = "slow"]
fn one_resource_among_100_000_runs_costs_three_reads() {
    answers_among(100_000);
}
