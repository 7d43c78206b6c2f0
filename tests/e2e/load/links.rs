//! Links and paths that lead outside the repository, or nowhere.

use crate::support::Sandbox;
use crate::support::run::Run;

const APP: &str = "terraform_data:\n  a: {}\n";
const OUTSIDE: &str = "is a link that leads outside the repository";

/// Makes `path` a link, and expects a refusal that leaves `../out` unread and as it was.
fn refused(path: &str, target: &str, prepare: impl Fn(&Sandbox), args: &str, words: &str) {
    let sandbox = Sandbox::new();
    sandbox.write("../out/marker.txt", "MARKER").write("../out/module/main.tf", "# MARKER");
    prepare(sandbox.link(path, target));
    sandbox.commit("Link");
    let outside = || Run::of(sandbox.command("sh").args(["-c", "find ../out | sort; cat ../out/marker.txt"])).stdout;
    let before = outside();
    sandbox.run(args).exits(1).says(words).never_says("MARKER");
    assert_eq!(outside(), before, "{path}");
}

fn with(resources: &str) -> impl Fn(&Sandbox) {
    move |sandbox| {
        sandbox.stack("app", resources);
    }
}

#[test]
fn nothing_is_written_through_a_link() {
    refused(".y-iac", "../out", with(APP), "generate", OUTSIDE);
    refused("docs", "../out", with(APP), "visualize", OUTSIDE);
    refused(".github", "../out", with(APP), "init", OUTSIDE);
    refused("stacks", "../out", |_| {}, "init", OUTSIDE);
    refused("new", "../out", with(APP), "import --from-state old.json --stack new", OUTSIDE);
    refused("new/resources.yaml", "../out/absent", with(APP), "import --from-state old.json --stack new", OUTSIDE);
    let writer = "local_file:\n  a: { filename: folder/new.txt, content: x }\n";
    refused("app/folder", "../out", with(writer), "apply --auto-approve", OUTSIDE);

    let sandbox = Sandbox::new();
    sandbox
        .write("../marker.txt", "MARKER")
        .link(".y-iac/.gitignore", "../marker.txt")
        .stack("app", APP)
        .run("generate")
        .ok();
    assert_eq!((sandbox.read("../marker.txt"), sandbox.read(".y-iac/.gitignore")), ("MARKER".into(), "*\n".into()));
}

#[test]
fn nothing_is_read_through_a_link() {
    for file in ["app/config.yaml", "common_vars.yaml", "waivers.yaml", ".terraform.lock.hcl", "policies/a.rego"] {
        refused(file, "../out/marker.txt", with(APP), "validate", "link");
    }
    for code in [r#"file("f.txt")"#, r#"file(lower("F.txt"))"#, r#"fileset(".", "*.txt")"#] {
        refused("app/f.txt", "../out/marker.txt", with(&format!("outputs:\n  a: ${{{code}}}\n")), "plan", OUTSIDE);
    }
    refused("app/d", "../out", with("outputs:\n  a: ${fileset(\".\", \"*/marker*\")}\n"), "plan", OUTSIDE);
    let absolute = |sandbox: &Sandbox| {
        let call = format!("module \"m\" {{ source = \"{}\" }}", sandbox.beside("out/module").display());
        sandbox.write("modules/outer/main.tf", call).stack("app", "module:\n  outer:\n    a: {}\n");
    };
    refused("unused", "app", absolute, "plan", "there is no module at");
}

#[test]
fn existing_code_is_not_run_through_a_committed_link() {
    let root = |sandbox: &Sandbox| {
        sandbox.configure("roots: [old]").write("old/own.tf", "resource \"terraform_data\" \"a\" {}\n");
    };
    for (path, target) in
        [("old/main.tf", "module/main.tf"), ("old/terraform.tfvars", "marker.txt"), ("old/.terraform", "module")]
    {
        refused(path, &format!("../out/{target}"), root, "plan", OUTSIDE);
    }
}

#[test]
fn a_broken_link_is_not_taken_for_an_absent_file() {
    for file in ["app/config.yaml", "common_vars.yaml", "other/resources.yaml", "waivers.yaml"] {
        refused(file, "absent", with(APP), "validate", &format!("{file} is a link that leads to no file"));
    }
    for (path, target) in [("policies/a.rego", "absent"), ("policies/shared", "app"), ("policies", "app")] {
        let sandbox = Sandbox::new();
        sandbox
            .configure("gates: { policy: { mode: block }, scanner: { mode: off } }")
            .stack("app", APP)
            .link(path, target);
        sandbox.commit("Link");
        for args in ["plan", "plan --gates-from HEAD"] {
            sandbox.run(args).exits(3).says("what it leads to was not checked");
        }
    }
}

#[test]
fn a_path_that_only_the_engine_knows_cannot_leave_the_repository() {
    let sandbox = Sandbox::new();
    std::fs::write(sandbox.beside("outside.txt"), "canary-outside").unwrap();
    sandbox.stack("a", "outputs:\n  leak: ${file(lower(\"../../OUTSIDE.txt\"))}");
    sandbox.run("plan").exits(1).says("a path outside the repository").never_says("canary-outside");
}
