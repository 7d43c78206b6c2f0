//! Y-IaC does what plain OpenTofu does with one root module, for random stacks and edits.

mod objects;
mod order;
mod stack;
mod text;

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};

use regex::Regex;
use serde_json::Value;

use self::objects::Names;
use self::stack::Stack;
use super::{operations, terragrunt};
use crate::support::run::Run;
use crate::support::{Sandbox, files};

/// The first creates the stack, and each of the others follows `EDITS_IN_A_ROUND` edits.
const ROUNDS: usize = 3;
const EDITS_IN_A_ROUND: usize = 4;

#[derive(Default)]
struct Counts(BTreeMap<String, usize>);

impl Counts {
    fn add(&mut self, what: &str, count: usize) {
        *self.0.entry(what.to_owned()).or_default() += count;
    }
}

/// The stack `app`, and the root module `flat` beside it.
struct Pair<'a> {
    sandbox: Sandbox,
    /// Y-IaC's, and the root module's.
    names: [Names; 2],
    counts: &'a mut Counts,
}

impl Pair<'_> {
    fn tofu(&self, args: &str) -> Run {
        Run::of(self.sandbox.command("tofu").arg("-chdir=flat").args(args.split(' ')))
    }

    /// With `create_before_destroy`, the engine can find a cycle in one run and none in the next. It is then no oracle.
    fn engine_finds_a_cycle_by_chance(&self) -> bool {
        let plans: Vec<_> = (0..20).map(|_| self.tofu("plan -no-color")).collect();
        plans.iter().any(|plan| plan.code == 0) && plans.iter().any(|plan| plan.text().contains("Error: Cycle"))
    }

    /// Y-IaC's, and the root module's.
    fn states(&self) -> [Vec<Value>; 2] {
        ["state", "repo/flat"].map(|folder| {
            let paths = Some(self.sandbox.beside(folder)).filter(|it| it.exists()).map(|it| files(&it));
            let states = paths.into_iter().flatten().filter(|path| path.ends_with("terraform.tfstate"));
            states.filter_map(|path| serde_json::from_slice(&std::fs::read(path).unwrap()).ok()).collect()
        })
    }

    fn compare_objects(&mut self, round: usize) {
        let states = self.states();
        let [ours, theirs] = [(0, "app/out"), (1, "flat/out")]
            .map(|(side, folder)| self.names[side].describe(round, &states[side], &self.sandbox.path(folder)));
        let only = [ours.difference(&theirs), theirs.difference(&ours)].map(Vec::from_iter);
        assert!(ours == theirs, "only Y-IaC has {:#?}\nonly the root module has {:#?}", only[0], only[1]);
        self.counts.add("objects and files compared", ours.len());
    }

    /// Says whether the engine took the stack.
    fn apply(&mut self, round: usize, stack: &Stack) -> bool {
        let hcl = text::hcl(stack);
        self.sandbox.configure(if stack.single { "units: single" } else { "" });
        self.sandbox.stack("app", &text::yaml(stack)).write("flat/main.tf", &hcl);
        if ["module \"", "local_", "random_"].iter().any(|word| hcl.contains(word)) {
            self.tofu("init").ok();
        }
        let before = objects::of(&self.states()[1]);
        let plan = self.tofu("plan -out=plan -json");
        let run = self.sandbox.run("apply --auto-approve").never_says(text::SECRET);
        self.counts.add("applies", 1);
        if plan.code != 0 {
            let error = events(&plan, "diagnostic").into_iter().find(|it| it["@level"] == "error").unwrap();
            let summary = error["diagnostic"]["summary"].as_str().unwrap().split(':').next().unwrap();
            assert_eq!(operations(&run.exits(1).says(summary)), [""; 0]);
            self.counts.add(&format!("applies that both refused: {summary}"), 1);
            self.compare_objects(round);
            return false;
        }

        // This comes before the root module is applied, so that its plan can still be repeated.
        assert!(!run.text().contains("Cycle: "), "only Y-IaC has a cycle: {}", run.text());
        let dot = self.tofu("graph -plan=plan").ok().stdout;
        let theirs: Vec<_> = events(&self.tofu("apply -json plan").ok(), "apply_complete")
            .iter()
            .map(|it| format!("{} {}", word(&it["hook"]["action"]), word(&it["hook"]["resource"]["addr"])))
            .collect();
        let ours = operations(&run);
        assert_eq!(sorted(ours.clone()), sorted(theirs.clone()), "{}", run.text());
        assert_eq!(sorted(changes(&run)), planned(&plan), "{}", run.text());
        self.counts.add("operations", ours.len());
        self.compare_objects(round);

        let of_engine = order::of_graph(&dot, &theirs, &|_| false);
        assert!(order::broken(&of_engine, &theirs).is_empty(), "the graph was misread: {theirs:#?}\n{dot}");
        let is_declared = |resource: &str| {
            let label = resource.split('.').nth(1).unwrap().trim_start_matches("pair__");
            stack.entries.values().any(|entry| entry.label == label)
        };
        let wanted = order::wanted(&dot, &theirs, &before, &is_declared);
        let broken = order::broken(&wanted, &ours);
        assert!(broken.is_empty(), "{broken:#?} went the wrong way round in {ours:#?}");
        self.counts.add("orders compared", wanted.len());
        self.counts.add("orders of Y-IaC's own", wanted.difference(&of_engine).count());

        self.compare_next_plans(run, stack);
        true
    }

    /// The apply's closing plan is the next one, made from the stored units.
    fn compare_next_plans(&mut self, run: Run, stack: &Stack) {
        let next = self.tofu("plan -detailed-exitcode -json");
        let result = run.stack("app").clone();
        if next.code == 0 {
            let run = run.ok();
            assert!(result["status"] == "clean" || result["clean_after_apply"] == true, "{}", run.text());
            self.counts.add("next plans: both clean", 1);
            return self.run_terragrunt(stack);
        }
        // With `create_before_destroy`, the old half of a replacement takes the new half's file with it.
        let left = planned(&next.exits(2));
        assert_eq!(sorted(changes(&self.sandbox.run("plan --detailed-exitcode").exits(2))), left);
        let is_lost = operations(&run).iter().any(|it| it.starts_with("create") && left.contains(it));
        run.exits(is_lost.into());
        self.counts.add("next plans: the same changes", 1);
    }

    /// Plain Terragrunt may change only what `generate` warned of, and whatever uses that.
    fn run_terragrunt(&mut self, stack: &Stack) {
        let generated = self.sandbox.run("generate");
        if generated.code != 0 {
            generated.exits(1).says("units need each other in a cycle").says("_unit: ");
            return self.counts.add("plain Terragrunt: refused", 1);
        }
        let named = |pattern: &str, text: &str| -> Vec<usize> {
            Regex::new(pattern).unwrap().captures_iter(text).map(|found| found[1].parse().unwrap()).collect()
        };
        let warned = named(r"plain Terragrunt may plan a change to .* of \S*[._]e(\d+)r*\n", &generated.text());
        let plan = terragrunt(&self.sandbox, "app", &["plan", "-detailed-exitcode"]);
        let changed = named(r"tofu: +# \S*?[._]e(\d+)", &plan.text());
        let is_excused = |id: &usize| warned.iter().any(|warned| stack.needs(*id, *warned));
        assert!(changed.iter().all(is_excused), "{}\n{}", generated.text(), plan.text());
        plan.exits(if changed.is_empty() { 0 } else { 2 });
        let outcome = match (warned.is_empty(), changed.is_empty()) {
            (true, _) => "clean",
            (false, true) => "warned, and clean",
            (false, false) => "warned, and not clean",
        };
        self.counts.add(&format!("plain Terragrunt: {outcome}"), 1);
    }
}

