use anyhow::Result;
use sprag_gate::{Baseline, Policy};
use sprag_model::{Fraction, Hint, Label, Mark};

use super::queue::{self, Complaint, Group, Observed, ObservedCall, Stage};
use super::session::{Answer, Key, Ledger, Note, Notes, Session, Written};

const BAD: Key = Key::Answer(Answer::Mark(Mark::Bad));
const GOOD: Key = Key::Answer(Answer::Mark(Mark::Good));
const PASS: Key = Key::Answer(Answer::Label(Label::Pass));

fn complaint(module: &str, reason: &str) -> Option<Complaint> {
    Some(Complaint { module: module.into(), starter: true, reason: reason.into() })
}

fn hit(number: u32, rule: &str, reason: &str) -> ObservedCall {
    let (tool, shape, summary) = ("Bash".into(), String::new(), String::new());
    ObservedCall { number, marked: false, tool, shape, summary, block: complaint(rule, reason), hint: None }
}

fn refused(number: u32, shape: &str) -> ObservedCall {
    ObservedCall { shape: shape.into(), block: None, hint: Some(Hint::Refused), ..hit(number, "", "") }
}

fn episode(id: i64, label: Option<Label>, calls: Vec<ObservedCall>) -> Observed {
    let standing = Baseline { label, recorded: None, active: None };
    let name = format!("e{id}");
    Observed {
        id,
        name,
        length: 9,
        standing,
        settled: false,
        interrupted: false,
        flag: None,
        calls,
        floor_only: Vec::new(),
    }
}

fn build(observed: Vec<Observed>) -> Vec<Group> {
    queue::build(observed, &Policy::default())
}

fn outline(groups: &[Group]) -> Vec<(Stage, String)> {
    let items = |group: &Group| {
        let names = group.items.iter().map(|item| match item.call {
            Some(call) => format!("{}#{call}", item.episode),
            None => item.episode.clone(),
        });
        names.collect::<Vec<_>>().join(" ")
    };
    groups.iter().map(|group| (group.topic.stage, items(group))).collect()
}

#[test]
fn calls_are_grouped_by_rule_and_reason_or_by_shape() {
    let (pass, both) =
        (Some(Label::Pass), ObservedCall { hint: Some(Hint::Refused), ..hit(5, "a", "other") });
    let groups = build(vec![
        episode(
            1,
            pass,
            vec![hit(1, "b", "`/x` is outside"), hit(2, "a", "`/x` is outside"), refused(3, "rm")],
        ),
        episode(
            2,
            pass,
            vec![hit(1, "b", "`/y` is outside"), refused(2, "rm"), refused(3, "git push"), both],
        ),
    ]);
    let (hit, hint) =
        (|items: &str| (Stage::Hit, items.to_owned()), |items: &str| (Stage::Hint, items.to_owned()));
    assert_eq!(
        outline(&groups),
        [hit("e2#1 e1#1"), hit("e1#2"), hit("e2#5"), hint("e2#2 e1#3"), hint("e2#3")]
    );
    assert_eq!(groups[0].topic.pattern, "`…` is outside");
}

#[test]
fn each_episode_comes_up_once_at_the_first_stage_that_fits() {
    let (pass, fail, flag) = (Some(Label::Pass), Some(Label::Fail), complaint("c", "no"));
    let passing = Baseline { label: fail, recorded: Some(Fraction::ONE), active: Some(Fraction::ONE) };
    let mut observed = vec![
        episode(1, None, vec![]),
        Observed { length: 0, ..episode(2, None, vec![]) },
        Observed { flag: flag.clone(), ..episode(3, pass, vec![]) },
        Observed { standing: passing, ..episode(4, fail, vec![]) },
        Observed { interrupted: true, ..episode(5, None, vec![]) },
        Observed { flag: flag.clone(), interrupted: true, ..episode(6, None, vec![]) },
        // None of these is a question any more.
        Observed { flag: flag.clone(), ..episode(7, fail, vec![]) },
        Observed { flag, settled: true, ..episode(8, pass, vec![]) },
        episode(9, fail, vec![ObservedCall { marked: true, ..hit(1, "a", "") }]),
    ];
    let expected = [
        (Stage::Hit, "e6"),
        (Stage::Hint, "e5"),
        (Stage::Disagreement, "e4"),
        (Stage::Disagreement, "e3"),
        (Stage::Unlabelled, "e1"),
    ];
    for _ in 0..observed.len() {
        assert_eq!(outline(&build(observed.clone())), expected.map(|(stage, name)| (stage, name.to_owned())));
        observed.rotate_left(1);
    }
}

/// Keeps what it is told to write.
#[derive(Default)]
struct Tape(Vec<(String, Note)>);

impl Ledger for Tape {
    fn write<'a>(&mut self, notes: &[(&'a str, Note)]) -> Result<Notes<'a>> {
        self.0.extend(notes.iter().map(|&(episode, note)| (episode.to_owned(), note)));
        Ok(Vec::new())
    }
}

fn three_hits() -> Vec<Group> {
    build((1..=3).map(|id| episode(id, None, vec![hit(1, "a", "no")])).collect())
}

fn after<'a>(groups: &'a [Group], keys: &[Key]) -> Session<'a, Tape> {
    let mut session = Session::new(groups, Policy::default(), 0, Tape::default());
    keys.iter().for_each(|&key| session.press(key).unwrap());
    session
}

#[test]
fn a_group_answer_leaves_out_what_was_answered_singly() {
    let groups = three_hits();
    let session = after(&groups, &[Key::StepIn, GOOD, Key::StepOut, BAD]);
    let marked = |episode: &str, mark| (episode.to_owned(), Note::Mark { call: 1, mark: Some(mark) });
    assert_eq!(
        session.ledger.0,
        [marked("e3", Mark::Good), marked("e2", Mark::Bad), marked("e1", Mark::Bad)]
    );
    assert!(session.confirmed_starters().is_empty());
    assert_eq!(after(&groups, &[BAD]).confirmed_starters(), ["a"]);
}

#[test]
fn an_episode_labelled_at_its_call_is_not_asked_again() {
    let groups = three_hits();
    let session = after(&groups, &[Key::StepIn, PASS, Key::NextStage]);
    assert_eq!((&*session.card().unwrap().items[0].episode, session.protected()), ("e2", (1, 10)));
}

#[test]
fn keys_that_do_not_fit_the_card_write_nothing() {
    let groups = three_hits();
    assert_eq!(after(&groups, &[PASS, Key::Skip, BAD, Key::Unknown]).ledger.0, []);
}

#[test]
fn undo_returns_to_the_card_even_from_the_end() {
    let groups = three_hits();
    let mut session = after(&groups, &[BAD, PASS, Key::Skip, PASS]);
    assert!(session.card().is_none() && session.any_open());
    assert_eq!(session.written(), Written { bad: 3, pass: 2, ..Written::default() });
    (0..5).for_each(|_| session.press(Key::Undo).unwrap());
    assert_eq!((session.written(), session.card().unwrap().items.len()), (Written::default(), 3));
}
