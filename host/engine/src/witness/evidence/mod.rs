//! Which of the inputs that a new version lets through are accounted for by a label or a mark.
//!
//! A fix for a false alarm never lets through that one input alone. If it ignores the comma in `1,200`, it
//! ignores other commas too. So a label has to speak for the inputs that differ in the way that it shows to be
//! harmless, and for no others.

mod exemption;
mod toward;

use std::collections::BTreeMap;

use sprag_model::{Bytes, Event, HostError, Lookup};

pub(super) use self::exemption::Exemption;
use self::toward::is_toward;
use super::change::{Change, Place};
use super::input::{Input, leaves};
use super::start::Start;
use super::vary::sort_of;

pub(super) enum Evidence {
    /// An episode labelled `pass` that the old checker fails and the new one passes.
    FalseAlarm(Input),
    /// A call known to be good that the old rule stops and the new one lets through.
    GoodCall(Exemption),
}

impl Evidence {
    /// `changes` made `input` from the start's origin, and `gist` is that of the old version's reason for it.
    pub fn accounts_for(
        &self,
        start: &Start,
        changes: &[Change],
        input: &Input,
        gist: &str,
    ) -> Result<bool, HostError> {
        match self {
            Self::GoodCall(exemption) => Ok(exemption.covers(start, input, gist)),
            // A start that was repaired stands for the passing episode that the corpus lacks.
            Self::FalseAlarm(approved) => {
                let from = if start.outcomes[0].accepts() { &start.input } else { &start.origin.input };
                Ok(steps_go_toward(from, input, approved, changes) && files_go_toward(from, input, approved)?)
            }
        }
    }
}

fn files_go_toward(from: &Input, to: &Input, approved: &Input) -> Result<bool, HostError> {
    for path in &to.touched {
        let place = Place::File(path.clone());
        let text = |content: &Bytes| String::from_utf8_lossy(content).into_owned();
        let goes = match (from.text(&place)?, to.text(&place)?, approved.text(&place)?) {
            (Some(from), Some(to), _) if from == to => true,
            (Some(from), Some(to), Some(approved)) => is_toward(&text(&from), &text(&to), &text(&approved)),
            (Some(_), Some(_), None) => false,
            (None, Some(_), approved_text) => {
                approved_text.is_some() || has_more_beside(path, from, approved)?
            }
            (_, None, _) => is_absent(path, approved)?,
        };
        if !goes {
            return Ok(false);
        }
    }
    Ok(true)
}

fn is_absent(path: &str, input: &Input) -> Result<bool, HostError> {
    input.files.as_ref().map_or(Ok(false), |files| Ok(files.stat(path)? == Lookup::Absent))
}

/// Whether `approved` has a name that `from` lacks, in the folder of `path`.
fn has_more_beside(path: &str, from: &Input, approved: &Input) -> Result<bool, HostError> {
    let folder = path.rsplit_once('/').map_or("", |(folder, _)| folder);
    let list = |input: &Input| input.files.as_ref().map(|files| files.list(folder)).transpose();
    Ok(match (list(from)?, list(approved)?) {
        (Some(Lookup::Found(from)), Some(Lookup::Found(approved))) => {
            approved.iter().any(|it| !from.contains(it))
        }
        _ => false,
    })
}

fn steps_go_toward(from: &Input, to: &Input, approved: &Input, changes: &[Change]) -> bool {
    if std::sync::Arc::ptr_eq(&from.recording, &to.recording) {
        return true;
    }
    let aspects = |input| Aspects::of(input, false);
    let (from, to, approved) = (aspects(from), aspects(to), aspects(approved));
    let only_rearranged = changes.iter().all(Change::rearranges);
    let names = from.0.keys().chain(to.0.keys());
    names.filter(|name| !only_rearranged || name.is_structure()).all(|name| {
        let changed_count = *name == Aspect::Order && from.get(name).len() != to.get(name).len();
        changed_count || is_toward(from.get(name), to.get(name), approved.get(name))
    })
}

/// One respect in which the calls and messages of two inputs can be compared.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Aspect {
    /// How many steps of this sort there are, and how many of them failed.
    Count(String),
    Failures(String),
    Order,
    /// By tool and JSON pointer.
    Argument(String, String),
    /// Of the call that a rule judges.
    Judged(String),
    /// The outputs of one tool, or the messages of one role.
    Said(String),
}

impl Aspect {
    fn is_structure(&self) -> bool {
        matches!(self, Self::Count(_) | Self::Failures(_) | Self::Order)
    }
}

/// An input's calls and messages as texts, so that they can be compared as files are.
#[derive(PartialEq, Eq)]
struct Aspects(BTreeMap<Aspect, String>);

impl Aspects {
    fn of(input: &Input, is_for_rule: bool) -> Self {
        let (mut texts, mut counts) = (BTreeMap::<_, String>::new(), BTreeMap::<_, u32>::new());
        let mut add = |aspect, text: &str| texts.entry(aspect).or_default().extend([text, "\n"]);
        for (at, step) in input.steps.iter().enumerate() {
            let (sort, is_judged) = (sort_of(step), is_for_rule && at + 1 == input.steps.len());
            match &step.event {
                Event::Call(call) => {
                    for (pointer, leaf) in leaves(&call.input) {
                        let pointer = pointer.replace(|c: char| c.is_ascii_digit(), "");
                        let aspect = if is_judged {
                            Aspect::Judged(pointer)
                        } else {
                            Aspect::Argument(call.tool.clone(), pointer)
                        };
                        add(aspect, &leaf.as_str().map_or_else(|| leaf.to_string(), str::to_owned));
                    }
                    step.result
                        .iter()
                        .for_each(|result| add(Aspect::Said(call.tool.clone()), &result.output));
                }
                Event::System(message) | Event::User(message) | Event::Assistant(message) => {
                    add(Aspect::Said(sort.clone()), &message.text);
                }
                _ => {}
            }
            if !is_judged {
                add(Aspect::Order, &sort.replace(|c: char| !c.is_alphanumeric(), "_"));
                *counts.entry(Aspect::Failures(sort.clone())).or_default() +=
                    u32::from(step.result.as_ref().is_some_and(|result| result.failed));
                *counts.entry(Aspect::Count(sort)).or_default() += 1;
            }
        }
        texts.extend(counts.into_iter().map(|(aspect, count)| (aspect, count.to_string())));
        Self(texts)
    }

    fn get(&self, aspect: &Aspect) -> &str {
        let none = if matches!(aspect, Aspect::Count(_) | Aspect::Failures(_)) { "0" } else { "" };
        self.0.get(aspect).map_or(none, String::as_str)
    }
}
