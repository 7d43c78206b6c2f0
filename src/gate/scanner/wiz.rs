//! The Wiz CLI's JSON report. Wiz publishes no schema for it, so every field is optional.

use serde_json::Value as Json;

use super::{Hit, place, severity, text};
use crate::gate::Verdict;
use crate::gate::program::items;
use crate::model::gate::Severity;

pub const POLICY_FAILED: i32 = 4;

/// `blocking` is the least severity that blocks.
pub fn read(report: &Json, code: i32, blocking: Severity) -> Result<(String, Vec<Hit>), Verdict> {
    let status = &report["status"];
    let verdict = match (code, status["verdict"].as_str(), status["state"].as_str()) {
        (POLICY_FAILED, ..) => "FAILED_BY_POLICY",
        (_, Some(verdict @ ("PASSED_BY_POLICY" | "WARN_BY_POLICY" | "FAILED_BY_POLICY")), None | Some("SUCCESS")) => {
            verdict
        }
        _ => return Err(Verdict::errored("Wiz gave no verdict")),
    };
    let result = &report["result"];
    if result["scanStatistics"]["filesParsed"] == 0 {
        return Err(Verdict::errored("Wiz checked nothing"));
    }
    let link = text(&report["reportUrl"]).map(|url| format!("See {url}"));
    let mut hits = Vec::new();
    for matched in items(&result["ruleMatches"]).chain(items(&result["iac"]["ruleMatches"])) {
        let rule = &matched["rule"];
        hits.extend(items(&matched["matches"]).map(|found| Hit {
            rule: text(&rule["shortId"]).or_else(|| text(&rule["id"])).unwrap_or_else(|| "wiz".to_owned()),
            message: text(&rule["name"]).or_else(|| text(&found["found"])).unwrap_or_default(),
            fix: text(&found["expected"]).or_else(|| link.clone()),
            severity: severity(&matched["severity"]),
            address: text(&found["resourceName"]).map(|name| address(&name)),
            places: place(&found["fileName"], &found["lineNumber"]).into_iter().collect(),
        }));
    }
    // Wiz's own policy counts even where the report lists nothing that would explain it.
    let explained = match verdict {
        "FAILED_BY_POLICY" => hits.iter().any(|hit| hit.severity.is_none_or(|severity| severity >= blocking)),
        "WARN_BY_POLICY" => !hits.is_empty(),
        _ => true,
    };
    if !explained {
        let (rule, message) = ("wiz.verdict".to_owned(), format!("Wiz's verdict is {verdict}"));
        let severity = (verdict == "WARN_BY_POLICY").then_some(Severity::Low);
        hits.push(Hit { rule, message, fix: link, severity, address: None, places: Vec::new() });
    }
    Ok((format!("Wiz: {verdict}"), hits))
}

/// Wiz writes `aws_s3_bucket[logs].acl` for an argument of `aws_s3_bucket.logs`.
fn address(name: &str) -> String {
    let bracketed = name.split_once('[').filter(|(kind, _)| !kind.contains('.'));
    let parts = bracketed.and_then(|(kind, rest)| Some((kind, rest.split_once(']')?.0)));
    parts.map_or_else(|| name.to_owned(), |(kind, label)| format!("{kind}.{label}"))
}
