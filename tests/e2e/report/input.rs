use serde_json::{Value, json};

use super::{plan, resource, update, with};
use crate::support::{Sandbox, utf16, windows};

#[test]
fn a_plan_reads_the_same_however_it_was_saved() {
    let text = format!("{:#}", plan([resource("a_b.größe", &["create"], Value::Null, json!({}))]));
    let text = windows(&text);
    let sandbox = Sandbox::empty();
    sandbox.write("a", &text).write("b", utf16(&text, u16::to_le_bytes)).write("c", utf16(&text, u16::to_be_bytes));
    assert_eq!(
        sandbox.run("report a b c").ok().says("3 to add, 0 to change, 0 to destroy in 3 stacks").changes(),
        ["create a_b.größe"; 3]
    );
}

#[test]
fn what_is_no_plan_says_why_and_quotes_nothing() {
    let deep = format!(
        r#"{{"resource_changes":[{{"address":"a.b","change":{{"after":{}1{}}}}}]}}"#,
        "[".repeat(9000),
        "]".repeat(9000)
    );
    let cases = [
        ("", "it is empty"),
        ("PK\x03\x04", "the binary file that `plan -out` saves"),
        ("{\"@level\":\"info\"}\n{\"@level\":\"info\"}", "the event stream"),
        ("Plan: 1 to add", "does not start with a JSON object"),
        ("{\"resource_changes\": [", "breaks off at line 1"),
        (r#"{"format_version":"1.0","values":{}}"#, "it may be a state"),
        (r#"{"resource_changes":"private-words"}"#, "has another shape"),
        (r#"{"resource_changes":[{"address":"a.b","change":"private-words"}]}"#, "has another shape"),
        (r#"{"resource_changes":[{}]}"#, "has no address"),
        (r#"{"format_version":"2.0","planned_values":{}}"#, "newer plan format"),
        (&deep, "nested more than 128 deep"),
    ];
    let sandbox = Sandbox::empty();
    for (text, why) in cases {
        let run = sandbox.answer("report -", text).exits(1).says(why).never_says("private-words");
        assert_eq!(run.stack("stdin")["status"], "failed");
    }
    sandbox.run("report none.json").exits(1).says("none.json cannot be read");
}

fn any_value(random: &mut fastrand::Rng, depth: u8) -> Value {
    let texts = ["", "a", "x\ny\n", "{\"password\":[1]}", "[", "é`|", "\u{1b}[", "name", "value", "token"];
    let text = |random: &mut fastrand::Rng| texts[random.usize(..texts.len())];
    match random.u8(..if depth == 0 { 4 } else { 7 }) {
        0 => Value::Null,
        1 => random.bool().into(),
        2 => random.i8(..).into(),
        3 => text(random).into(),
        4 => (0..random.u8(..4)).map(|_| any_value(random, depth - 1)).collect(),
        _ => (0..random.u8(..4)).map(|_| (text(random), any_value(random, depth - 1))).collect(),
    }
}

#[test]
fn random_values_and_masks_render_and_never_show_what_is_marked() {
    let mut random = fastrand::Rng::with_seed(2);
    let mut one = |index: usize| {
        let mut any = || any_value(&mut random, 3);
        let side = |value: Value, secret: &str| json!({ "v": value, "s": [{ "k": format!("{secret}-{index}") }] });
        let marks = |other: Value| json!({ "v": other, "s": [{ "k": true }] });
        let masks = json!({ "before_sensitive": marks(any()), "after_sensitive": marks(any()), "after_unknown": any(), "replace_paths": any() });
        let whole = update(&format!("a_b.whole{index}"), any(), any());
        [
            with(update(&format!("a_b.n{index}"), side(any(), "canary-old"), side(any(), "canary-new")), masks),
            with(whole, json!({ "after_unknown": any() })),
        ]
    };
    let mut plan = plan((0..1000).flat_map(&mut one));
    plan["resource_drift"] = (0..1000).flat_map(one).collect();
    let run = Sandbox::empty().answer("report -", &plan.to_string()).ok().never_says("canary-");
    let changes = run.record["stacks"][0]["changes"].as_array().unwrap();
    assert_eq!(changes.len(), 2000);
    for line in changes.iter().flat_map(|change| change["diff"].as_array().into_iter().flatten()) {
        assert!(
            line.as_str().is_some_and(|line| line.starts_with(['+', '-', '~', ' ']) && !line.contains('\n')),
            "{line}"
        );
    }
}

#[test]
fn mangled_plans_are_rendered_or_refused() {
    let whole = plan([update("a_b.c", json!({ "a": ["x", { "b": 1 }] }), json!({ "a": "{\"b\":2}" }))])
        .to_string()
        .into_bytes();
    let (sandbox, mut random) = (Sandbox::empty(), fastrand::Rng::with_seed(3));
    let names: Vec<_> = (0..400).map(|index| format!("{index}.json")).collect();
    for name in &names {
        let mut bytes = whole.clone();
        bytes[random.usize(..whole.len())] = random.choice(*b"{}[]\",:0\\\xff\0n").unwrap();
        sandbox.write(name, bytes);
    }
    let run = sandbox.run(&format!("report {}", names.join(" "))).exits(1);
    for name in &names {
        assert_eq!(run.stack(name)["status"] == "failed", run.stack(name)["failure"]["fix"].is_string(), "{name}");
    }
}
