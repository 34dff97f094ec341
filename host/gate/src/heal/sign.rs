//! What is wrong with one episode.

use std::collections::BTreeMap;

use crate::{Finding, Run};
use sprag_model::{Annotations, Fraction, HostError, Label, Level, Mark, Recording};

use crate::heal::{Cause, Trouble};

/// How often one rule must deny in one episode.
const REPEATED: usize = 3;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Sign {
    pub cause: Cause,
    /// Counted from 1.
    pub calls: Vec<u32>,
    pub message: String,
}

/// The denials that the agent really met.
pub fn denials(recording: &Recording) -> Result<Vec<Sign>, HostError> {
    let mut by_rule = BTreeMap::<_, (Vec<_>, _)>::new();
    for index in (0..recording.calls()).filter(|&index| !recording.call(index).ran()) {
        let blocked = recording.call(index).context()?.blocked;
        if let Some(block) = blocked.filter(|block| block.verdict == Level::Deny) {
            by_rule.entry(block.rule).or_insert((Vec::new(), block.reason)).0.push(index + 1);
        }
    }
    let repeated = by_rule.into_iter().filter(|(_, (calls, _))| calls.len() >= REPEATED);
    let sign = |(subject, (calls, message))| Sign {
        cause: Cause { kind: Trouble::Denials, subject },
        calls,
        message,
    };
    Ok(repeated.map(sign).collect())
}

/// How a closed episode went, given `run`, its replay under the active set. A failure that the active
/// rules would have stopped shows nothing, so a notice ends with the rule that answers it.
pub fn outcome(recording: &Recording, said: &Annotations, run: &Run, pass_score: Fraction) -> Vec<Sign> {
    let bad = said.marks.iter().filter(|(_, mark)| **mark == Mark::Bad).map(|(call, _)| *call);
    let first_bad = bad.clone().next();
    let is_stopped = run.blocks().any(|block| Some(block.call) == first_bad);
    if said.label == Some(Label::Pass) || is_stopped {
        return Vec::new();
    }
    let sign = |kind, subject: &str, message| Sign {
        cause: Cause { kind, subject: subject.to_owned() },
        calls: bad.clone().map(|call| call + 1).collect(),
        message,
    };
    let flag = |finding: &Finding| {
        let message = match finding.in_force() {
            Ok(score) => match score.value.filter(|&value| value < pass_score)? {
                value if score.reason.is_empty() => format!("it scores {value}"),
                _ => score.reason.clone(),
            },
            Err(_) => return None,
        };
        Some(sign(Trouble::Flagged, &finding.checker, message))
    };
    let mut signs: Vec<_> = run.findings.iter().filter_map(flag).collect();
    let is_lifted = run.recorded_score().is_some_and(|score| score < pass_score);
    if signs.is_empty() && !is_lifted && said.label == Some(Label::Fail) {
        let tool = first_bad.filter(|&call| call < recording.calls()).map(|call| recording.call(call).tool());
        signs.push(sign(Trouble::Failed, tool.unwrap_or_default(), "it is labelled fail".into()));
    }
    signs
}
