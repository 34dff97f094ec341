//! Where the reviewer is in the queue, and what each key does there.

use std::collections::{BTreeMap, HashMap};

use anyhow::Result;
use sprag_gate::{Baseline, Policy};
use sprag_model::text::count;
use sprag_model::{Label, Mark};

use super::queue::{Group, Item, Subject};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Key {
    Answer(Answer),
    /// For a module that waits, as is the next.
    Accept,
    Reject,
    Skip,
    NextStage,
    StepIn,
    StepOut,
    Scroll(isize),
    Undo,
    Quit,
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Answer {
    Mark(Mark),
    Label(Label),
}

/// One thing to store about an episode.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Note {
    /// The call is counted from 1.
    Mark { call: u32, mark: Option<Mark> },
    /// A settled label does not come up as a disagreement.
    Label { label: Option<Label>, settled: bool },
}

pub type Notes<'a> = Vec<(&'a str, Note)>;

pub trait Ledger {
    /// Stores all of the notes or none, and returns those that would take them back.
    fn write<'a>(&mut self, notes: &[(&'a str, Note)]) -> Result<Notes<'a>>;
}

/// An episode, or one of its calls.
type Target<'a> = (&'a str, Option<u32>);

#[derive(Clone, Copy, Default)]
struct Place {
    group: usize,
    /// Set once the reviewer has stepped into the group.
    item: Option<usize>,
}

/// What one key did, so that it can be undone.
struct Step<'a> {
    from: Place,
    inverse: Notes<'a>,
    replaced: Vec<(Target<'a>, Option<(Answer, Baseline)>)>,
}

/// The question on the screen. An answer goes to all of its items.
pub struct Card<'a> {
    pub group: &'a Group,
    pub items: Vec<&'a Item>,
    /// The item's index, after stepping into the group.
    pub inside: Option<usize>,
    /// The group's number within its stage, from 1, and the number of groups there.
    pub progress: (usize, usize),
}

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Written {
    pub bad: u64,
    pub good: u64,
    pub pass: u64,
    pub fail: u64,
}

pub struct Session<'a, L> {
    groups: &'a [Group],
    policy: Policy,
    protected_at_start: u64,
    pub ledger: L,
    place: Place,
    /// Each answer, with where its episode stood at the start.
    answers: HashMap<Target<'a>, (Answer, Baseline)>,
    steps: Vec<Step<'a>>,
    /// What the last key did, or why it did nothing.
    pub notice: String,
}

impl<'a, L: Ledger> Session<'a, L> {
    pub fn new(groups: &'a [Group], policy: Policy, protected_at_start: u64, ledger: L) -> Self {
        let (place, answers, steps, notice) = Default::default();
        Self { groups, policy, protected_at_start, ledger, place, answers, steps, notice }
    }

