//! Whether any sequence of calls breaks a law.

use serde::Serialize;

use super::search::{Goal, Search, any_of};
use super::trace::{Trace, Vary};
use crate::action::Action;
use crate::envelope::{Envelope, Law};
use crate::pattern::{Match, Pattern};

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "finding", rename_all = "lowercase")]
pub enum Finding {
    /// No sequence of calls of any length breaks the law.
    Proved,
    /// A shortest sequence that breaks it, which the kernel was seen to allow.
    Broken { trace: Trace },
    /// It holds only because one of its actions can never happen.
    Vacuous { reason: String },
    /// Not proved.
    Undecided { reason: String },
}

/// A call's mark has bit `k` if it is the law's action `k`, and bit `LEADS + k` if it is so by a touch
/// that is not also the next action, which the same call may then go on to be.
const LEADS: u64 = 16;
const EXCUSES: u64 = 1 << 32;

fn mark(law: &Law, action: &Action) -> u64 {
    let (tool, touches) = (action.tool.as_str(), &action.seen.touches);
    let mut mark = 0;
    for (k, pattern) in law.never.iter().enumerate() {
        let leads = |next: &Pattern| {
            let is = |pattern: &Pattern, touch| pattern.matches_part(tool, Some(touch), Match::Possibly);
            touches.iter().any(|touch| is(pattern, touch) && !is(next, touch))
        };
        mark |= u64::from(pattern.matches(tool, touches, Match::Possibly)) << k;
        mark |= u64::from(law.never.get(k + 1).is_some_and(leads)) << LEADS << k;
    }
    let excuses = law.unless_between.iter().any(|pattern| pattern.matches(tool, touches, Match::Certainly));
    mark | if excuses { EXCUSES } else { 0 }
}

/// How many of the law's actions have happened after this call, if `done` had before.
fn advance(mut done: u64, mark: u64) -> u64 {
    while done < LEADS && mark >> done & 1 == 1 {
        done += 1;
        if mark >> (LEADS + done - 1) & 1 == 0 {
            break;
        }
    }
    done
}

pub fn examine(law: &Law, search: &Search) -> Result<Finding, String> {
    let alphabet = search.alphabet;
    let next = |done, mark, succeeds| match advance(done, mark) {
        done if done == law.never.len() as u64 => None,
        _ if succeeds && mark & EXCUSES != 0 => Some(advance(0, mark)),
        done => Some(done),
    };
    let marks = alphabet.marks(|action| mark(law, action));
    let goal = Goal { marks, helpful: !EXCUSES, lingers: 0, start: 0, next };
    if let Some(moves) = search.shortest(&goal)? {
        let trace = Trace::of(alphabet, &moves, Vary::Files);
        return match trace.first_refusal(alphabet.envelope) {
            None => Ok(Finding::Broken { trace }),
            Some((_, refusal)) => {
                Err(format!("only `{}` stops the shortest way to break it; add a guard", refusal.limit))
            }
        };
    }
    for (k, pattern) in law.never.iter().enumerate() {
        // That its action never happens is the whole point of a law with only one.
        let happens = match law.never.len() {
            1 => can_be_tried(alphabet.envelope, pattern),
            _ => search.shortest(&any_of(goal.marks.iter().map(|mark| mark >> k & 1).collect()))?.is_some(),
        };
        if !happens {
            return Ok(Finding::Vacuous { reason: format!("{pattern} can never happen") });
        }
    }
    Ok(Finding::Proved)
}

fn can_be_tried(envelope: &Envelope, pattern: &Pattern) -> bool {
    let mut effects = envelope.tools.values().flat_map(|tool| &tool.uses).flat_map(|used| used.effects());
    pattern.target.as_ref().is_none_or(|(wanted, _)| effects.any(|effect| effect == wanted))
}
