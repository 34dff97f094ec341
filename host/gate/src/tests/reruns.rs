//! The plan and the decision, against a simulated agent whose arms share no luck.

use sprag_model::Kind;

use super::*;

const PROPOSALS: u64 = 2_000;
const PROTECTED: usize = 20;

/// Task 0 fails in the corpus, and the others pass.
fn plan(kind: Kind, claims: bool, cause: Cause, max_runs: u64) -> Plan {
    let subject = |task: usize| {
        let case = match task {
            0 => Case::plain(Cause::NotRerun, FAIL, false),
            _ => Case::plain(cause, PASS, true),
        };
        Subject { episode: task.to_string(), task: task.to_string(), case, failing: task == 0 }
    };
    let subjects: Vec<_> = (0..=PROTECTED).map(subject).collect();
    let mut tally = Tally::default();
    subjects.iter().for_each(|subject| tally.add(&subject.case));
    let fixes = claims.then(|| ("0".to_owned(), Outcome::Diverged)).into_iter().collect();
    Plan::new(Proposal { fixes, ..Proposal::of(kind) }, tally, Policy::default(), subjects, max_runs)
}

fn text(max_runs: u64) -> Plan {
    plan(Kind::Text, true, Cause::NotRerun, max_runs)
}

/// `passes` takes the task and whether the edit is in its arm.
fn carry_out(mut plan: Plan, in_force: bool, mut passes: impl FnMut(usize, bool) -> bool) -> (Decided, u64) {
    while let Some(turn) = plan.start() {
        let task = plan.subject(turn).unwrap().task.parse().unwrap();
        let score = |edited| if passes(task, edited) { Fraction::ONE } else { Fraction::ZERO };
        plan.finish(turn, [false, true].map(score), in_force);
    }
    let (proposal, tally, _) = plan.conclude();
    (decide(&proposal, &tally, &Policy::default()), proposal.reruns.unwrap().runs)
}

/// Each task's pass rate without the edit and with it.
fn rates(target: [f64; 2], seventh: f64) -> impl Fn(usize, bool) -> f64 {
    move |task, edited| match task {
        0 => target[usize::from(edited)],
        7 if edited => seventh,
        _ => 0.9,
    }
}

/// The share admitted, and the same for one run each of 3 failures and 2 passing cases against their
/// stored results, which admits if a failure passes and neither passing case fails.
fn admitted(claims: bool, rate: impl Fn(usize, bool) -> f64) -> f64 {
    let mut random = fastrand::Rng::with_seed(20_260_924);
    let (mut ours, mut theirs, mut spent) = (0, 0, 0);
    for _ in 0..PROPOSALS {
        let plan = plan(Kind::Text, claims, Cause::NotRerun, 200);
        let (ruling, runs) = carry_out(plan, true, |task, edited| random.f64() < rate(task, edited));
        assert!(runs <= 200);
        ours += u64::from(ruling.decision == Decision::Admitted);
        spent += runs;
        let sampled = random.choose_multiple(1..=PROTECTED, 2);
        let mut passes = |task| random.f64() < rate(task, true);
        theirs += u64::from((0..3).any(|_| passes(0)) && sampled.into_iter().all(passes));
    }
    let [ours, theirs, spent] = [ours, theirs, spent].map(|sum| sum as f64 / PROPOSALS as f64);
    println!("admitted {ours:.3} in {spent:.0} runs; the 3-and-2 rule {theirs:.3}");
    ours
}

#[test]
fn error_rates() {
    for claims in [true, false] {
        assert!(admitted(claims, rates([0.1, 0.1], 0.9)) <= 0.05);
        assert!(admitted(claims, rates([0.5, 0.5], 0.9)) <= 0.05);
        assert!(admitted(claims, rates([0.1, 0.9], 0.9)) >= 0.8);
        assert!(admitted(claims, rates([0.1, 0.9], 0.2)) <= 0.1);
    }
    assert!(admitted(true, rates([0.5, 0.9], 0.9)) >= 0.3);
}

#[test]
fn runs_stop_once_the_decision_is_known() {
    let end = |passes: fn(usize, bool) -> bool| {
        let (ruling, runs) = carry_out(text(200), true, passes);
        (ruling.decision, runs)
    };
    assert_eq!(end(|task, _| task != 0), (Decision::Rejected, 10));
    assert_eq!(end(|task, edited| task != 0 || edited), (Decision::Admitted, 12 + 80));
    assert_eq!(
        end(|task, edited| if edited { task != 7 } else { task != 0 }),
        (Decision::Rejected, 12 + 40 + 10)
    );
}

#[test]
fn a_task_that_fails_either_way_is_not_held_against_the_edit() {
    let (ruling, _) = carry_out(text(200), true, |task, edited| task != 7 && (task != 0 || edited));
    assert_eq!(ruling.decision, Decision::Admitted);
}

#[test]
fn runs_that_fail_either_way_do_not_answer_a_recording_against_a_rule() {
    let rule = |cause| plan(Kind::Rule, true, cause, 200);
    let only_the_target = |task, edited| task == 0 && edited;
    let (ruling, runs) = carry_out(rule(Cause::BlocksWorkingCall), true, only_the_target);
    assert_eq!((ruling.decision, runs), (Decision::Rejected, 12 + 8));
    assert_eq!(carry_out(rule(Cause::Uncaptured), true, only_the_target).0.decision, Decision::Pending);
}

#[test]
fn running_out_is_pending() {
    for (plan, runs) in
        [(text(31), 30), (text(1), 0), (plan(Kind::Rule, true, Cause::BlocksWorkingCall, 20), 20)]
    {
        let (ruling, _) = carry_out(plan, true, |task, edited| task != 0 || edited);
        assert_eq!(ruling.decision, Decision::Pending);
        assert!(ruling.reasons.contains(&Reason::OutOfRuns(runs)));
    }
}

#[test]
fn runs_without_the_edit_in_force_are_no_evidence_for_it() {
    let helps = |task, edited| task != 0 || edited;
    let (ruling, _) = carry_out(text(200), false, helps);
    assert_eq!((ruling.decision, ruling.reasons.first()), (Decision::Pending, Some(&Reason::NotInForce(1))));
    let rule = || plan(Kind::Rule, true, Cause::BlocksWorkingCall, 200);
    assert_eq!(carry_out(rule(), false, helps).0.decision, Decision::Rejected);
    assert_eq!(carry_out(rule(), true, helps).0.decision, Decision::Admitted);
}

#[test]
fn no_run_overrules_a_mark() {
    assert!(plan(Kind::Rule, true, Cause::BlocksWorkingCall, 200).is_worth_running());
    assert!(!plan(Kind::Rule, true, Cause::ContradictsMark, 200).is_worth_running());
}
