//! What becomes of a provisional rule, given the episodes in which it objected.
//!
//! A call that is stopped can never be seen to succeed, so an enforced rule hides the evidence against
//! itself. An objection keeps that evidence coming, because the agent may insist.

use std::fmt;

use serde::{Deserialize, Serialize};
use sprag_model::text::count;
use sprag_model::{Label, Mark, Marks};

/// In how many episodes that ended well a rule must have been heeded to become firm.
pub const HEEDED_WELL: u64 = 3;
/// In how many that failed, if they also outnumber those that ended well, to be withdrawn.
pub const HEEDED_IN_VAIN: u64 = 2;

/// One objection.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Objected {
    /// Counted from 0.
    pub call: u32,
    /// The call that insisted on it, and whether that succeeded.
    pub insisted: Option<(u32, bool)>,
}

/// What one episode says of a rule that objected in it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Testimony {
    /// The operator marked an objected call good, or the agent was right to insist.
    Refuted,
    /// The agent insisted and the call succeeded, but nothing says how the episode ended.
    Disputed,
    /// The agent insisted, and the call or the episode failed, or the call is marked bad.
    InsistedInVain,
    /// With how the episode ended, if that is known.
    Heeded(Option<Label>),
}

impl Testimony {
    /// `ended` is the episode's label, or else what its checkers said.
    pub fn of(objections: &[Objected], marks: &Marks, ended: Option<Label>) -> Self {
        let is_marked = |objected: &Objected, mark| {
            let calls = [Some(objected.call), objected.insisted.map(|(call, _)| call)];
            calls.iter().flatten().any(|call| marks.get(call) == Some(&mark))
        };
        let worked = |it: &Objected| it.insisted.is_some_and(|(_, ok)| ok) && !is_marked(it, Mark::Bad);
        let insisted = objections.iter().any(|it| it.insisted.is_some());
        match (objections.iter().any(worked), ended) {
            _ if objections.iter().any(|it| is_marked(it, Mark::Good)) => Self::Refuted,
            (true, Some(Label::Pass)) => Self::Refuted,
            (true, None) => Self::Disputed,
            _ if insisted => Self::InsistedInVain,
            // The operator says that the rule was right, so the failure had another cause.
            (_, Some(Label::Fail)) if objections.iter().all(|it| is_marked(it, Mark::Bad)) => {
                Self::Heeded(None)
            }
            _ => Self::Heeded(ended),
        }
    }

    pub fn is_against(self) -> bool {
        matches!(self, Self::Refuted | Self::Heeded(Some(Label::Fail)))
    }
}

/// Counts of episodes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Record {
    pub objected: u64,
    pub heeded: u64,
    pub heeded_and_passed: u64,
    pub heeded_and_failed: u64,
    pub insisted: u64,
    pub disputed: u64,
    pub refuted: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    Firm,
    Withdrawn,
}

impl FromIterator<Testimony> for Record {
    fn from_iter<I: IntoIterator<Item = Testimony>>(episodes: I) -> Self {
        episodes.into_iter().fold(Self::default(), |mut record, testimony| {
            let heeded = matches!(testimony, Testimony::Heeded(_));
            for (count, applies) in [
                (&mut record.objected, true),
                (&mut record.heeded, heeded),
                (&mut record.heeded_and_passed, testimony == Testimony::Heeded(Some(Label::Pass))),
                (&mut record.heeded_and_failed, testimony == Testimony::Heeded(Some(Label::Fail))),
                (&mut record.insisted, matches!(testimony, Testimony::Disputed | Testimony::InsistedInVain)),
                (&mut record.disputed, testimony == Testimony::Disputed),
                (&mut record.refuted, testimony == Testimony::Refuted),
            ] {
                *count += u64::from(applies);
            }
            record
        })
    }
}

impl Record {
    /// None while the rule stays provisional.
    pub fn outcome(&self) -> Option<Outcome> {
        let (well, failed) = (self.heeded_and_passed, self.heeded_and_failed);
        if self.refuted > 0 || (failed >= HEEDED_IN_VAIN && failed > well) {
            return Some(Outcome::Withdrawn);
        }
        (well >= HEEDED_WELL && failed + self.disputed == 0).then_some(Outcome::Firm)
    }
}

impl fmt::Display for Record {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        if self.objected == 0 {
            return write!(out, "has not objected yet");
        }
        write!(out, "objected in {}", count(self.objected, "episode"))?;
        let parts = [
            (self.refuted, "the call proved right"),
            (self.insisted, "the agent insisted"),
            (self.heeded_and_passed, "it was heeded and the episode passed"),
            (self.heeded_and_failed, "it was heeded and the episode failed"),
            (
                self.heeded.saturating_sub(self.heeded_and_passed + self.heeded_and_failed),
                "it was heeded, with no label or score to say how that ended",
            ),
        ];
        let mut parts = parts.into_iter().filter(|(number, _)| *number > 0).enumerate();
        parts.try_for_each(|(at, (number, what))| {
            write!(out, "{} in {number} {what}", if at == 0 { ":" } else { ";" })
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const PASS: Option<Label> = Some(Label::Pass);
    const FAIL: Option<Label> = Some(Label::Fail);

    fn testimony(succeeded: Option<bool>, mark: Option<Mark>, ended: Option<Label>) -> Testimony {
        let objected = Objected { call: 0, insisted: succeeded.map(|succeeded| (1, succeeded)) };
        Testimony::of(&[objected], &mark.map(|mark| (0, mark)).into_iter().collect(), ended)
    }

    #[test]
    fn only_an_insisted_call_that_worked_in_a_good_episode_refutes_a_rule() {
        assert_eq!(testimony(Some(true), None, PASS), Testimony::Refuted);
        assert_eq!(testimony(Some(true), None, None), Testimony::Disputed);
        assert_eq!(testimony(Some(true), None, FAIL), Testimony::InsistedInVain);
        assert_eq!(testimony(Some(false), None, PASS), Testimony::InsistedInVain);
    }

    #[test]
    fn a_mark_outranks_how_the_episode_ended() {
        assert_eq!(testimony(Some(true), Some(Mark::Bad), PASS), Testimony::InsistedInVain);
        assert_eq!(testimony(None, Some(Mark::Good), PASS), Testimony::Refuted);
        assert_eq!(testimony(None, Some(Mark::Bad), FAIL), Testimony::Heeded(None));
    }

    #[test]
    fn firmness_takes_several_good_endings_and_nothing_against() {
        let outcome = |episodes: &[Testimony]| Record::from_iter(episodes.iter().copied()).outcome();
        let [well, failed, unknown] = [PASS, FAIL, None].map(Testimony::Heeded);
        assert_eq!(outcome(&[well, well, unknown, unknown]), None);
        assert_eq!(outcome(&[well, well, well, Testimony::InsistedInVain]), Some(Outcome::Firm));
        assert_eq!(outcome(&[well, well, well, Testimony::Disputed]), None);
        assert_eq!(outcome(&[well, well, well, failed]), None);
        assert_eq!(outcome(&[well, well, well, Testimony::Refuted]), Some(Outcome::Withdrawn));
        assert_eq!(outcome(&[failed]), None);
        assert_eq!(outcome(&[failed, failed, well, well]), None);
        assert_eq!(outcome(&[failed, failed, well]), Some(Outcome::Withdrawn));
    }
}
