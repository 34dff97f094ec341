use sprag_model::Kind;

use super::*;

/// A proposal that needs a gain and is admitted, with as little evidence as that takes.
struct Setup {
    proposal: Proposal,
    tally: Tally,
    policy: Policy,
}

fn case(cause: Cause, label: Option<Label>) -> Case {
    Case::plain(cause, label, label == PASS)
}

impl Setup {
    fn empty(kind: Kind) -> Self {
        let proposal = Proposal { needs_gain: true, ..Proposal::of(kind) };
        Self { proposal, tally: Tally::default(), policy: Policy::default() }
    }

    fn rule() -> Self {
        Self::empty(Kind::Rule).with(10, case(Cause::Same, PASS)).with(1, case(Cause::RaisesScore, FAIL))
    }

    fn with(mut self, times: u64, case: Case) -> Self {
        (0..times).for_each(|_| self.tally.add(&case));
        self
    }

    fn fixing(mut self, outcome: Outcome) -> Self {
        self.proposal.fixes.push(("e".into(), outcome));
        self
    }

    fn replacing(mut self, old: Replaced) -> Self {
        self.proposal.replaces = Some(old);
        self.with(1, Case { old_acts: true, ..case(Cause::Same, FAIL) })
    }

    #[track_caller]
    fn gives(self, decision: Decision, reasons: &[Reason]) {
        let ruling = decide(&self.proposal, &self.tally, &self.policy);
        assert_eq!((ruling.decision, &ruling.reasons[..]), (decision, reasons));
    }

    #[track_caller]
    fn admits(self) {
        assert_eq!(decide(&self.proposal, &self.tally, &self.policy).decision, Decision::Admitted);
    }
}

#[test]
fn an_improvement_that_breaks_nothing_admits() {
    let reason = Reason::Improves { kind: Kind::Rule, episodes: 1, regressed: 0 };
    Setup::rule()
        .with(5, case(Cause::CannotSay, FAIL))
        .fixing(Outcome::Improved)
        .gives(Decision::Admitted, &[reason]);
    Setup::rule().replacing(Replaced::default()).admits();
}

#[test]
fn one_fault_rejects_even_where_evidence_is_also_short() {
    Setup::empty(Kind::Rule)
        .with(1, case(Cause::Fault, None))
        .gives(Decision::Rejected, &[Reason::Faults(1)]);
}

#[test]
fn more_regressions_than_allowed_reject() {
    let allowing = |max_regressions| {
        let setup = Setup::rule().with(2, case(Cause::BlocksWorkingCall, PASS));
        Setup { policy: Policy { max_regressions, ..setup.policy }, ..setup }
    };
    let reason = Reason::Regresses { kind: Kind::Rule, episodes: 2, all_protected: true };
    assert_eq!(reason.to_string(), "breaks 2 protected episodes");
    allowing(1).gives(Decision::Rejected, &[reason]);
    allowing(2).admits();
}

#[test]
fn failing_its_own_examples_rejects() {
    let mut setup = Setup::rule();
    setup.proposal.failed_examples = 1;
    setup.gives(Decision::Rejected, &[Reason::FailsOwnExamples(1)]);
}

#[test]
fn failing_the_examples_of_the_replaced_module_rejects() {
    let old = Replaced { failed_examples: 2, ..Replaced::default() };
    Setup::rule().replacing(old).gives(Decision::Rejected, &[Reason::FailsInheritedExamples(2)]);
}

#[test]
fn a_claimed_fix_that_is_unchanged_or_regressed_rejects() {
    for outcome in [Outcome::Unchanged, Outcome::Regressed] {
        Setup::rule()
            .fixing(outcome)
            .gives(Decision::Rejected, &[Reason::DoesNotFix { episode: "e".into(), outcome }]);
    }
}

#[test]
fn changing_nothing_rejects() {
    Setup::empty(Kind::Rule)
        .with(20, case(Cause::Same, PASS))
        .gives(Decision::Rejected, &[Reason::ChangesNothing]);
}

#[test]
fn an_empty_corpus_admits_nothing() {
    let too_few = Reason::TooFewProtected { kind: Kind::Rule, have: 0, need: 10 };
    Setup::empty(Kind::Rule).gives(Decision::Pending, &[Reason::NothingImproved, too_few]);
}

#[test]
fn no_improvement_is_pending() {
    let setup =
        Setup::empty(Kind::Rule).with(10, case(Cause::Same, PASS)).with(1, case(Cause::CannotSay, FAIL));
    setup.gives(Decision::Pending, &[Reason::NothingImproved]);
}

