//! Tools on `PATH`, and downloads from a mirror on loopback.

use std::collections::BTreeMap;
use std::io::{Cursor, Write};

use sha2::{Digest, Sha256};

use crate::support::server::{Reply, Server};
use crate::support::{Sandbox, tools};

type Files = BTreeMap<String, Vec<u8>>;

fn platform() -> String {
    let os = std::env::consts::OS.replace("macos", "darwin");
    format!("{os}_{}", std::env::consts::ARCH.replace("x86_64", "amd64").replace("aarch64", "arm64"))
}

/// A release as its maker lays it out. The program notes each call and hands it to the real one.
fn release(program: &str, version: &str) -> Files {
    let real = tools().join("bin").join(program);
    let script = format!("#!/bin/sh\necho {program} >> \"$HOME/downloaded\"\nexec '{}' \"$@\"\n", real.display());
    let folder = match program {
        "tofu" => format!("/mirror/opentofu/opentofu/releases/download/v{version}"),
        "terraform" => format!("/mirror/terraform/{version}"),
        _ => format!("/mirror/gruntwork-io/terragrunt/releases/download/v{version}"),
    };
    let (file, sums, bytes) = if program == "terragrunt" {
        (format!("terragrunt_{}", platform()), "SHA256SUMS".to_owned(), script.into_bytes())
    } else {
        let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
        for (name, text) in [("LICENSE", "Terms."), (program, &script)] {
            archive.start_file(name, zip::write::SimpleFileOptions::default()).unwrap();
            archive.write_all(text.as_bytes()).unwrap();
        }
        let bytes = archive.finish().unwrap().into_inner();
        (format!("{program}_{version}_{}.zip", platform()), format!("{program}_{version}_SHA256SUMS"), bytes)
    };
    let list = format!("{}  {file}.tar.gz\n{}  {file}\n", "0".repeat(64), hex::encode(Sha256::digest(&bytes)));
    [(format!("{folder}/{file}"), bytes), (format!("{folder}/{sums}"), list.into_bytes())].into()
}

fn mirror(sandbox: &mut Sandbox, files: Files) -> Server {
    let server = Server::start(move |request| match files.get(&request.path) {
        Some(bytes) => Reply::bytes(200, bytes.clone()),
        None => Reply::bytes(404, "Not Found"),
    });
    sandbox.set("Y_IAC_DOWNLOAD_URL", &format!("{}/mirror/", server.url));
    server
}

fn one_stack() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.stack("a", "terraform_data:\n  a: { input: one }\n");
    sandbox
}

#[test]
fn missing_tools_are_downloaded_once() {
    let mut sandbox = one_stack();
    let server =
        mirror(&mut sandbox, release("tofu", "1.11.5").into_iter().chain(release("terragrunt", "1.0.6")).collect());
    // The machine's own folders may hold an engine.
    let bin = sandbox.beside("bin");
    for item in ["/usr/bin", "/bin"].iter().flat_map(|dir| std::fs::read_dir(dir).unwrap()).flatten() {
        if !["tofu", "terraform", "terragrunt"].iter().any(|tool| item.file_name() == *tool) {
            let _ = std::os::unix::fs::symlink(item.path(), bin.join(item.file_name()));
        }
    }
    sandbox.set("PATH", bin.to_str().unwrap());
    let run = sandbox.apply().says("Downloading tofu 1.11.5").says("Downloading terragrunt 1.0.6");
    assert_eq!(run.stack("a")["status"], "applied");
    assert!(sandbox.read("../home/downloaded").contains("terragrunt"));
    assert_eq!(server.take().len(), 4);
    assert_eq!(sandbox.run("plan").ok().never_says("Downloading").stack("a")["status"], "clean");
    assert!(server.take().is_empty());
}

#[test]
fn a_pinned_version_comes_from_path_if_that_has_it_and_is_downloaded_if_not() {
    let mut sandbox = one_stack();
    let server = mirror(&mut sandbox, release("terraform", "1.12.34"));
    let run = sandbox.run("plan").ok();
    let on_path = run.stack("a")["tools"]["tofu"].as_str().unwrap();
    sandbox.configure(&format!("engine: {{ version: v{on_path} }}")).run("plan").ok();
    assert!(server.take().is_empty());

    let run = sandbox.configure("engine: { name: terraform, version: 1.12.34 }").run("plan").ok();
    assert_eq!(run.stack("a")["tools"]["terraform"], "1.12.34");
    assert!(sandbox.read("../home/downloaded").contains("terraform"));

    let run = sandbox.configure("engine: { version: 1.99.0 }").run("plan").exits(1);
    run.says("cannot download tofu 1.99.0: there is no tofu_1.99.0_SHA256SUMS");
    sandbox.configure("engine: { version: \"1.99\" }").run("plan").exits(1).says("all three parts");
}

#[test]
fn a_download_that_does_not_match_its_sum_is_never_run_or_kept() {
    let mut sandbox = one_stack();
    let mut files = release("tofu", "1.12.34");
    files.iter_mut().filter(|(path, _)| path.ends_with(".zip")).for_each(|(_, bytes)| bytes.push(0));
    let server = mirror(&mut sandbox, files);
    sandbox.stack("b", "terraform_data:\n  b: {}\n").configure("engine: { version: 1.12.34 }");
    for _ in 0..2 {
        let run = sandbox.run("plan").exits(1).says("does not have its published SHA-256");
        assert_eq!(run.stack("b")["failure"]["category"], "provider");
        assert_eq!(server.take().len(), 2);
    }
    assert!(!sandbox.beside("home/downloaded").exists());
}

#[test]
fn an_old_engine_is_refused_for_yaml_and_borne_for_existing_code() {
    let sandbox = one_stack();
    sandbox.before("tofu", r#"[ "$1" = version ] && exec echo OpenTofu v1.9.1"#);
    sandbox.configure("roots: [legacy]").write("legacy/main.tf", "output \"a\" { value = 1 }\n");
    let run = sandbox.run("plan").exits(1).says("YAML stacks need tofu 1.10.0 or later, and this is 1.9.1");
    assert_eq!(run.stack("legacy")["status"], "changes");
}
