use super::*;

fn run(recorded: Result<Score, Stop>) -> Run {
    Run { hits: Vec::new(), findings: vec![finding(recorded, None)] }
}

fn case(label: Option<Label>, active: Run, candidate: Run) -> Case {
    Evidence::of_checker("c", &noted(label, &[]), &active, &candidate).case(&Policy::default())
}

fn outcome(label: Option<Label>, old: Result<Score, Stop>, new: Result<Score, Stop>) -> Outcome {
    case(label, run(old), run(new)).outcome()
}

#[test]
fn wrong_to_right_improves() {
    assert_eq!(outcome(FAIL, score(1.0), score(0.8999)), Outcome::Improved);
    assert_eq!(outcome(PASS, score(0.0), score(0.9)), Outcome::Improved);
    assert_eq!(outcome(PASS, score(0.0), abstain()), Outcome::Improved);
}

#[test]
fn right_to_wrong_regresses() {
    assert_eq!(outcome(FAIL, score(0.0), score(1.0)), Outcome::Regressed);
    assert_eq!(outcome(FAIL, score(0.0), abstain()), Outcome::Regressed);
    assert_eq!(outcome(PASS, score(1.0), score(0.5)), Outcome::Regressed);
}

#[test]
fn scores_do_not_count_where_the_flag_stays() {
    assert_eq!(outcome(FAIL, score(0.0), score(0.8)), Outcome::Unchanged);
    assert_eq!(outcome(PASS, score(0.1), score(0.8)), Outcome::Unchanged);
}

#[test]
fn a_new_name_replaces_one_that_flags_nothing_whatever_the_others_say() {
    let other = Finding { checker: "other".into(), ..finding(score(0.0), None) };
    let active = Run { hits: Vec::new(), findings: vec![other.clone()] };
    let candidate = Run { hits: Vec::new(), findings: vec![other, finding(score(0.0), None)] };
    let case = case(FAIL, active, candidate);
    assert_eq!((case.outcome(), case.flags_failure, case.old_acts), (Outcome::Improved, true, false));
}

#[test]
fn a_changed_flag_without_a_label_diverges_and_clearing_it_loosens() {
    let flagged = case(None, run(score(1.0)), run(score(0.0)));
    assert_eq!((flagged.outcome(), flagged.protected, flagged.loosens), (Outcome::Diverged, true, false));
    let cleared = case(None, run(score(0.0)), run(score(1.0)));
    assert_eq!((cleared.outcome(), cleared.loosens, cleared.old_acts), (Outcome::Diverged, true, true));
}

#[test]
fn flagging_what_the_rules_lifted_regresses() {
    let with_blocks =
        |value| Run { hits: Vec::new(), findings: vec![finding(score(0.0), Some(score(value)))] };
    assert_eq!(case(FAIL, with_blocks(1.0), with_blocks(0.0)).cause, Cause::FlagsLifted);
    assert_eq!(case(FAIL, with_blocks(1.0), with_blocks(0.95)).outcome(), Outcome::Unchanged);
}

#[test]
fn a_fault_or_a_missing_file_is_no_answer() {
    assert_eq!(outcome(FAIL, score(1.0), Err(fault())), Outcome::Faulted);
    assert_eq!(outcome(FAIL, score(1.0), Err(uncaptured())), Outcome::Unreplayable);
}

#[test]
fn mending_a_fault_improves_only_if_the_answer_is_right() {
    assert_eq!(outcome(FAIL, Err(fault()), score(0.0)), Outcome::Improved);
    assert_eq!(outcome(PASS, Err(fault()), score(1.0)), Outcome::Improved);
    assert_eq!(outcome(FAIL, Err(fault()), score(1.0)), Outcome::Regressed);
}
