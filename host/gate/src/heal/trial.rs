//! Which modules may go on trial, which episodes get them, and when a trial is over.

use std::fmt;

use crate::stats::{Arm, Table, Verdict};
use crate::{Author, Decision, Proposal, Searched, Tally};
use serde::{Deserialize, Serialize};
use sprag_model::text::count;
use sprag_model::{Digest, Fraction, Hasher, Kind, Module};

/// Its terms, which are fixed when it starts.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Trial {
    /// The log entry that left the module pending. It also names the trial.
    pub proposal: u64,
    pub module: Module,
    /// What [`basis`](Self::basis) gave at the start.
    pub rests_on: Vec<Digest>,
    /// The chance that an episode gets the module. At 0 the trial is in shadow.
    pub share: Fraction,
    pub max_episodes: u64,
    pub max_regressions: u64,
    /// Seconds since 1970.
    pub expires: u64,
}

/// What the episodes have shown. Each is counted once, when it is first filed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Score {
    #[serde(flatten)]
    pub table: Table,
    /// Passing control episodes in which the rule would have blocked a call that succeeded.
    pub broken: u64,
}

impl Score {
    pub fn add(&mut self, arm: Arm, passed: bool, would_block: bool) {
        self.table.add(arm, passed);
        self.broken += u64::from(passed && would_block);
    }

    pub fn episodes(&self) -> u64 {
        self.table.episodes(Arm::Control) + self.table.episodes(Arm::Provisional)
    }
}

impl fmt::Display for Score {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let Table { provisional_passed: with, control_passed: without, .. } = self.table;
        let exposed = count(self.table.episodes(Arm::Provisional), "episode");
        let controls = self.table.episodes(Arm::Control);
        write!(out, "{with} of {exposed} passed with it, and {without} of {controls} without")
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum End {
    Helps,
    Harms,
    Breaks(u64),
    Expired,
    Superseded,
    Stopped,
}

impl End {
    pub fn decision(self) -> Decision {
        match self {
            Self::Helps => Decision::Admitted,
            Self::Harms | Self::Breaks(_) => Decision::Rejected,
            Self::Expired | Self::Superseded | Self::Stopped => Decision::Pending,
        }
    }
}

impl fmt::Display for End {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Helps => write!(out, "helps in a live trial"),
            Self::Harms => write!(out, "does harm in a live trial"),
            Self::Breaks(number) => {
                write!(out, "would have broken {}", count(*number, "passing live episode"))
            }
            Self::Expired => write!(out, "its trial expired"),
            Self::Superseded => write!(out, "what its trial compared it with has changed"),
            Self::Stopped => write!(out, "the operator ended its trial"),
        }
    }
}

impl Trial {
    /// The active modules that the gate's checks of `module` depend on: the one that it replaces and,
    /// for a text, the others that share its budget. A lock counts as a change.
    pub fn basis(module: &Module, active: &[Module]) -> Vec<Digest> {
        let matters = |other: &&Module| {
            other.name == module.name || (other.kind() == Kind::Text && module.kind() == Kind::Text)
        };
        let state = |other: &Module| {
            let locked = other.locked && other.name == module.name;
            Hasher::new("sprag trial basis").part(other.digest.0).number(locked.into()).finish()
        };
        active.iter().filter(matters).map(state).collect()
    }

    /// Without the store's `secret`, nobody can pick a name for its arm.
    pub fn arm(&self, secret: &[u8; 32], episode: &str) -> Arm {
        let drawn = self
            .share
            .includes(Hasher::new("sprag trial").part(secret).number(self.proposal).part(episode).finish());
        if drawn { Arm::Provisional } else { Arm::Control }
    }

    /// Why it can go on no longer, whatever its episodes show.
    pub fn lapsed(&self, allowed: bool, active: &[Module], now: u64) -> Option<End> {
        let clauses = [
            (!allowed, End::Stopped),
            (Self::basis(&self.module, active) != self.rests_on, End::Superseded),
            (now >= self.expires, End::Expired),
        ];
        clauses.into_iter().find_map(|(applies, end)| applies.then_some(end))
    }

    /// It may be asked after every episode. Nothing is admitted in shadow, where no gain can show.
    pub fn concluded(&self, score: &Score) -> Option<End> {
        match (self.share > Fraction::ZERO).then(|| score.table.verdict(self.share.to_f64())) {
            _ if score.broken > self.max_regressions => Some(End::Breaks(score.broken)),
            Some(Verdict::Harms) => Some(End::Harms),
            Some(Verdict::Helps) => Some(End::Helps),
            _ => (score.episodes() >= self.max_episodes).then_some(End::Expired),
        }
    }
}

/// Why a module cannot go on trial.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Unfit(pub &'static str);

