//! Which edits select which YAML stacks.

use serde_json::json;

use super::{THING, listed, selects};
use crate::support::{Sandbox, windows};

#[test]
fn each_kind_of_edit_selects_the_stacks_that_it_reaches_and_says_why() {
    let sandbox = Sandbox::new();
    sandbox.write("common_vars.yaml", "team: shop\nunused: 1\n").write("shared/motd.txt", "hello");
    sandbox.write("modules/box/main.tf", "variable \"size\" {}\nmodule \"lid\" { source = \"../lid\" }\n");
    sandbox.write("modules/lid/main.tf", "resource \"terraform_data\" \"lid\" {}\n");
    sandbox.stack("dev/plain", THING).stack("dev/größe", "terraform_data:\n  a: { input: \"${var.team}\" }\n");
    sandbox.stack("dev/file", "terraform_data:\n  a:\n    input: ${file(\"../../shared/motd.txt\")}\n");
    sandbox.stack("dev/secret", "terraform_data:\n  a: { input: \"${secret.KEY}\" }\n");
    sandbox.stack("prod/box", "module:\n  box:\n    a: { size: 1 }\noutputs:\n  id: x\n");
    sandbox.stack("prod/reader", "outputs:\n  id: ${stack[\"../box\"].id}\n");
    sandbox.stack("prod/second", "outputs:\n  id: ${stack[\"prod/reader\"].id}\n");
    sandbox.commit("first");
    selects(&sandbox, &[]);

    sandbox.edit("dev/plain/resources.yaml", "one", "two");
    selects(&sandbox, &["dev/plain: its resources changed: dev/plain/resources.yaml"]);

    let saved = windows(&format!("# A comment.\n{}", sandbox.read("dev/plain/resources.yaml")));
    sandbox.stack("dev/plain", &saved).edit("common_vars.yaml", "1", "2").write("dev/plain/README.md", "Words.");
    sandbox.configure("providers: { aws: { config: { region: eu-west-1 } } }");
    selects(&sandbox, &[]);

    sandbox.write("dev/common_vars.yaml", "team: bank\n");
    selects(&sandbox, &["dev/größe: variables that it uses changed: dev/common_vars.yaml"]);

    sandbox.write("shared/motd.txt", "goodbye");
    selects(&sandbox, &["dev/file: a file that it reads changed: shared/motd.txt"]);

    sandbox.write("dev/secrets.yaml", "KEY: ENC[…]\n");
    selects(&sandbox, &["dev/secret: secrets that it may use changed: dev/secrets.yaml"]);

    sandbox.edit("modules/lid/main.tf", "{}", "{ input = 1 }");
    let readers = ["prod/reader: it reads prod/box", "prod/second: it reads prod/reader"];
    selects(&sandbox, &["prod/box: a module that it uses changed: modules/box", readers[0], readers[1]]);

    sandbox.write("prod/second/config.yaml", "environment: staging\n");
    selects(&sandbox, &["prod/second: its settings changed: prod/second/config.yaml"]);

    sandbox.stack("dev/new", THING).edit("dev/plain/resources.yaml", "two", "[");
    selects(&sandbox, &["dev/new: it is new", "dev/plain: it has mistakes, which `y-iac validate` lists"]);

    sandbox.stack("dev/plain", THING);
    selects(&sandbox, &["dev/plain: it had mistakes before this change"]);

    sandbox.write("policies/tags.rego", "package tags\n");
    let all = listed(&sandbox.run("changed --base HEAD").ok());
    assert_eq!(all.iter().filter(|line| line.contains("a policy changed: policies/tags.rego")).count(), 8, "{all:?}");
}

