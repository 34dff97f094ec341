//! Signs, grouped by cause, and what has been done about them.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fmt;

use serde::Serialize;
use sprag_model::{Hasher, keywords};

use crate::heal::Sign;

keywords! {
    pub enum Trouble {
        Flagged = "flagged",
        /// Labelled `fail`, though no checker flags it.
        Failed = "failed",
        Denials = "denials",
        Stall = "stall",
        Drop = "drop",
        /// A provisional rule was withdrawn, and a narrower one may do.
        Withdrawn = "withdrawn",
        /// The user refused a call or interrupted the agent.
        Corrected = "corrected",
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Cause {
    pub kind: Trouble,
    /// The checker or the rule. For [`Trouble::Failed`], the tool of the first call marked bad, if any is.
    /// For [`Trouble::Corrected`], what the agent was about to do, if anything.
    pub subject: String,
}

impl Cause {
    /// The name of its notice, which quotes no episode and so may stand in the log.
    pub fn id(&self) -> String {
        let digest = Hasher::new("sprag notice").part(&self.subject).finish();
        format!("{}-{}", self.kind, &digest.hex()[..6])
    }
}

impl fmt::Display for Cause {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let subject = &self.subject;
        match self.kind {
            Trouble::Flagged => write!(out, "flagged by {subject}"),
            Trouble::Failed if subject.is_empty() => write!(out, "labelled fail"),
            Trouble::Failed => write!(out, "labelled fail, at a call to {subject}"),
            Trouble::Denials => write!(out, "denied again and again by {subject}"),
            Trouble::Stall => write!(out, "stalled at a low score from {subject}"),
            Trouble::Withdrawn => write!(out, "wrongly objected to by {subject}, which was withdrawn"),
            Trouble::Corrected if subject.is_empty() => write!(out, "interrupted by the user"),
            Trouble::Corrected => write!(out, "in which the user did not let the agent {subject}"),
            Trouble::Drop => write!(out, "dropped in the score from {subject}"),
        }
    }
}

/// One episode in a notice.
#[derive(Clone, Debug, Serialize)]
pub struct Occurrence {
    pub episode: String,
    /// Its place in the order of arrival. None while it runs.
    #[serde(skip)]
    pub id: Option<i64>,
    pub running: bool,
    pub calls: Vec<u32>,
    pub message: String,
}

keywords! {
    pub enum State {
        Open = "open",
        /// A healer is at work on it.
        Claimed = "claimed",
        OnTrial = "on-trial",
        /// A healer has had its attempts, and no episode has come since.
        Tried = "tried",
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct Notice {
    pub id: String,
    #[serde(flatten)]
    pub cause: Cause,
    pub state: State,
    /// Newest first.
    pub evidence: Vec<Occurrence>,
}

impl Notice {
    /// The newest episode that is in the corpus.
    pub fn newest(&self) -> Option<(i64, &str)> {
        self.evidence.iter().find_map(|occurrence| Some((occurrence.id?, occurrence.episode.as_str())))
    }
}

/// A healer's turn at a notice, as it stands today.
pub struct Repair {
    pub notice: String,
    /// It answers for the episodes up to this id.
    pub through: i64,
    /// Whether its module, or a later version, is active.
    pub in_force: bool,
    pub on_trial: bool,
}

/// Each sign comes with its episode's name and id. The notice with the most episodes is first.
pub fn gather(
    signs: impl IntoIterator<Item = (String, Option<i64>, Sign)>,
    repairs: &[Repair],
) -> Vec<Notice> {
    let mut by_cause = BTreeMap::<_, Vec<_>>::new();
    for (episode, id, Sign { cause, calls, message }) in signs {
        by_cause.entry(cause).or_default().push(Occurrence {
            episode,
            id,
            running: id.is_none(),
            calls,
            message,
        });
    }
    let notice = |(cause, mut evidence): (Cause, Vec<Occurrence>)| {
        let id = cause.id();
        let repairs = repairs.iter().filter(|repair| repair.notice == id);
        let answered = repairs.clone().filter(|repair| repair.in_force).map(|repair| repair.through).max();
        evidence.retain(|occurrence| occurrence.running || occurrence.id > answered);
        evidence.sort_by_key(|occurrence| Reverse(occurrence.id.unwrap_or(i64::MAX)));
        let newest = evidence.iter().find_map(|occurrence| occurrence.id);
        let state = if repairs.clone().any(|repair| repair.on_trial) {
            State::OnTrial
        } else if newest.is_some_and(|newest| repairs.clone().any(|repair| repair.through >= newest)) {
            State::Tried
        } else {
            State::Open
        };
        (!evidence.is_empty()).then_some(Notice { id, cause, state, evidence })
    };
    let mut notices: Vec<_> = by_cause.into_iter().filter_map(notice).collect();
    notices.sort_by_key(|notice| Reverse(notice.evidence.len()));
    notices
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_repair_answers_for_the_episodes_that_it_saw() {
        let cause = Cause { kind: Trouble::Flagged, subject: "tests".into() };
        let after = |through, in_force, on_trial| {
            let sign = Sign { cause: cause.clone(), calls: Vec::new(), message: String::new() };
            let signs = [3, 7].map(|id| (id.to_string(), Some(id), sign.clone()));
            let notices = gather(signs, &[Repair { notice: cause.id(), through, in_force, on_trial }]);
            notices.first().map(|notice| (notice.state, notice.evidence.len()))
        };
        assert_eq!(after(7, true, false), None);
        assert_eq!(after(3, true, false), Some((State::Open, 1)));
        assert_eq!(after(7, false, false), Some((State::Tried, 2)));
        assert_eq!(after(3, false, false), Some((State::Open, 2)));
        assert_eq!(after(3, false, true), Some((State::OnTrial, 2)));
    }
}
