//! The log, and what it says of the gate's work as a whole.

use serde::Serialize;
use sprag_gate::{Counts, Decision, Outcome};
use sprag_model::text::clip;
use sprag_store::{Actor, Change, Logged};

use crate::Wording;

const DETAIL_CHARS: usize = 1000;

pub struct History {
    pub entries: Vec<Line>,
    pub trade_offs: TradeOffs,
}

#[derive(Serialize)]
pub struct Line {
    seq: u64,
    time: u64,
    actor: Actor,
    action: &'static str,
    detail: String,
    /// The generation that it made.
    generation: Option<u64>,
    weighed: bool,
}

#[derive(Default, Serialize)]
pub struct TradeOffs {
    rejected: u64,
    /// Of those, the ones that helped their target and broke something else.
    traded: u64,
}

impl History {
    pub fn of(log: &[Logged], wording: &Wording) -> Self {
        let mut history = Self { entries: Vec::new(), trade_offs: TradeOffs::default() };
        for Logged { entry, .. } in log {
            let (action, detail) = (wording.change)(&entry.change);
            history.entries.push(Line {
                seq: entry.seq,
                time: entry.time,
                actor: entry.actor,
                action,
                detail: clip(&detail, DETAIL_CHARS).into_owned(),
                generation: entry.generation.map(|made| made.number),
                weighed: entry.weighed().is_some(),
            });
            if let Change::Propose(weighed) = &entry.change
                && weighed.decision == Decision::Rejected
            {
                history.trade_offs.rejected += 1;
                history.trade_offs.traded += u64::from(trades(&weighed.proposal.fixes, weighed.tally.all));
            }
        }
        history
    }
}

/// An edit's target is every episode that it claims to fix or, if it names none, any episode.
pub fn trades(fixes: &[(String, Outcome)], counts: Counts) -> bool {
    counts.regressed > 0
        && counts.improved > 0
        && fixes.iter().all(|(_, outcome)| *outcome == Outcome::Improved)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_trade_helps_the_whole_target_and_breaks_something() {
        let counts = |improved, regressed| Counts { improved, regressed, ..Counts::default() };
        let (helped, missed) = ((String::new(), Outcome::Improved), (String::new(), Outcome::Unchanged));
        assert!(trades(&[], counts(1, 1)) && trades(std::slice::from_ref(&helped), counts(1, 1)));
        assert!(!trades(&[], counts(0, 1)) && !trades(&[], counts(1, 0)));
        assert!(!trades(&[helped, missed], counts(1, 1)));
    }
}
