//! What the gate says of each change that a branch makes.

use std::fmt::Display;

use serde::Serialize;
use sprag_engine::Report;
use sprag_gate::Decision;
use sprag_model::keywords;

keywords! {
    pub enum Edit { Added = "added", Changed = "changed", Removed = "removed" }
}

#[derive(Serialize)]
pub struct Finding {
    /// A module, or the path of a file that is none.
    pub name: String,
    pub change: Edit,
    pub decision: Decision,
    pub reasons: Vec<String>,
    /// What `sprag replay --json` would print, for a module that was weighed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub report: Option<Report>,
}

impl Finding {
    pub fn new(name: impl Display, change: Edit, decision: Decision, reason: impl Display) -> Self {
        Self { name: name.to_string(), change, decision, reasons: vec![reason.to_string()], report: None }
    }

    pub fn weighed(change: Edit, report: Report) -> Self {
        let witnesses = report.witnesses.iter().map(ToString::to_string);
        let reasons = report.reasons.iter().take(1).map(ToString::to_string);
        let reasons = reasons.chain(witnesses).chain(report.fault.clone()).collect();
        Self { name: report.name.clone(), change, decision: report.decision, reasons, report: Some(report) }
    }
}

impl Edit {
    /// None if the two are equal.
    pub fn between<T: PartialEq>(base: Option<T>, branch: Option<T>) -> Option<Self> {
        match (base, branch) {
            (base, branch) if base == branch => None,
            (None, _) => Some(Self::Added),
            (_, None) => Some(Self::Removed),
            _ => Some(Self::Changed),
        }
    }
}

/// A branch is no better than its worst change.
pub fn overall(findings: &[Finding]) -> Decision {
    findings.iter().map(|finding| finding.decision).max().unwrap_or(Decision::Admitted)
}
