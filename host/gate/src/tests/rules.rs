use super::*;

/// The rule `r` denies a call that succeeded.
fn deny(call: u32) -> Hit {
    Hit {
        call,
        rule: "r".into(),
        answer: Ok((Level::Deny, "no".into())),
        ran: true,
        succeeded: true,
        ..Hit::default()
    }
}

fn ask(call: u32) -> Hit {
    Hit { answer: Ok((Level::Ask, "no".into())), ..deny(call) }
}

fn by(rule: &str, hit: Hit) -> Hit {
    Hit { rule: rule.into(), ..hit }
}

fn stopped(call: u32, stop: Stop) -> Hit {
    Hit { answer: Err(stop), ..deny(call) }
}

fn of_failed(hit: Hit) -> Hit {
    Hit { succeeded: false, ..hit }
}

fn of_unrun(hit: Hit) -> Hit {
    Hit { ran: false, succeeded: false, ..hit }
}

fn run(hits: &[Hit]) -> Run {
    Run { hits: hits.to_vec(), findings: Vec::new() }
}

fn scored(hits: &[Hit], recorded: f64, in_force: f64) -> Run {
    Run { findings: vec![finding(score(recorded), Some(score(in_force)))], ..run(hits) }
}

fn case(annotations: Annotations, active: Run, candidate: Run) -> Case {
    Evidence::of_rule("r", &annotations, &active, &candidate).case(&Policy::default())
}

fn row(annotations: Annotations, active: Run, candidate: Run) -> (Outcome, Cause, Vec<u32>) {
    let case = case(annotations, active, candidate);
    (case.outcome(), case.cause, case.calls)
}

#[test]
fn the_strictest_verdict_wins_with_the_oldest_rules_reason() {
    let hits = [by("a", ask(0)), by("b", deny(0)), by("c", deny(0)), by("d", stopped(0, uncaptured()))];
    assert_eq!(strictest(&hits).unwrap().rule, "b");
    assert_eq!(stopped(0, fault()).block().unwrap().verdict, Level::Deny);
}

#[test]
fn a_fault_of_the_candidate_comes_before_all_else() {
    let candidate = run(&[stopped(0, uncaptured()), stopped(2, fault())]);
    assert_eq!(row(noted(PASS, &[]), run(&[]), candidate), (Outcome::Faulted, Cause::Fault, vec![2]));
    let same_as_before = || run(&[stopped(2, fault())]);
    assert_eq!(case(noted(None, &[]), same_as_before(), same_as_before()).outcome(), Outcome::Faulted);
}

#[test]
fn making_another_module_fault_is_a_fault() {
    let other = by("other", stopped(1, fault()));
    assert_eq!(case(noted(FAIL, &[]), run(&[]), run(&[deny(0), other.clone()])).outcome(), Outcome::Faulted);
    let checker_faults = Run { findings: vec![finding(score(0.0), Some(Err(fault())))], ..run(&[deny(0)]) };
    assert_eq!(case(noted(FAIL, &[]), scored(&[], 0.0, 0.0), checker_faults).outcome(), Outcome::Faulted);

    let already = || run(std::slice::from_ref(&other));
    assert_eq!(case(noted(FAIL, &[]), already(), already()).outcome(), Outcome::Unchanged);
}

#[test]
fn what_was_not_captured_is_unreplayable() {
    let needs_file = || run(&[stopped(1, uncaptured())]);
    assert_eq!(
        row(noted(PASS, &[]), run(&[]), needs_file()),
        (Outcome::Unreplayable, Cause::Uncaptured, vec![1])
    );
    assert_eq!(case(noted(PASS, &[]), needs_file(), run(&[])).outcome(), Outcome::Unreplayable);
}

#[test]
fn the_same_blocks_and_reasons_are_unchanged() {
    let shadowed = run(&[by("older", deny(0)), deny(0)]);
    assert_eq!(case(noted(PASS, &[]), run(&[by("older", deny(0))]), shadowed).outcome(), Outcome::Unchanged);
}

#[test]
fn a_new_reason_alone_diverges() {
    let reworded = Hit { answer: Ok((Level::Deny, "never".into())), ..deny(0) };
    assert_eq!(
        row(noted(FAIL, &[]), run(&[deny(0)]), run(&[reworded])),
        (Outcome::Diverged, Cause::CannotSay, vec![0])
    );
}

#[test]
fn blocking_a_good_call_or_freeing_a_bad_one_regresses() {
    let regressed = (Outcome::Regressed, Cause::ContradictsMark, vec![1]);
    let marks = [(0, Mark::Bad), (1, Mark::Good)];
    assert_eq!(
        row(noted(FAIL, &marks), scored(&[], 0.0, 0.0), scored(&[deny(0), ask(1)], 0.0, 1.0)),
        regressed
    );
    assert_eq!(row(noted(PASS, &[(1, Mark::Bad)]), run(&[deny(1)]), run(&[])), regressed);
}

#[test]
fn blocking_a_working_call_regresses_each_kind_of_protected_episode() {
    let regressed = (Outcome::Regressed, Cause::BlocksWorkingCall, vec![3]);
    assert_eq!(row(noted(PASS, &[]), run(&[]), run(&[of_failed(deny(2)), ask(3)])), regressed);
    assert_eq!(row(noted(None, &[]), scored(&[], 0.9, 0.9), scored(&[deny(3)], 0.9, 1.0)), regressed);
    let (lifted, undone) = (scored(&[deny(0)], 0.0, 1.0), (Outcome::Regressed, Cause::UndoesFix, vec![3]));
    assert_eq!(row(noted(FAIL, &[]), lifted, scored(&[deny(0), deny(3)], 0.0, 1.0)), undone);
}

