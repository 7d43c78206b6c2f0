//! Input that is too large, or damaged.

use super::refuses;
use crate::support::Sandbox;

#[test]
fn input_past_a_limit_is_refused() {
    let doubling = |link: &dyn Fn(usize) -> String| (1..40).map(link).collect::<String>();
    let aliases = format!("_0: &a0 x\n{}", doubling(&|n| format!("_{n}: &a{n} [*a{0}, *a{0}]\n", n - 1)));
    let chain = doubling(&|n| format!("v{n}: ${{var.v{0}}}${{var.v{0}}}\n", n - 1));
    let variables = format!("v0: {}\n{chain}outputs:\n  a: ${{var.v39}}", "x".repeat(100_000));
    let long_chain: String = (1..400).map(|n| format!("v{n}: ${{[var.v{}]}}\n", n - 1)).collect();
    let code = |code: String| format!("outputs:\n  a: '${{upper({code})}}'");
    let entries: String = (0..20_001).map(|n| format!(" a{n}:\n")).collect();
    let typos: String = (0..300).map(|n| format!("  a{n}: ${{var.x}}\n")).collect();
    let cases = [
        (format!("# {}", "x".repeat(8 << 20)), "larger than the limit of 8 MiB"),
        (format!("outputs: {}{}", "[".repeat(70), "]".repeat(70)), "nested deeper than the limit of 64"),
        (aliases, "with its aliases expanded"),
        ("_a: &a [*a]".to_owned(), "inside its own anchor"),
        (variables, "with its variables put in"),
        (format!("v0: x\n{long_chain}outputs: {{}}"), "nested deeper than the limit of 150"),
        (code(format!("{}1{}", "(".repeat(5000), ")".repeat(5000))), "nested deeper than the limit of 24"),
        (code(format!("{}true", "!".repeat(5000))), "cannot be read"),
        (code("true ? 1 : ".repeat(5000) + "2"), "cannot be read"),
        (code("1 + ".repeat(5000) + "2"), "cannot be read"),
        (format!("terraform_data:\n{entries}"), "limit of 20000 entries"),
        (format!("outputs:\n{typos}"), "stopped after 200 mistakes"),
    ];
    refuses(&Sandbox::new(), &cases.each_ref().map(|(resources, words)| (resources.as_str(), *words)));
}

#[test]
fn damaged_files_never_crash_the_loader() {
    let sandbox = Sandbox::new();
    let whole: Vec<char> = super::language::RESOURCES.chars().collect();
    let scraps =
        ["${", "}", "\"", "'", "[", "]", ": ", "\n", "  ", "*", "&a ", "é", "\\", ".", "(", "<<: ", "- ", "\t", "|"];
    let mut random = fastrand::Rng::with_seed(11);
    sandbox.write("common_vars.yaml", super::language::VARIABLES);
    for at in 0..150 {
        let mut text = whole.clone();
        for _ in 0..random.usize(1..3) {
            let start = random.usize(..text.len() - 3);
            text.splice(start..start + random.usize(..3), scraps[random.usize(..scraps.len())].chars());
        }
        sandbox.stack(&format!("s{at}"), &String::from_iter(text));
    }
    let run = sandbox.run("validate").exits(1).never_says("panicked");
    let stacks = run.record["stacks"].as_array().unwrap();
    assert_eq!(stacks.len(), 150);
    assert!(stacks.iter().all(|stack| stack["status"] == "clean" || stack["problems"][0]["location"].is_object()));
}