#[test]
fn a_claimed_fix_that_diverged_is_pending() {
    let outcome = Outcome::Diverged;
    Setup::rule()
        .fixing(outcome)
        .gives(Decision::Pending, &[Reason::FixNotShown { episode: "e".into(), outcome }]);
}

#[test]
fn a_protected_episode_that_diverged_is_pending() {
    Setup::rule()
        .with(1, case(Cause::DisturbsProtected, PASS))
        .gives(Decision::Pending, &[Reason::ProtectedDiverged(1)]);
}

#[test]
fn an_unreplayable_case_is_pending() {
    Setup::rule().with(1, case(Cause::Uncaptured, FAIL)).gives(Decision::Pending, &[Reason::Unreplayable(1)]);
}

#[test]
fn too_few_protected_episodes_are_pending() {
    let setup =
        Setup::empty(Kind::Rule).with(9, case(Cause::Same, PASS)).with(5, case(Cause::RaisesScore, FAIL));
    setup.gives(Decision::Pending, &[Reason::TooFewProtected { kind: Kind::Rule, have: 9, need: 10 }]);
}

#[test]
fn a_checker_needs_labelled_episodes_of_either_kind() {
    let catching = |times| {
        let caught = Case { flags_failure: true, ..case(Cause::CatchesFailure, FAIL) };
        Setup::empty(Kind::Checker)
            .with(times, caught)
            .with(50, Case { protected: true, ..case(Cause::Same, None) })
    };
    catching(9)
        .gives(Decision::Pending, &[Reason::TooFewProtected { kind: Kind::Checker, have: 9, need: 10 }]);
    catching(10).admits();
}

#[test]
fn a_checker_that_flags_everything_is_not_admitted_on_failures_alone() {
    Setup::empty(Kind::Checker)
        .with(10, Case { flags_failure: true, ..case(Cause::CatchesFailure, FAIL) })
        .gives(Decision::Pending, &[Reason::TooFewProtected { kind: Kind::Rule, have: 0, need: 10 }]);
}

#[test]
fn disturbing_more_than_the_share_of_unlabelled_episodes_is_pending() {
    let among =
        |quiet| Setup::rule().with(1, case(Cause::CannotSay, None)).with(quiet, case(Cause::Same, None));
    among(98).gives(Decision::Pending, &[Reason::DisturbsUnlabelled { diverged: 1, unlabelled: 99 }]);
    among(99).admits();
}

#[test]
fn loosening_without_evidence_is_pending() {
    let loosened = Case { loosens: true, ..case(Cause::CannotSay, FAIL) };
    Setup::rule().with(1, loosened).gives(Decision::Pending, &[Reason::Loosens(1)]);
}

#[test]
fn narrowing_the_filters_is_pending() {
    let old = Replaced { narrows_filters: true, ..Replaced::default() };
    Setup::rule().replacing(old).gives(Decision::Pending, &[Reason::NarrowsFilters]);
}

#[test]
fn replacing_a_locked_module_is_pending() {
    let old = Replaced { locked: true, ..Replaced::default() };
    Setup::rule().replacing(old).gives(Decision::Pending, &[Reason::ReplacesLocked]);
}

#[test]
fn replacing_a_module_that_never_acts_is_pending() {
    let mut setup = Setup::rule();
    setup.proposal.replaces = Some(Replaced::default());
    setup.gives(Decision::Pending, &[Reason::ReplacesUnexercised]);
}

#[test]
fn a_checker_that_flags_no_failure_is_pending() {
    let setup = Setup::empty(Kind::Checker).with(10, case(Cause::ClearsFalseAlarm, PASS));
    setup.gives(Decision::Pending, &[Reason::FlagsNoFailure]);
}

#[test]
fn a_module_that_does_not_start_is_rejected_on_any_corpus() {
    let mut setup = Setup::empty(Kind::Rule);
    setup.proposal.broken = true;
    setup.gives(Decision::Rejected, &[Reason::DoesNotStart]);
}

#[test]
fn a_wider_envelope_is_rejected_whatever_it_improves() {
    let mut setup = Setup::rule();
    setup.proposal.widens = true;
    setup.gives(Decision::Rejected, &[Reason::Widens]);
}

#[test]
fn a_flaky_checker_is_pending_whatever_it_seems_to_break() {
    let setup = Setup::rule().with(1, case(Cause::Flaky, FAIL)).with(3, case(Cause::LowersScore, FAIL));
    setup.gives(Decision::Pending, &[Reason::Flaky(1)]);
}

#[test]
fn text_is_never_admitted_on_recordings() {
    Setup::empty(Kind::Text).gives(Decision::Pending, &[Reason::TextNeedsRuns]);
}