#[test]
fn links_converted_line_ends_and_ignored_files_are_the_same_on_both_sides() {
    let sandbox = Sandbox::empty();
    sandbox.write("infra/config.yaml", "environment: dev\n").write("texts/motd.txt", "hello\r\n");
    sandbox.write(".gitattributes", "*.tf eol=crlf\n").write(".gitignore", "common_vars.yaml\n");
    sandbox.write("infra/common_vars.yaml", "team: shop\n").write("infra/modules/box/main.tf", "locals {\r\n}\r\n");
    sandbox.stack("infra/a", "module:\n  box:\n    a: {}\noutputs:\n  team: ${var.team}\n");
    sandbox.stack("infra/b", "outputs:\n  motd: ${file(\"motd.txt\")}\n").write("texts/c.yaml", THING);
    std::os::unix::fs::symlink("../../texts/motd.txt", sandbox.path("infra/b/motd.txt")).unwrap();
    std::fs::create_dir(sandbox.path("infra/c")).unwrap();
    std::os::unix::fs::symlink("../../texts/c.yaml", sandbox.path("infra/c/resources.yaml")).unwrap();
    sandbox.commit("first");
    let changed = || listed(&sandbox.run("-C infra changed --base HEAD").ok());
    assert_eq!(changed(), [""; 0]);

    sandbox.write("texts/motd.txt", "goodbye").edit("texts/c.yaml", "one", "two");
    assert_eq!(
        changed(),
        ["b: a file that it reads changed: b/motd.txt", "c: its resources changed: c/resources.yaml"]
    );
}

#[test]
fn the_matrix_keeps_readers_together_and_names_each_environment() {
    let sandbox = Sandbox::new();
    let base = sandbox.commit("first");
    sandbox.write("prod/config.yaml", "environment: production\n").stack("dev/a", THING).stack("prod/alone", THING);
    sandbox.stack("prod/base", "outputs:\n  id: x\n").stack("prod/top", "outputs:\n  id: ${stack[\"../base\"].id}\n");
    let run = sandbox.run(&format!("changed --base {base}")).ok().says("prod/top: it is new; it reads prod/base");
    let expected = json!({ "include": [
        { "shard": "1/3", "stacks": "dev/a", "environment": "" },
        { "shard": "2/3", "stacks": "prod/alone", "environment": "production" },
        { "shard": "3/3", "stacks": "prod/base\nprod/top", "environment": "production" },
    ] });
    assert_eq!(run.record["matrix"], expected);
    assert_eq!(run.stack("prod/top")["status"], "selected");
}

#[test]
fn over_three_thousand_changed_files_take_a_few_calls_of_git_and_fit_one_matrix() {
    let sandbox = Sandbox::new();
    let write = |value: &str| {
        for n in 0..1100 {
            sandbox.stack(&format!("s/{n}"), "outputs:\n  a: ${var.a}\n  b: ${file(\"b.txt\")}\n");
            sandbox.write(&format!("s/{n}/common_vars.yaml"), format!("a: {value}{n}\n"));
            sandbox.write(&format!("s/{n}/b.txt"), value).write(&format!("s/{n}/README.md"), value);
        }
    };
    write("old");
    sandbox.stack("untouched", THING).commit("first");
    write("new");
    sandbox.commit("second");
    sandbox.script("git", r#"echo >> "$HOME/calls"; PATH=${PATH#*:} exec git "$@""#);
    let run = sandbox.run("changed --base HEAD~1").ok().never_says("untouched");
    assert_eq!(listed(&run).len(), 1100);
    let shards = run.record["matrix"]["include"].as_array().unwrap();
    let shared: usize = shards.iter().map(|shard| shard["stacks"].as_str().unwrap().lines().count()).sum();
    assert_eq!((shards.len(), shared), (256, 1100));
    assert!(sandbox.read("../home/calls").lines().count() < 15);
}

#[test]
fn respelling_a_scalar_is_a_change_since_a_string_would_differ() {
    let sandbox = Sandbox::new();
    let stack = |content| format!("local_file: {{ a: {{ filename: a, content: {content} }} }}");
    let base = sandbox.stack("a", &stack("true")).commit("Add a stack");
    sandbox.stack("a", &stack("True")).commit("Respell");
    assert_eq!(sandbox.run(&format!("changed --base {base}")).ok().stack("a")["status"], "selected");
}

#[test]
fn a_git_that_dies_has_not_said_no() {
    let sandbox = Sandbox::new();
    sandbox.configure("roots: [old]").write("old/main.tf", "").stack("app", THING).commit("first");
    let changed = ["merge-base", "diff-tree", "status", "cat-file"].map(|verb| (verb, "changed --base HEAD"));
    for (verb, command) in changed.into_iter().chain([("ls-files", "plan old")]) {
        let dies = format!("case \" $* \" in *' {verb} '*) kill -9 $$;; esac");
        sandbox.script("git", &format!("{dies}\nPATH=${{PATH#*:}} exec git \"$@\""));
        sandbox.run(command).exits(1).says("git was killed");
    }
}
