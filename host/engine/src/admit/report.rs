//! What the gate says of a proposal. Its JSON form is what `replay` and `propose` print.

use serde::{Serialize, Serializer};
use sprag_gate::{Case, Cause, Change, Counts, Decision, Evidence, Outcome, Reason, TaskRuns};
use sprag_model::{Authority, Digest, Fraction, Kind, Label, Score, Stop};
use sprag_store::StoredEpisode;

use crate::witness::Witness;
use crate::{Example, Spent};

#[derive(Clone, Debug, Serialize)]
pub struct Report {
    pub decision: Decision,
    pub name: String,
    pub kind: Kind,
    pub digest: Digest,
    /// What an admitted rule has, or would have.
    pub authority: Option<Authority>,
    /// The person's version, which stays in force beneath an agent's rule.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub floor: Option<Digest>,
    pub evidence: String,
    /// False where a native checker or a fresh run took part.
    pub hermetic: bool,
    /// The first is the main one.
    #[serde(serialize_with = "in_words")]
    pub reasons: Vec<Reason>,
    /// Inputs that the version in force stops and this one lets through.
    pub witnesses: Vec<Witness>,
    /// Why the module could not start.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fault: Option<String>,
    pub replay_digest: Digest,
    pub counts: Counts,
    pub tasks: Tasks,
    pub held_out: HeldOut,
    /// How many fresh runs the decision rests on.
    pub runs: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reruns: Option<RerunReport>,
    /// The generation that put the module in force, if one did.
    pub generation: Option<u64>,
    /// The examples that it fails, its own and those of the module that it replaces.
    pub failed_examples: Vec<Example>,
    /// Every case that is not unchanged, in the order in which the episodes arrived.
    pub cases: Vec<CaseReport>,
}

fn in_words<S: Serializer>(reasons: &[Reason], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(reasons.iter().map(Reason::to_string))
}

/// Counts of distinct tasks.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Tasks {
    pub helped: u64,
    /// Where a rule was woken, or a checker did not abstain.
    pub exercised: u64,
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct HeldOut {
    /// The held-out episodes that count against the module. It is all that a proposer is told of them.
    pub against: u64,
    #[serde(flatten)]
    pub bound: Option<Bound>,
}

/// How often a rule disturbs a passing task that its author has not seen.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Bound {
    pub passing_tasks: u64,
    pub disturbed: u64,
    /// Of that share, with 95% confidence.
    pub upper_bound: f64,
}

#[derive(Clone, Debug, Serialize)]
pub struct RerunReport {
    #[serde(flatten)]
    pub spent: Spent,
    pub tasks: Vec<TaskRuns>,
}

#[derive(Clone, Debug, Serialize)]
pub struct CaseReport {
    pub episode: String,
    pub task: String,
    pub outcome: Outcome,
    /// Counted from 1.
    pub calls: Vec<u32>,
    /// What the module said.
    pub message: String,
    pub cause: Cause,
    pub label: Option<Label>,
    pub protected: bool,
    /// It lets something through here that no label or mark speaks for.
    pub loosens: bool,
    pub score_before: Option<Fraction>,
    pub score_after: Option<Fraction>,
}

impl CaseReport {
    /// A text has no `evidence`.
    pub fn new(episode: &StoredEpisode, case: &Case, evidence: Option<&Evidence>) -> Self {
        let value = |answer: &Result<Score, Stop>| answer.as_ref().ok().and_then(|score| score.value);
        let (score_before, score_after) = match evidence.map(|evidence| (&evidence.change, evidence.standing))
        {
            Some((Change::Rule { score, .. }, standing)) => (standing.active, *score),
            Some((Change::Checker { old, new, .. }, _)) => (value(old), value(new)),
            None => (None, None),
        };
        Self {
            episode: episode.name.clone(),
            task: episode.task_or_name().to_owned(),
            outcome: case.outcome(),
            calls: case.calls.iter().map(|call| call + 1).collect(),
            message: evidence
                .and_then(|evidence| message(case, evidence))
                .unwrap_or_else(|| case.cause.describe().to_owned()),
            cause: case.cause,
            label: case.label,
            protected: case.protected,
            loosens: case.loosens,
            score_before,
            score_after,
        }
    }

    pub(crate) fn settle(&mut self, cause: Cause) {
        if self.message == self.cause.describe() {
            cause.describe().clone_into(&mut self.message);
        }
        (self.cause, self.outcome) = (cause, cause.outcome());
    }
}

fn message(case: &Case, evidence: &Evidence) -> Option<String> {
    if let Some(trouble) = &evidence.trouble {
        return Some(format!("{} {}", trouble.module, trouble.stop));
    }
    let reason = |answer: &Result<Score, Stop>| match answer {
        Ok(score) => (!score.reason.is_empty()).then(|| score.reason.clone()),
        Err(stop) => Some(stop.to_string()),
    };
    match &evidence.change {
        Change::Rule { calls, .. } => {
            let change = calls.iter().find(|change| case.calls.first() == Some(&change.call))?;
            let freed = || Some(format!("no longer blocked by {}", change.before.as_ref()?.message()));
            change.after.as_ref().map(|block| block.message()).or_else(freed)
        }
        Change::Checker { old, new, .. } => {
            reason(new).or_else(|| Some(format!("no longer says: {}", reason(old)?)))
        }
    }
}
