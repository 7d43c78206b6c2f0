use super::{ends_clean, objects, state, store_locally};
use crate::support::moto::Moto;
use crate::support::{Sandbox, utf16};

const KEY: &str = "/state/test/app/terraform_data/terraform.tfstate";

#[test]
fn a_state_is_restored_from_a_versioned_bucket() {
    let mut sandbox = Sandbox::new();
    let moto = Moto::start(&mut sandbox);
    sandbox.configure(Moto::CONFIG).stack("app", "terraform_data: { a: {}, b: {} }");
    let put = |text: &str| assert_eq!(moto.request("PUT", "s3", KEY, text).0, 200);
    put(&state(1, &[("a", "id-a")]).to_string());
    sandbox.run("state restore --rehearse").exits(1).says("versioning is off");
    moto.keep_versions();
    sandbox.apply();
    let (before, good) = (objects(&sandbox), moto.request("GET", "s3", KEY, "").1);
    let serial = serde_json::from_str::<serde_json::Value>(&good).unwrap()["serial"].as_u64().unwrap();
    // The same state twice, then someone's mistake.
    put(&good);
    put(&state(20, &[("a", "id-a")]).to_string());
    let listed = sandbox.run("state versions app").ok().stdout;
    let rows: Vec<Vec<_>> = listed.lines().skip(2).map(|line| line.split_whitespace().take(2).collect()).collect();
    assert_eq!(rows, [["20", "1"], [&*serial.to_string(), "2"], ["1", "1"]], "{listed}");

    let everything = || moto.request("GET", "s3", "/state?versions", "").1.matches("<Version>").count();
    let untouched = everything();
    sandbox.run("state restore --rehearse").ok().says(&format!("can be restored to serial {serial} (2 objects)"));
    let run = sandbox.run("state restore app terraform_data --serial 1 --rehearse").ok();
    assert_eq!(run.changes(), ["create terraform_data.b"]);
    let restore = format!("state restore app terraform_data --serial {serial}");
    sandbox.run(&restore).exits(3).says("+ terraform_data.b is managed again");
    sandbox.run("state restore app terraform_data --serial 99").exits(1).says("no such version with serial 99");
    assert_eq!(everything(), untouched);

    let run = ends_clean(sandbox.answer(&restore, "yes\n"), &["app"]);
    assert_eq!(objects(&sandbox), before);
    let copy = run.record["surgery"][0]["copies"][0].as_str().unwrap().replace("s3:/", "");
    assert!(moto.request("GET", "s3", &copy, "").1.contains("\"serial\":20"));
    ends_clean(sandbox.run(&restore), &["app"]).says("already holds");

    put("{\"version\": 4, \"ser");
    sandbox.run("plan").exits(1).says("is damaged").says("state restore");
    ends_clean(sandbox.run(&format!("{restore} --auto-approve")), &["app"]).says("whose state is damaged");
    assert_eq!(objects(&sandbox), before);
}

#[test]
fn a_local_state_that_a_crash_emptied_is_restored_from_its_backup() {
    let sandbox = Sandbox::new();
    sandbox.stack("app", "terraform_data: { a: {} }");
    store_locally(&sandbox, "app/terraform_data", "");
    sandbox.write("../state/app/terraform_data/terraform.tfstate.backup", state(6, &[("a", "id-a")]).to_string());
    sandbox.run("plan").exits(1).says("is empty");
    ends_clean(sandbox.run("state restore app terraform_data --serial 6 --auto-approve"), &["app"]);
    assert_eq!(objects(&sandbox), ["terraform_data.a  id-a"]);
}

#[test]
fn a_state_is_restored_from_a_file_as_it_was_saved_and_the_timeline_shows_its_end() {
    let sandbox = Sandbox::new();
    sandbox.configure("audit: { url: 'file://../audit' }").stack("app", "terraform_data:\n  a: {}\n");
    let text = format!("\u{feff}{:#}", state(7, &[("a", "café")]));
    let restore = "state restore app terraform_data --file saved --auto-approve";
    let latin: Vec<_> = text.chars().skip(1).map(|letter| letter as u8).collect();
    sandbox.write("saved", &latin).run(restore).exits(1).says("saved is not UTF-8 or UTF-16 text");
    sandbox.run("import --from-state saved --stack new").exits(1).says("saved is not UTF-8 or UTF-16 text");
    sandbox.write("saved", "{}").run(restore).exits(1).says("saved is not a state");
    sandbox.write("saved", utf16(&text, u16::to_le_bytes));
    ends_clean(sandbox.run(restore), &["app"]);
    assert_eq!(objects(&sandbox), ["terraform_data.a  café"]);
    sandbox.run("timeline").ok().says("restore serial 7").never_says("no end recorded");
}
