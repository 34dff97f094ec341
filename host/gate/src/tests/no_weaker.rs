//! The way in that needs no gain, and the authority that each way gives.

use sprag_model::{Authority, Kind};

use super::*;

fn tally(cause: Cause, acts: u64, stopped: u64) -> Tally {
    let mut tally = Tally { acts, reach: Reach { calls: 100, watched: 50, stopped }, ..Tally::default() };
    tally.add(&Case::plain(cause, None, false));
    tally
}

fn agents(kind: Kind) -> Proposal {
    Proposal { author: Author::Agent, ..Proposal::of(kind) }
}

fn edit(kind: Kind, search: Searched) -> Proposal {
    Proposal {
        replaces: Some(Replaced { search: Some(search), firm: true, ..Replaced::default() }),
        ..agents(kind)
    }
}

#[track_caller]
fn gives(proposal: &Proposal, tally: &Tally, decision: Decision, main: Reason) -> Option<Authority> {
    let ruling = decide(proposal, tally, &Policy::default());
    assert_eq!((ruling.decision, ruling.reasons.first()), (decision, Some(&main)));
    ruling.authority
}

#[test]
fn a_new_rule_must_be_seen_to_act_and_stop_few_calls() {
    let (rule, idle) = (agents(Kind::Rule), tally(Cause::Same, 0, 0));
    let admitted = gives(
        &rule,
        &tally(Cause::CannotSay, 1, 20),
        Decision::Admitted,
        Reason::OnlyAddsBlocks { recorded: 1 },
    );
    assert_eq!(admitted, Some(Authority::Provisional));
    gives(
        &rule,
        &tally(Cause::CannotSay, 1, 21),
        Decision::Pending,
        Reason::StopsMany { stopped: 21, calls: 50 },
    );
    gives(&rule, &idle, Decision::Rejected, Reason::NeverActs { misspelt: None });
    let with_example = Proposal { acts_in_example: true, ..rule };
    gives(&with_example, &idle, Decision::Admitted, Reason::OnlyAddsBlocks { recorded: 0 });
    let wholesale = Proposal { wholesale: Some("ls".into()), ..with_example };
    gives(&wholesale, &Tally::default(), Decision::Rejected, Reason::Wholesale("ls".into()));
}

#[test]
fn nearly_every_call_of_a_much_used_tool_is_not_few() {
    let is_small = |watched, stopped| Reach { calls: 1000, watched, stopped }.is_small();
    assert_eq!([is_small(19, 19), is_small(20, 17), is_small(20, 18)], [true, true, false]);
}

#[test]
fn blocking_a_call_that_failed_anyway_allows_provisional_authority() {
    let mut tally = tally(Cause::Same, 1, 0);
    tally.add(&Case::plain(Cause::DisturbsProtected, PASS, true));
    gives(&agents(Kind::Rule), &tally, Decision::Admitted, Reason::OnlyAddsBlocks { recorded: 1 });
}

#[test]
fn an_edit_is_admitted_only_if_a_search_finds_it_no_weaker() {
    let same = tally(Cause::Same, 1, 0);
    for kind in [Kind::Rule, Kind::Checker] {
        gives(&edit(kind, Searched::NoWitness), &same, Decision::Admitted, Reason::NoWeaker);
        gives(&edit(kind, Searched::Witness), &same, Decision::Pending, Reason::Weaker(kind));
        gives(&edit(kind, Searched::TooFewCases), &same, Decision::Pending, Reason::TooFewCases);
        let operators = Proposal { author: Author::Operator, ..edit(kind, Searched::Witness) };
        gives(&operators, &same, Decision::Rejected, Reason::Weaker(kind));
    }
    let mut clears = edit(Kind::Checker, Searched::NoWitness);
    clears.replaces.iter_mut().for_each(|old| old.clears_running = true);
    gives(&clears, &same, Decision::Pending, Reason::ClearsRunning);
}

#[test]
fn a_checker_that_passes_nothing_is_not_merely_stricter() {
    let mut all_flagged = Tally::default();
    (0..3).for_each(|_| all_flagged.add(&Case::plain(Cause::FlagsUnlabelled, None, true)));
    let stricter = edit(Kind::Checker, Searched::NoWitness);
    gives(&stricter, &all_flagged, Decision::Pending, Reason::PassesNothing);
    gives(&stricter, &Tally { acts: 1, ..all_flagged }, Decision::Admitted, Reason::NoWeaker);
}

#[test]
fn only_an_agents_edit_of_a_firm_rule_is_provisional() {
    let authorities = [Author::Operator, Author::Branch, Author::Agent].map(|author| {
        let proposal = Proposal { author, ..edit(Kind::Rule, Searched::NoWitness) };
        gives(&proposal, &tally(Cause::Same, 1, 0), Decision::Admitted, Reason::NoWeaker).unwrap()
    });
    assert_eq!(authorities, [Authority::Firm, Authority::Firm, Authority::Provisional]);
}
