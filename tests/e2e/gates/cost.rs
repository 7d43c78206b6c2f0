use serde_json::{Value, json};

use super::{APP, assert_gate, findings};
use crate::support::Sandbox;
use crate::support::spec::Spec;

/// Makes `infracost` report the totals before and after and their difference, with no price for one entry.
fn price(sandbox: &Sandbox, [before, after, delta]: [Option<&str>; 3]) {
    let resource = |name: &str, cost: Option<&str>| json!({ "name": name, "metadata": {}, "monthlyCost": cost });
    let breakdown = |total: Option<&str>, resources: Value| json!({ "resources": resources, "totalHourlyCost": null, "totalMonthlyCost": total, "totalMonthlyUsageCost": null });
    let resources = json!([resource("terraform_data.good", delta), resource("terraform_data.bad", None)]);
    let report = json!({
        "version": "0.2", "currency": "EUR", "timeGenerated": "2026-01-02T03:04:05Z", "summary": {},
        "metadata": {
            "infracostCommand": "diff", "vcsBranch": "", "vcsCommitSha": "", "vcsCommitAuthorName": "",
            "vcsCommitAuthorEmail": "", "vcsCommitTimestamp": "", "vcsCommitMessage": "",
        },
        "projects": [{
            "name": "plan", "displayName": "", "metadata": { "path": "plan.json", "type": "terraform_plan_json" }, "summary": {},
            "pastBreakdown": breakdown(before, json!([])),
            "breakdown": breakdown(after, resources.clone()),
            "diff": breakdown(delta, resources),
        }],
        "totalHourlyCost": null, "pastTotalHourlyCost": null, "diffTotalHourlyCost": null,
        "totalMonthlyCost": after, "pastTotalMonthlyCost": before, "diffTotalMonthlyCost": delta,
    });
    Spec::open("infracost.schema.json").check("", &report);
    let expects = r#"[ "$1 $2 $4 $5" = "diff --path --format json" ] && grep -q terraform_data.good "$3" || exit 1"#;
    sandbox.script("infracost", &format!("{expects}\necho '{report}'"));
}

#[test]
fn cost_advises_once_its_key_is_set_and_thresholds_block() {
    let mut sandbox = Sandbox::new();
    price(sandbox.stack("app", APP), [Some("100"), Some("130.5"), Some("30.5")]);
    assert_gate(&sandbox.run("plan").ok(), "cost", "skipped", "INFRACOST_API_KEY is not set");

    sandbox.set("INFRACOST_API_KEY", "made-up-infracost-key");
    let summary = "+30.50 EUR a month, from 100.00 to 130.50; the price of 1 resource is unknown";
    assert_gate(&sandbox.run("plan --markdown out.md").ok().says(summary), "cost", "pass", summary);
    assert!(sandbox.read("out.md").contains("EUR a month"));

    sandbox.configure("gates: { scanner: { mode: off }, cost: { max_increase: 30.5, max_increase_percent: 25 } }");
    let expected = [
        "blocked cost.max_increase_percent - app/resources.yaml:1",
        "advisory cost.unknown_price terraform_data.bad app/resources.yaml:3",
    ];
    assert_eq!(findings(&sandbox.run("plan").exits(3), "cost"), expected);

    price(&sandbox, [Some("0"), Some("31"), Some("31")]);
    assert_eq!(findings(&sandbox.run("plan").exits(3), "cost")[0], "blocked cost.max_increase - app/resources.yaml:1");

    price(&sandbox, [None; 3]);
    assert_gate(&sandbox.run("plan").exits(3).never_says("0.00"), "cost", "errored", "unknown");
    assert_eq!(sandbox.leftovers(), 0);
}