fn word(value: &Value) -> &str {
    value.as_str().unwrap()
}

fn sorted(mut lines: Vec<String>) -> Vec<String> {
    lines.sort();
    lines
}

fn events(run: &Run, kind: &str) -> Vec<Value> {
    let events = run.stdout.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
    events.filter(|event| event["type"] == kind).collect()
}

/// The changes to objects in a plan of the root module. A move or an import alone changes none.
fn planned(plan: &Run) -> Vec<String> {
    let line = |it: &Value| format!("{} {}", word(&it["change"]["action"]), word(&it["change"]["resource"]["addr"]));
    sorted(events(plan, "planned_change").iter().map(line).filter(|line| changes_object(line)).collect())
}

/// The same of Y-IaC's record.
fn changes(run: &Run) -> Vec<String> {
    run.changes().into_iter().filter(|line| changes_object(line) && !line.contains(" output.")).collect()
}

fn changes_object(line: &str) -> bool {
    ["create ", "update ", "replace ", "delete "].iter().any(|action| line.starts_with(action))
}

/// Says whether the two sides agreed throughout. If not, it prints the stacks up to the one at fault.
fn agrees(seed: u64, counts: &mut Counts) -> bool {
    let (mut rng, mut history) = (fastrand::Rng::with_seed(seed), String::new());
    let mut pair = Pair { sandbox: Sandbox::new(), names: Default::default(), counts };
    pair.sandbox.write("modules/pair/main.tf", text::MODULE);
    let mut applied = Stack::random(&mut rng);
    for round in 1..=ROUNDS {
        let mut stack = applied.clone();
        let edits: Vec<_> = (0..EDITS_IN_A_ROUND).filter(|_| round > 1).map(|_| stack.edit(&mut rng)).collect();
        edits.iter().for_each(|edit| pair.counts.add(&format!("edits: {edit}"), 1));
        history += &format!("Round {round}, after {edits:?}:\n{}", text::yaml(&stack));
        match catch_unwind(AssertUnwindSafe(|| pair.apply(round, &stack))) {
            Ok(true) => applied = stack,
            Ok(false) => {}
            Err(_) if pair.engine_finds_a_cycle_by_chance() => {
                pair.counts.add("seeds cut short by a cycle that the engine finds by chance", 1);
                break;
            }
            Err(_) => {
                eprintln!("{history}Seed {seed} disagrees in round {round}.");
                return false;
            }
        }
        applied.applied();
    }
    true
}

fn check(seeds: impl Iterator<Item = u64>) {
    let (mut counts, mut failed) = (Counts::default(), Vec::new());
    for seed in seeds {
        counts.add("seeds", 1);
        failed.extend((!agrees(seed, &mut counts)).then_some(seed));
        eprintln!("After seed {seed}: {} disagreements, {:?}", failed.len(), counts.0);
    }
    assert!(counts.0.contains_key("orders compared") && failed.is_empty(), "these seeds disagree: {failed:?}");
}

#[test]
fn random_edits_end_where_one_root_module_would() {
    check(1..=3);
}

/// `Y_IAC_TEST_SEEDS=1-100` chooses the seeds, and `--nocapture` shows the counts.
#[test]
#[ignore = "slow"]
fn random_edits_end_where_one_root_module_would_for_more_seeds() {
    let range = std::env::var("Y_IAC_TEST_SEEDS").unwrap_or_else(|_| "4-30".to_owned());
    let (first, last) = range.split_once('-').unwrap_or((&range, &range));
    let seed = |text: &str| text.parse::<u64>().expect("Y_IAC_TEST_SEEDS is a seed or a range, such as 1-100");
    check(seed(first)..=seed(last));
}