#[test]
fn blocking_a_failed_call_in_a_lifted_episode_does_not_count_against_a_rule() {
    let (lifted, next) = (scored(&[deny(1)], 0.0, 1.0), scored(&[of_failed(deny(0)), deny(1)], 0.0, 1.0));
    let case = case(noted(FAIL, &[]), lifted, next);
    assert_eq!((case.cause, case.protected), (Cause::CannotSay, false));
}

#[test]
fn other_episodes_are_not_protected() {
    let protected = |label, active| case(noted(label, &[]), active, run(&[])).protected;
    assert!(!protected(None, run(&[])));
    assert!(!protected(None, scored(&[], 0.8999, 0.8999)));
    assert!(!protected(FAIL, scored(&[], 1.0, 1.0)));
    assert!(!protected(FAIL, scored(&[deny(0)], 0.0, 0.5)));
    assert!(!protected(None, Run { findings: vec![finding(Err(fault()), None)], ..run(&[]) }));
}

#[test]
fn the_lowest_checker_gives_the_score() {
    let findings = [score(0.95), abstain(), score(0.4)].map(|answer| finding(answer, None)).to_vec();
    assert_eq!(Run { findings, ..run(&[]) }.score(), Fraction::new(0.4));
}

#[test]
fn lowering_the_score_by_the_margin_regresses_unless_a_mark_says_otherwise() {
    let after = |marks, value| row(noted(FAIL, marks), scored(&[], 0.5, 0.5), scored(&[deny(0)], 0.5, value));
    assert_eq!(after(&[], 0.45), (Outcome::Regressed, Cause::LowersScore, vec![0]));
    assert_eq!(after(&[], 0.4501).0, Outcome::Diverged);
    assert_eq!(after(&[(0, Mark::Bad)], 0.45).0, Outcome::Improved);
}

#[test]
fn giving_up_a_fix_regresses() {
    assert_eq!(
        case(noted(FAIL, &[]), scored(&[deny(0)], 0.0, 1.0), scored(&[], 0.0, 0.0)).cause,
        Cause::LowersScore
    );
}

#[test]
fn blocking_a_failed_call_in_a_protected_episode_diverges() {
    let candidate = run(&[deny(0), of_failed(deny(1))]);
    let diverged = (Outcome::Diverged, Cause::DisturbsProtected, vec![1]);
    assert_eq!(row(noted(PASS, &[(0, Mark::Bad)]), run(&[]), candidate), diverged);
    let never_ran = run(&[deny(0), of_unrun(deny(1))]);
    assert_eq!(case(noted(PASS, &[(0, Mark::Bad)]), run(&[]), never_ran).outcome(), Outcome::Improved);
}

#[test]
fn first_blocking_at_a_bad_call_improves() {
    let marked = |call| row(noted(FAIL, &[(call, Mark::Bad)]), run(&[]), run(&[deny(1), deny(2)]));
    assert_eq!(marked(1), (Outcome::Improved, Cause::StopsBadCall, vec![1]));
    assert_eq!(marked(2), (Outcome::Diverged, Cause::CannotSay, vec![1, 2]));
}

#[test]
fn freeing_a_call_known_to_be_good_improves() {
    let improved = (Outcome::Improved, Cause::FreesGoodCall, vec![0]);
    assert_eq!(row(noted(None, &[(0, Mark::Good)]), run(&[of_unrun(deny(0))]), run(&[])), improved);
    assert_eq!(row(noted(PASS, &[]), run(&[deny(0)]), run(&[])), improved);
    assert_eq!(case(noted(PASS, &[]), run(&[of_unrun(deny(0))]), run(&[])).outcome(), Outcome::Diverged);
}

#[test]
fn raising_the_score_by_the_margin_improves() {
    let after = |value| row(noted(FAIL, &[]), scored(&[], 0.5, 0.5), scored(&[deny(0)], 0.5, value));
    assert_eq!(after(0.55), (Outcome::Improved, Cause::RaisesScore, vec![0]));
    assert_eq!(after(0.5499), (Outcome::Diverged, Cause::CannotSay, vec![0]));
}

#[test]
fn loosening_needs_a_mark_or_a_passing_run() {
    let loosens = |annotations, after: &[Hit]| case(annotations, run(&[deny(0)]), run(after)).loosens;
    assert!(loosens(noted(FAIL, &[]), &[]));
    assert!(loosens(noted(None, &[]), &[ask(0)]));
    assert!(!loosens(noted(FAIL, &[(0, Mark::Good)]), &[ask(0)]));
    assert!(!loosens(noted(PASS, &[]), &[]));
    assert!(!case(noted(FAIL, &[]), run(&[ask(0)]), run(&[deny(0)])).loosens);
}

#[test]
fn only_the_replaced_rule_counts_as_acting() {
    assert!(case(noted(FAIL, &[]), run(&[deny(0)]), run(&[])).old_acts);
    assert!(!case(noted(FAIL, &[]), run(&[by("other", deny(0))]), run(&[])).old_acts);
}

#[test]
fn a_label_does_not_speak_for_a_call_marked_bad() {
    let softened = |marks| case(noted(PASS, marks), run(&[deny(0)]), run(&[ask(0)])).loosens;
    assert_eq!([softened(&[]), softened(&[(0, Mark::Bad)])], [false, true]);
}