    /// None at the end of the queue.
    pub fn card(&self) -> Option<Card<'a>> {
        let Place { group: index, item: inside } = self.place;
        let group = self.groups.get(index)?;
        let items = match inside {
            Some(item) => vec![&group.items[item]],
            None => group.items.iter().filter(|item| self.is_open(item)).collect(),
        };
        let first = self.groups.partition_point(|other| other.topic.stage < group.topic.stage);
        Some(Card { group, items, inside, progress: (index - first + 1, self.end_of_stage(group) - first) })
    }

    pub fn press(&mut self, key: Key) -> Result<()> {
        self.notice.clear();
        if key == Key::Undo {
            return self.undo();
        }
        let Some(card) = self.card() else { return Ok(()) };
        let (from, of_calls) = (self.place, card.group.topic.subject == Subject::Calls);
        let mut step = Step { from, inverse: Vec::new(), replaced: Vec::new() };
        match (key, from.item) {
            (Key::Answer(Answer::Mark(_)), _) if !of_calls => {
                self.notice = "This asks about episodes: press p for pass or f for fail.".into();
            }
            (Key::Answer(Answer::Label(_)), _) if of_calls && card.items.len() > 1 => {
                self.notice = "To label an episode, first step into the group with i.".into();
            }
            (Key::Answer(answer), _) => self.answer(answer, &card.items, &mut step)?,
            (Key::Skip, Some(item)) => self.place.item = Some(item + 1),
            (Key::Skip, None) => self.place.group += 1,
            (Key::NextStage, _) => self.place = Place { group: self.end_of_stage(card.group), item: None },
            (Key::StepIn, None) if card.items.len() > 1 => self.place.item = Some(0),
            (Key::StepOut, _) => self.place.item = None,
            (Key::Unknown | Key::Accept | Key::Reject, _) => {
                self.notice = "That key does nothing here.".into()
            }
            _ => {}
        }
        if !step.replaced.is_empty() || matches!(key, Key::Skip | Key::NextStage) {
            self.steps.push(step);
        }
        self.pass_over_answered();
        Ok(())
    }

    fn answer(&mut self, answer: Answer, items: &[&'a Item], step: &mut Step<'a>) -> Result<()> {
        let note = |item: &Item| match answer {
            Answer::Mark(mark) => Some(Note::Mark { call: item.call?, mark: Some(mark) }),
            Answer::Label(label) => Some(Note::Label { label: Some(label), settled: true }),
        };
        let notes: Notes = items.iter().filter_map(|item| Some((&*item.episode, note(item)?))).collect();
        step.inverse = self.ledger.write(&notes)?;
        for item in items {
            let target = (&*item.episode, item.call.filter(|_| matches!(answer, Answer::Mark(_))));
            step.replaced.push((target, self.answers.insert(target, (answer, item.standing))));
        }
        self.notice = match answer {
            Answer::Mark(mark) => format!("Marked {} {mark}.", count(notes.len() as u64, "call")),
            Answer::Label(label) => format!("Labelled {} {label}.", count(notes.len() as u64, "episode")),
        };
        Ok(())
    }

    fn undo(&mut self) -> Result<()> {
        let Some(step) = self.steps.pop() else {
            self.notice = "There is nothing to undo.".into();
            return Ok(());
        };
        self.ledger.write(&step.inverse)?;
        for (target, before) in step.replaced {
            match before {
                Some(before) => self.answers.insert(target, before),
                None => self.answers.remove(&target),
            };
        }
        (self.place, self.notice) = (step.from, "Undone.".into());
        Ok(())
    }

    fn pass_over_answered(&mut self) {
        while let Some(group) = self.groups.get(self.place.group) {
            let mut rest = self.place.item.unwrap_or(0)..group.items.len();
            if let Some(open) = rest.find(|&index| self.is_open(&group.items[index])) {
                self.place.item = self.place.item.and(Some(open));
                return;
            }
            self.place = Place { group: self.place.group + 1, item: None };
        }
    }

    fn end_of_stage(&self, group: &Group) -> usize {
        self.groups.partition_point(|other| other.topic.stage <= group.topic.stage)
    }

    fn answer_to(&self, item: &Item) -> Option<Answer> {
        self.answers.get(&(&*item.episode, item.call)).map(|(answer, _)| *answer)
    }

    fn is_open(&self, item: &Item) -> bool {
        self.answer_to(item).is_none()
    }

    pub fn any_open(&self) -> bool {
        self.groups.iter().flat_map(|group| &group.items).any(|item| self.is_open(item))
    }

    pub fn written(&self) -> Written {
        let mut written = Written::default();
        for (answer, _) in self.answers.values() {
            *match answer {
                Answer::Mark(Mark::Bad) => &mut written.bad,
                Answer::Mark(Mark::Good) => &mut written.good,
                Answer::Label(Label::Pass) => &mut written.pass,
                Answer::Label(Label::Fail) => &mut written.fail,
            } += 1;
        }
        written
    }

    /// How many episodes are protected now, and how many the gate needs.
    pub fn protected(&self) -> (u64, u64) {
        let protected = |standing: Baseline| u64::from(standing.protected(&self.policy));
        let have =
            self.answers.values().fold(self.protected_at_start, |have, &(answer, before)| match answer {
                Answer::Label(label) => {
                    have + protected(Baseline { label: Some(label), ..before }) - protected(before)
                }
                Answer::Mark(_) => have,
            });
        (have, self.policy.min_protected)
    }

    /// The starters of which a hit was called right, and none wrong.
    pub fn confirmed_starters(&self) -> Vec<&'a str> {
        let mut agreed = BTreeMap::new();
        for group in self.groups.iter().filter(|group| group.topic.starter) {
            for answer in group.items.iter().filter_map(|item| self.answer_to(item)) {
                *agreed.entry(group.topic.module.as_deref()).or_insert(true) &=
                    matches!(answer, Answer::Mark(Mark::Bad) | Answer::Label(Label::Fail));
            }
        }
        agreed.into_iter().filter_map(|(name, agreed)| name.filter(|_| agreed)).collect()
    }
}
