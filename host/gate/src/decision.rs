//! From the tally of cases to the decision.
//!
//! A proposal that no recording contradicts has two ways in. It can show a gain on a corpus that is large
//! enough to have shown harm. Or it can be no weaker than what is in force, which needs no labels, and which
//! gives a rule only the authority to object.

use sprag_model::{Authority, Kind, keywords};

use crate::{Author, Outcome, Policy, Proposal, Reason, Reruns, Searched, Shown, Tally};

keywords! {
    pub enum Decision {
        Admitted = "admitted",
        /// The evidence is short.
        Pending = "pending",
        Rejected = "rejected",
    }
}

/// A checker that flags this many episodes which the old version passed, and passes none, may pass nothing.
const ALL_FLAGGED: u64 = 3;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Decided {
    pub decision: Decision,
    /// Every clause of that decision that applies. The first is the main one.
    pub reasons: Vec<Reason>,
    /// Only for a rule that is admitted.
    pub authority: Option<Authority>,
}

pub fn decide(proposal: &Proposal, tally: &Tally, policy: &Policy) -> Decided {
    let refuse = |decision, reasons| Decided { decision, reasons, authority: None };
    let admit = |reason, has_gain| Decided {
        decision: Decision::Admitted,
        reasons: vec![reason],
        authority: (proposal.kind == Kind::Rule).then(|| authority(proposal, has_gain)),
    };
    let rejections = rejections(proposal, tally, policy);
    if !rejections.is_empty() {
        return refuse(Decision::Rejected, rejections);
    }
    let (holds, doubts) = (holds(proposal, tally), doubts(proposal, tally, policy));
    if holds.is_empty() && doubts.is_empty() {
        let (kind, episodes, regressed) = (proposal.kind, tally.all.improved, tally.all.regressed);
        return admit(Reason::Improves { kind, episodes, regressed }, true);
    }
    let obstacle = match no_weaker(proposal, tally) {
        Some(Ok(reason)) if holds.is_empty() => return admit(reason, false),
        Some(Err(obstacle)) => Some(obstacle),
        _ => None,
    };
    if is_idle(proposal, tally) {
        let never_acts = obstacle.filter(|obstacle| matches!(obstacle, Reason::NeverActs { .. }));
        let has_witness = proposal.replaces.is_some_and(|old| old.search == Some(Searched::Witness));
        let weaker = has_witness.then_some(Reason::Weaker(proposal.kind));
        return refuse(Decision::Rejected, vec![weaker.or(never_acts).unwrap_or(Reason::ChangesNothing)]);
    }
    refuse(Decision::Pending, holds.into_iter().chain(obstacle).chain(doubts).collect())
}

/// An agent chose its own evidence, so only fresh runs make its rule firm at once. The operator's edit of a
/// firm rule stays firm, or a comment would turn its denials into objections.
fn authority(proposal: &Proposal, has_gain: bool) -> Authority {
    let is_firm = match proposal.author {
        Author::Branch => true,
        Author::Operator => has_gain || proposal.replaces.is_some_and(|old| old.firm),
        Author::Agent => proposal.reruns.as_ref().is_some_and(|reruns| reruns.runs > 0),
    };
    if is_firm { Authority::Firm } else { Authority::Provisional }
}

fn applying(clauses: impl IntoIterator<Item = (bool, Reason)>) -> Vec<Reason> {
    clauses.into_iter().filter_map(|(applies, reason)| applies.then_some(reason)).collect()
}

/// It changes no episode, and nothing else calls for a person. An empty corpus is too little evidence, not
/// evidence against.
fn is_idle(proposal: &Proposal, tally: &Tally) -> bool {
    let is_searched = proposal.replaces.is_some_and(|old| match old.search {
        Some(Searched::Witness) => proposal.author != Author::Operator,
        search => search.is_some(),
    });
    let is_held = proposal.withdrawn || !proposal.new_packages.is_empty();
    let all = tally.all;
    all.total() > 0 && all.unchanged == all.total() && proposal.reruns.is_none() && !is_searched && !is_held
}

