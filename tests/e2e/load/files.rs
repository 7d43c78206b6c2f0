use super::{generated, problems};
use crate::support::{Sandbox, utf16, windows};

const CLEAN: &str = "# é\n_shared: &shared\n  content: |\n    é one\n    two\nlocal_file:\n  a:\n    <<: *shared\n    filename: a.txt\n";

#[test]
fn a_file_as_people_save_it_reads_like_a_clean_one() {
    let sandbox = Sandbox::new();
    let expected = generated(sandbox.stack("stäck", CLEAN), "stäck");
    assert!(expected.contains(r#"content = "é one\ntwo\n""#), "{expected}");
    let marked = format!("\u{feff}{CLEAN}");
    for saved in [
        marked.clone().into_bytes(),
        CLEAN.replace('\n', "\r\n").into_bytes(),
        utf16(&windows(CLEAN), u16::to_le_bytes),
        utf16(&marked, u16::to_be_bytes),
        utf16(CLEAN, u16::to_le_bytes),
        CLEAN.replace("# é", "---").into_bytes(),
        format!("{CLEAN}...\n---\n").into_bytes(),
    ] {
        assert_eq!(generated(sandbox.write("stäck/resources.yaml", saved), "stäck"), expected);
    }
    sandbox.write("stäck/resources.yml", CLEAN).run("validate").exits(1).says("both stäck/resources.yaml and");
    std::fs::remove_file(sandbox.path("stäck/resources.yaml")).unwrap();
    sandbox.run("validate stäck").ok();

    let run = sandbox.write("stäck/resources.yml", b"outputs:\n  a: caf\xe9\n").run("validate").exits(1);
    assert_eq!(problems(&run), ["stäck/resources.yml:2:9 stäck/resources.yml is not UTF-8 or UTF-16 text"]);
}

#[test]
fn every_other_file_reads_the_same_however_it_was_saved() {
    let lock = "/* provider \"registry.opentofu.org/hashicorp/random\" {\n  version = \"3.7.0\"\n} */
provider \"registry.opentofu.org/hashicorp/random\" { version = \"3.9.0\" }\n";
    let waivers =
        "\"waivers\" :\n  - { rule: '*', address: '*', stack: ./app, reason: é, approver: ops, expiry: 2099-03-31 }\n";
    let files = [
        ("app/config.yaml", "environment: 'Production '\ngates: { scanner: { mode: Advise } }\n"),
        ("common_vars.yaml", "name: café\n"),
        (".terraform.lock.hcl", lock),
        ("waivers.yaml", waivers),
        (
            "policies/a.REGO",
            "package a\ndeny contains \"no\" if input.resource_changes[_].change.after.input == \"café\"\n",
        ),
        ("modules/m/main.tf", "variable \"name\" {}\n"),
        (
            "modules/m/made.tf.json",
            "{ \"resource\": { \"terraform_data\": { \"a\": { \"input\": \"${var.name}\" } } } }\n",
        ),
        (
            "../catalog/scanners.yml",
            "# é\nscanners: { trivy: { program: stand-in } }\ncost: { program: none, credentials: [UNSET] }\n",
        ),
    ];
    let forms: [fn(&str) -> Vec<u8>; 3] =
        [|text| text.into(), |text| windows(text).into(), |text| utf16(&windows(text), u16::to_le_bytes)];
    for form in forms {
        let mut sandbox = Sandbox::new();
        sandbox.catalog("README", "").script("stand-in", r#"echo '{"Results":[{"MisconfSummary":{"Successes":7}}]}'"#);
        sandbox.stack("app", "module:\n  m:\n    a: { name: '${var.name}' }\nrandom_pet:\n  a: {}\n");
        sandbox.write("modules/m/._main.tf", b"\0\x05\x16\x07").write("modules/m/.old.tf", "variable \"old\" {}");
        for (path, text) in files {
            sandbox.write(path, form(text));
        }
        let run = sandbox.run("plan").ok().says("\"café\"").says("7 checks passed");
        let stack = run.stack("app");
        assert_eq!(
            (&stack["environment"], &stack["gates"][0]["outcome"]),
            (&"Production".into(), &"overridden".into())
        );
        assert_eq!(stack["tools"]["registry.opentofu.org/hashicorp/random"], "3.9.0");
    }
}

#[test]
fn what_would_be_misread_is_refused_with_its_place() {
    let waiver = "- { rule: a, address: b, reason: c, approver: d, expiry: 31-03-27 }";
    let pasted = "terraform_data:\n  a:\n    lifecycle:\n\u{a0}\u{a0}\u{a0}prevent_destroy: true\n";
    let cases: [(&str, &[u8], &str); 9] = [
        ("app/resources.yaml", pasted.as_bytes(), "app/resources.yaml:4:1"),
        ("common_vars.yaml", "tags:\n\u{2003}\u{2003}team: a\n".as_bytes(), "indented with U+2003"),
        ("policies/a.rego", b"package a\ndeny contains \"caf\xe9\" if true\n", "policies/a.rego is not UTF-8"),
        ("waivers.yaml", waiver.as_bytes(), "write a date such as"),
        (".terraform.lock.hcl", b"<<<<<<< HEAD\nprovider \"a\" {}\n", ".terraform.lock.hcl:1:1"),
        ("app/config.yaml", b"gates: { timeout_seconds: 0 }", "a whole number above 0"),
        ("config.yaml", b"roots: [old]\nlock_timeout: 90\n", "`90` is no duration"),
        ("old/main.tf", &utf16("\u{feff}locals {}\n", u16::to_le_bytes), "old/main.tf is not UTF-8"),
        ("../catalog/scanners.yaml", b"# caf\xe9\n", "catalog/scanners.yaml:1:6"),
    ];
    for (path, contents, words) in cases {
        let mut sandbox = Sandbox::new();
        sandbox.catalog("README", "").configure("roots: [old]").stack("app", "terraform_data:\n  a: {}\n");
        sandbox.write("old/main.tf", b"# caf\xe9\nlocals {}\n").run("validate").ok();
        sandbox.write(path, contents).run("validate app old").exits(1).says(words);
    }
}

#[test]
fn a_file_or_key_that_is_nearly_one_of_ours_is_pointed_out() {
    let sandbox = Sandbox::new();
    sandbox.stack("app", "_Destroy: true\nterraform_data:\n  a: {}\n").link("twin", "app");
    let unread = ["app/Config.yaml", "Common_Vars.YML", "new/Resources.yaml", "Waivers.yaml", "Policies/a.rego"];
    for path in unread.into_iter().chain(["chart/Config.yaml"]) {
        sandbox.write(path, "");
    }
    let run = sandbox.run("validate").ok().says("`_Destroy` destroys nothing").says("twin is no stack");
    unread.into_iter().fold(run.never_says("chart/"), |run, path| run.says(&format!("{path} is not read")));
    for (name, is_slip) in [("Prodution", true), ("production.", true), ("Production", false), ("preproduction", false)]
    {
        let run = sandbox.configure(&format!("environment: {name}")).run("validate app").ok();
        assert_eq!(run.text().contains("does not count as production"), is_slip, "{}", run.text());
    }
}
