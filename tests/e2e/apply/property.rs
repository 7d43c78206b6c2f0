//! Applying by units ends where one flat root would, for random stacks and edits.

use std::collections::BTreeMap;

use serde_json::Value;

use super::{apply_clean, operations};
use crate::support::Sandbox;
use crate::support::run::Run;

/// An entry may use only those of a lower rank, and rank fixes the unit, so no cycle can form.
#[derive(Clone)]
struct Entry {
    rank: usize,
    count: usize,
    input: u8,
    trigger: u8,
    /// Other entries, and whether their replacement replaces this one too.
    uses: Vec<(usize, bool)>,
}

type Stack = BTreeMap<usize, Entry>;

fn add(stack: &mut Stack, rng: &mut fastrand::Rng, label: usize) {
    let entry = Entry { rank: rng.usize(..6), count: rng.usize(1..3), input: 0, trigger: 0, uses: Vec::new() };
    stack.insert(label, entry);
    rewire(stack, rng, label);
}

fn rewire(stack: &mut Stack, rng: &mut fastrand::Rng, label: usize) {
    let lower = stack.iter().filter(|(_, other)| other.rank < stack[&label].rank);
    let uses = lower.filter_map(|(other, _)| rng.bool().then_some((*other, rng.bool()))).collect();
    stack.get_mut(&label).unwrap().uses = uses;
}

fn edit(stack: &mut Stack, rng: &mut fastrand::Rng, fresh: usize) {
    let label = *rng.choice(stack.keys()).unwrap();
    let entry = stack.get_mut(&label).unwrap();
    match rng.usize(..7) {
        0 => entry.input += 1,
        1 | 2 => entry.trigger += 1,
        3 => entry.count = 3 - entry.count,
        4 => rewire(stack, rng, label),
        5 => add(stack, rng, fresh),
        _ => {
            stack.remove(&label);
            stack.values_mut().for_each(|other| other.uses.retain(|(used, _)| *used != label));
            add(stack, rng, fresh);
        }
    }
}

/// The arguments as HCL, which is also what goes inside `${…}`.
fn arguments(entry: &Entry) -> [(&'static str, String); 3] {
    let ids = |replacing: bool, own: u8| {
        let used = entry.uses.iter().filter(|(_, replaces)| *replaces == replacing);
        let ids: String = used.map(|(other, _)| format!(", terraform_data.e{other}[*].id")).collect();
        format!("join(\" \", flatten([\"v{own}\"{ids}]))")
    };
    [
        ("count", format!("abs({})", entry.count)),
        ("input", ids(false, entry.input)),
        ("triggers_replace", ids(true, entry.trigger)),
    ]
}

fn write(sandbox: &Sandbox, stack: &Stack) {
    let (mut yaml, mut hcl) = ("terraform_data:\n".to_owned(), String::new());
    for (label, entry) in stack {
        yaml += &format!("  e{label}:\n    _unit: u{}\n", entry.rank / 2);
        hcl += &format!("resource \"terraform_data\" \"e{label}\" {{\n");
        for (name, code) in arguments(entry) {
            yaml += &format!("    {name}: '${{{code}}}'\n");
            hcl += &format!("  {name} = {code}\n");
        }
        hcl += "}\n";
    }
    sandbox.stack("app", &yaml).write("flat/main.tf", hcl);
}

/// Each instance's arguments, with every ID replaced by its owner's address.
fn objects(states: &[Value]) -> BTreeMap<String, String> {
    let resources = states.iter().filter_map(|state| state["resources"].as_array()).flatten();
    let instances: Vec<_> = resources
        .filter(|resource| !resource["name"].as_str().unwrap().starts_with("needs__"))
        .flat_map(|resource| {
            resource["instances"].as_array().unwrap().iter().map(move |instance| {
                (format!("{}[{}]", resource["name"], instance["index_key"]), &instance["attributes"])
            })
        })
        .collect();
    let named = |attributes: &Value| {
        let text = format!("{} {}", attributes["input"], attributes["triggers_replace"]);
        instances.iter().fold(text, |text, (address, other)| text.replace(other["id"].as_str().unwrap(), address))
    };
    instances.iter().map(|(address, attributes)| (address.clone(), named(attributes))).collect()
}

fn check(seed: u64) {
    let (sandbox, mut rng, mut stack) = (Sandbox::new(), fastrand::Rng::with_seed(seed), Stack::new());
    (0..6).for_each(|label| add(&mut stack, &mut rng, label));
    for round in 1..=3 {
        let previous = stack.clone();
        if round > 1 {
            (0..3).for_each(|step| edit(&mut stack, &mut rng, round * 10 + step));
        }
        write(&sandbox, &stack);
        let context = format!("seed {seed}, round {round}:\n{}", sandbox.read("app/resources.yaml"));
        let flat = Run::of(sandbox.command("tofu").args(["-chdir=flat", "apply", "-auto-approve", "-no-color"])).ok();
        let by_units = operations(&apply_clean(&sandbox));

        let logged: String =
            flat.stdout.lines().map(|line| format!("[flat] {}\n", line.split(" [id=").next().unwrap())).collect();
        let (mut expected, mut done) = (operations(&Run { stderr: logged, ..flat }), by_units.clone());
        expected.sort();
        done.sort();
        assert_eq!(done, expected, "{context}");
        let states = ["u0", "u1", "u2"].map(|unit| sandbox.state("app", unit));
        assert_eq!(
            objects(&states),
            objects(&[serde_json::from_str(&sandbox.read("flat/terraform.tfstate")).unwrap()]),
            "{context}"
        );

        // A cloud refuses to delete an object before another deleted one that uses it.
        let deletes = |label: &usize| {
            let start = format!("delete terraform_data.e{label}[");
            by_units.iter().enumerate().filter(move |(_, operation)| operation.starts_with(&start)).map(|(at, _)| at)
        };
        for (user, entry) in previous.iter().filter(|_| round > 1) {
            for (used, _) in &entry.uses {
                let in_order = deletes(user).all(|first| deletes(used).all(|second| first < second));
                assert!(in_order, "e{used} went before e{user} in {by_units:?}, {context}");
            }
        }
    }
}

#[test]
fn applying_by_units_ends_where_one_flat_root_would() {
    (1..=4).for_each(check);
}

#[test]
#[ignore = "slow"]
fn applying_by_units_ends_where_one_flat_root_would_for_more_seeds() {
    (5..=30).for_each(check);
}