fn rejections(proposal: &Proposal, tally: &Tally, policy: &Policy) -> Vec<Reason> {
    let (kind, all) = (proposal.kind, tally.all);
    let inherited = proposal.replaces.map_or(0, |old| old.failed_examples);
    let all_protected = tally.protected.regressed == all.regressed;
    // A flaky checker can give the same wrong answer twice, so its regressions prove nothing.
    let regresses = all.regressed > policy.max_regressions && tally.flaky == 0;
    let reruns = proposal.reruns.as_ref();
    let clauses = [
        (proposal.broken, Reason::DoesNotStart),
        (proposal.widens, Reason::Widens),
        (all.faulted > 0, Reason::Faults(all.faulted)),
        (regresses, Reason::Regresses { kind, episodes: all.regressed, all_protected }),
        (proposal.failed_examples > 0, Reason::FailsOwnExamples(proposal.failed_examples)),
        (inherited > 0, Reason::FailsInheritedExamples(inherited)),
        (kind != Kind::Text && proposal.replaces.is_some_and(|old| old.identical), Reason::InForceAlready),
        (
            kind == Kind::Text && proposal.fixes.is_empty() && reruns.is_some_and(Reruns::helps_none),
            Reason::HelpsNoTask,
        ),
    ];
    let fixes = proposal.fixes.iter().cloned().map(|(episode, outcome)| {
        (matches!(outcome, Outcome::Unchanged | Outcome::Regressed), Reason::DoesNotFix { episode, outcome })
    });
    let mut reasons = applying(clauses.into_iter().chain(fixes));
    // A misspelt tool is why a claimed fix changes nothing, so it is said first.
    if let (Some(Reason::DoesNotFix { .. }), Some(_)) = (reasons.first(), &proposal.misspelt) {
        reasons.insert(0, Reason::NeverActs { misspelt: proposal.misspelt.clone() });
    }
    reasons.extend(proposal.wholesale.clone().filter(|_| reasons.is_empty()).map(Reason::Wholesale));
    reasons.extend(proposal.duplicates.clone().map(Reason::Duplicates));
    reasons.extend(proposal.over_budget.map(Reason::OverBudget));
    reasons
}

/// What closes both ways in.
fn holds(proposal: &Proposal, tally: &Tally) -> Vec<Reason> {
    let (kind, all, old) = (proposal.kind, tally.all, proposal.replaces.unwrap_or_default());
    let needs_person = proposal.author != Author::Operator;
    let packages = &proposal.new_packages;
    applying([
        (needs_person && old.clears_running, Reason::ClearsRunning),
        (needs_person && old.search == Some(Searched::Witness), Reason::Weaker(kind)),
        (old.locked, Reason::ReplacesLocked),
        (needs_person && !packages.is_empty(), Reason::AddsPackages(packages.clone())),
        (proposal.withdrawn && proposal.reruns.is_none(), Reason::WasWithdrawn),
        (tally.flaky > 0, Reason::Flaky(tally.flaky)),
        (all.unreplayable > tally.flaky, Reason::Unreplayable(all.unreplayable.saturating_sub(tally.flaky))),
        (tally.loosened > 0, Reason::Loosens(tally.loosened)),
        (old.narrows_filters, Reason::NarrowsFilters),
        (needs_person && old.search == Some(Searched::TooFewCases), Reason::TooFewCases),
    ])
}

