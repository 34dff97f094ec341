//! The findings for a CI service: Markdown for people, and JUnit XML for its test view.

use sprag_engine::CaseReport;
use sprag_gate::{Decision, Outcome};
use sprag_model::text::{clip, inert};

use super::finding::{Finding, overall};

const CASES_SHOWN: usize = 20;
const TEXT_CHARS: usize = 4_000;

impl Finding {
    /// The worst first.
    fn cases(&self) -> (Vec<&CaseReport>, usize) {
        let mut cases: Vec<_> = self.report.iter().flat_map(|report| &report.cases).collect();
        cases.sort_by_key(|case| match case.outcome {
            Outcome::Faulted | Outcome::Regressed => 0,
            Outcome::Improved => 2,
            _ => 1,
        });
        let left_out = cases.split_off(cases.len().min(CASES_SHOWN)).len();
        (cases, left_out)
    }

    fn summary(&self) -> String {
        self.reasons.iter().filter_map(|reason| reason.lines().next()).collect::<Vec<_>>().join("; ")
    }

    fn details(&self) -> String {
        let cases = self
            .cases()
            .0
            .into_iter()
            .map(|case| format!("{} {}: {}", case.outcome, case.episode, case.message));
        self.reasons.iter().cloned().chain(cases).collect::<Vec<_>>().join("\n")
    }
}

pub fn markdown(findings: &[Finding], compared: &str) -> String {
    let mut lines = vec![format!("## Sprag: {}\n\n{}\n", overall(findings), cell(compared))];
    if findings.is_empty() {
        lines.push("The branch changes nothing that the gate covers.".into());
    } else {
        lines.push("| Name | Change | Decision | Why |\n|---|---|---|---|".into());
    }
    lines.extend(findings.iter().map(|finding| {
        format!(
            "| {} | {} | **{}** | {} |",
            cell(&finding.name),
            finding.change,
            finding.decision,
            cell(&finding.summary())
        )
    }));
    for finding in findings {
        let (cases, left_out) = finding.cases();
        let long: Vec<_> = finding.reasons.iter().filter(|reason| reason.contains('\n')).collect();
        if !cases.is_empty() || !long.is_empty() {
            lines.push(format!("\n### {}\n", cell(&finding.name)));
        }
        // Indented text is a code block that no content can close.
        lines.extend(long.iter().map(|reason| format!("    {}\n", text(reason).replace('\n', "\n    "))));
        if !cases.is_empty() {
            lines.push("| Episode | Outcome | Calls | Message |\n|---|---|---|---|".into());
        }
        lines.extend(cases.iter().map(|case| {
            let calls: Vec<_> = case.calls.iter().take(CASES_SHOWN).map(u32::to_string).collect();
            format!(
                "| {} | {} | {} | {} |",
                cell(&case.episode),
                case.outcome,
                calls.join(", "),
                cell(&case.message)
            )
        }));
        lines.extend((left_out > 0).then(|| format!("\n{left_out} more are in the output of `--json`.")));
    }
    lines.join("\n") + "\n"
}

/// One line of plain text, in a table or a heading.
fn cell(content: &str) -> String {
    let mut cell = String::new();
    for c in text(content).chars() {
        if "\\`*_[]<>|&~#$@!:".contains(c) {
            cell.push('\\');
        }
        cell.push(if c == '\n' { ' ' } else { c });
    }
    cell
}

/// Without the characters that XML cannot hold.
fn text(content: &str) -> String {
    inert(&clip(content, TEXT_CHARS)).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")
}

/// A pending change is a failure too: unknown never counts as a pass.
pub fn junit(findings: &[Finding]) -> String {
    let xml = |content: &str| {
        text(content).replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
    };
    let (tests, mut failures, mut cases) = (findings.len().max(1), 0, String::new());
    for finding @ Finding { name, change, decision, .. } in findings {
        cases += &format!("    <testcase classname=\"sprag.{change}\" name=\"{}\">", xml(name));
        if *decision != Decision::Admitted {
            let (summary, details) = (xml(&finding.summary()), xml(&finding.details()));
            cases += &format!("<failure type=\"{decision}\" message=\"{summary}\">{details}</failure>");
            failures += 1;
        }
        cases += "</testcase>\n";
    }
    // Some services take a report without tests for a broken one.
    if findings.is_empty() {
        cases += "    <testcase classname=\"sprag\" name=\"nothing changed\"/>\n";
    }
    format!(
        r#"<?xml version="1.0" encoding="UTF-8"?>
<testsuites>
  <testsuite name="sprag" tests="{tests}" failures="{failures}" errors="0" skipped="0">
{cases}  </testsuite>
</testsuites>
"#
    )
}