/// A trial gives a module authority that it has not earned, so it takes none that could do more than
/// fail an episode.
pub fn fitness(module: &Module, decision: Decision, proposal: &Proposal, tally: &Tally) -> Result<(), Unfit> {
    let loosens = module.kind() == Kind::Rule
        && (tally.loosened > 0
            || proposal
                .replaces
                .is_some_and(|old| old.narrows_filters || tally.old_acts == 0 || tally.all.unreplayable > 0));
    let is_weaker = proposal.replaces.is_some_and(|old| old.search == Some(Searched::Witness));
    let is_held = proposal.author != Author::Operator && (is_weaker || !proposal.new_packages.is_empty());
    let clauses = [
        (decision != Decision::Pending, "only a pending module goes on trial"),
        (module.kind() == Kind::Checker, "a checker would score its own trial"),
        (is_held, "it may let through what is stopped today, or adds a package"),
        (module.is_envelope(), "the envelope is never provisional"),
        (proposal.replaces.is_some_and(|old| old.locked), "the module that it replaces is locked"),
        // The gate holds no regression against a module while a checker is flaky.
        (tally.flaky > 0, "a checker that would score it is flaky"),
        (loosens, "it may let through what is blocked today"),
    ];
    clauses.into_iter().find(|clause| clause.0).map_or(Ok(()), |(_, why)| Err(Unfit(why)))
}

#[cfg(test)]
mod tests {
    use crate::Replaced;
    use sprag_model::{Manifest, Runtime};

    use super::*;

    fn module(kind: Kind) -> Module {
        let (digest, manifest) = (Digest::of("new"), Manifest::of(kind));
        Module::new("edit", digest, Runtime::Text, manifest)
    }

    fn trial(proposal: u64, share: f64) -> Trial {
        let (module, share) = (module(Kind::Text), Fraction::new(share).unwrap());
        Trial {
            proposal,
            module,
            rests_on: Vec::new(),
            share,
            max_episodes: 200,
            max_regressions: 0,
            expires: 100,
        }
    }

    /// Of 100 trials, looked at after every episode, how many end in each of `ends`.
    fn ending_in<const N: usize>(control: u8, provisional: u8, ends: [End; N]) -> [usize; N] {
        let run = |number| {
            let (trial, mut score) = (trial(number, 0.5), Score::default());
            (0..).find_map(|episode| {
                let arm = trial.arm(&[7; 32], &format!("run/{episode}"));
                let luck = Digest::of(format!("{number} {episode}")).0[0];
                score.add(arm, luck < if arm == Arm::Control { control } else { provisional }, false);
                trial.concluded(&score)
            })
        };
        let found: Vec<_> = (0..100).filter_map(run).collect();
        ends.map(|end| found.iter().filter(|found| **found == end).count())
    }

    #[test]
    fn an_idle_edit_expires_a_good_one_is_admitted_and_a_bad_one_rejected() {
        let [helps, expired] = ending_in(150, 150, [End::Helps, End::Expired]);
        assert!(helps <= 5 && expired >= 90, "{helps} {expired}");
        assert!(ending_in(128, 230, [End::Helps])[0] >= 95);
        assert!(ending_in(230, 128, [End::Harms])[0] >= 95);
    }

    #[test]
    fn the_share_is_kept_and_each_trial_draws_afresh() {
        let drawn = |trial: Trial| -> Vec<_> {
            (0..4000).filter(|name| trial.arm(&[1; 32], &name.to_string()) == Arm::Provisional).collect()
        };
        assert!((900..1100).contains(&drawn(trial(1, 0.25)).len()));
        assert_ne!(drawn(trial(1, 0.25)), drawn(trial(2, 0.25)));
        assert!(drawn(trial(1, 0.0)).is_empty());
    }

    #[test]
    fn a_trial_lapses_with_its_time_its_leave_and_its_basis() {
        let trial = trial(1, 0.5);
        assert_eq!(trial.lapsed(true, &[], 99), None);
        assert_eq!(trial.lapsed(true, &[], 100), Some(End::Expired));
        assert_eq!(trial.lapsed(false, &[], 0), Some(End::Stopped));
        assert_eq!(trial.lapsed(true, &[module(Kind::Text)], 0), Some(End::Superseded));
    }

    #[test]
    fn nothing_that_loosens_or_scores_goes_on_trial() {
        let fit = |kind, replaces, tally: &Tally| {
            fitness(&module(kind), Decision::Pending, &Proposal { replaces, ..Proposal::of(kind) }, tally)
                .is_ok()
        };
        let (old, acting) = (Replaced::default(), Tally { old_acts: 1, ..Tally::default() });
        assert!(fit(Kind::Rule, None, &Tally::default()) && fit(Kind::Rule, Some(old), &acting));
        assert!(!fit(Kind::Rule, Some(old), &Tally::default()));
        assert!(!fit(Kind::Rule, Some(old), &Tally { loosened: 1, ..acting.clone() }));
        assert!(!fit(Kind::Rule, Some(Replaced { narrows_filters: true, ..old }), &acting));
        assert!(!fit(Kind::Text, Some(Replaced { locked: true, ..old }), &acting));
        assert!(!fit(Kind::Checker, None, &acting));
        assert!(!fit(Kind::Rule, None, &Tally { flaky: 1, ..Tally::default() }));
    }
}