/// The way in that needs no gain: why it is open, or what stands in it. None where there is no such way.
fn no_weaker(proposal: &Proposal, tally: &Tally) -> Option<Result<Reason, Reason>> {
    if proposal.needs_gain || proposal.reruns.is_some() || tally.all.regressed > 0 {
        return None;
    }
    let is_edit = match proposal.replaces.map(|old| old.search) {
        None => false,
        Some(Some(Searched::NoWitness)) => true,
        Some(_) => return None,
    };
    let (reach, acts) = (tally.reach, tally.acts > 0 || proposal.acts_in_example);
    Some(match (proposal.kind, is_edit) {
        (Kind::Text, _) | (Kind::Checker, false) => return None,
        (Kind::Rule, _) if !reach.is_small() => {
            Err(Reason::StopsMany { stopped: reach.stopped, calls: reach.watched })
        }
        (Kind::Rule, false) if !acts => Err(Reason::NeverActs { misspelt: proposal.misspelt.clone() }),
        (Kind::Rule, false) => Ok(Reason::OnlyAddsBlocks { recorded: tally.acts }),
        (Kind::Checker, true)
            if !acts && !proposal.in_running_episode && tally.protected.diverged >= ALL_FLAGGED =>
        {
            Err(Reason::PassesNothing)
        }
        (_, true) => Ok(Reason::NoWeaker),
    })
}

/// What keeps a gain from being shown, or from being enough.
fn doubts(proposal: &Proposal, tally: &Tally, policy: &Policy) -> Vec<Reason> {
    let (kind, all, old) = (proposal.kind, tally.all, proposal.replaces);
    let is_text = kind == Kind::Text;
    if is_text && proposal.reruns.is_none() {
        return vec![Reason::TextNeedsRuns];
    }
    let reruns = proposal.reruns.clone().unwrap_or_default();
    let unsettled = |flaky: bool| {
        let open = reruns.tasks.iter().filter(|task| task.shown == Shown::Unsettled);
        open.filter(|task| if flaky { task.flaky } else { task.pairs.void > 0 }).count() as u64
    };
    // Where no episode went well, a checker that flags everything is right on all of them.
    let (counted_for, have) = match tally.protected.total() {
        0 if tally.labelled() >= policy.min_protected => (Kind::Rule, 0),
        _ if kind == Kind::Checker => (kind, tally.labelled()),
        protected => (kind, protected),
    };
    let need = policy.min_protected;
    let (diverged, unlabelled) = (tally.unlabelled.diverged, tally.unlabelled.total());
    let is_unexercised =
        old.is_some_and(|old| old.search != Some(Searched::NoWitness)) && tally.old_acts == 0;
    let clauses = [
        // A new checker is judged on labels alone, so their lack is the cause of all else.
        (have < need && kind == Kind::Checker, Reason::TooFewProtected { kind: counted_for, have, need }),
        (reruns.harmless, Reason::Harmless),
        (all.improved == 0 && !reruns.harmless, Reason::NothingImproved),
        (!is_text && tally.protected.diverged > 0, Reason::ProtectedDiverged(tally.protected.diverged)),
        // A text's protected tasks are screened only once it has shown a gain.
        (
            is_text && all.improved > 0 && tally.protected.diverged > 0,
            Reason::NotCleared(tally.protected.diverged),
        ),
        (have < need && kind != Kind::Checker, Reason::TooFewProtected { kind: counted_for, have, need }),
        (!is_text && tally.disturbs(policy), Reason::DisturbsUnlabelled { diverged, unlabelled }),
        (!is_text && is_unexercised, Reason::ReplacesUnexercised),
        (kind == Kind::Checker && tally.failures_flagged == 0, Reason::FlagsNoFailure),
    ];
    let fixes = proposal.fixes.iter().cloned();
    let fixes = fixes
        .map(|(episode, outcome)| (outcome != Outcome::Improved, Reason::FixNotShown { episode, outcome }));
    let doubts = applying(clauses.into_iter().chain(fixes));
    // Running out is always a doubt. The other two only explain one, and so come before it.
    let explains = !doubts.is_empty();
    let of_runs = applying([
        (reruns.ran_out, Reason::OutOfRuns(reruns.runs)),
        (explains && unsettled(true) > 0, Reason::FlakyTasks(unsettled(true))),
        (explains && unsettled(false) > 0, Reason::NotInForce(unsettled(false))),
    ]);
    [of_runs, doubts].concat()
}
