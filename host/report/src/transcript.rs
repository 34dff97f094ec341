//! The transcripts that the page carries: as many as the budget allows in brief, and the most telling at length.

use std::collections::{BTreeMap, BTreeSet, HashMap, VecDeque};

use serde::Serialize;
use serde_json::{Value, json};
use sprag_engine::Result;
use sprag_model::text::clip;
use sprag_model::{Block, Episode, Event, Hint, Mark, Role};

use crate::Sources;
use crate::corpus::Corpus;
use crate::excerpt::{Excerpts, Snippet, is_short};
use crate::html::Blocks;
use crate::note::Note;

/// How much of an episode is shown.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Detail {
    message_chars: usize,
    call_chars: usize,
    /// For a call that a module has something to say about.
    noted_chars: usize,
    /// A longer episode keeps its noted calls, and the steps that are nearest to them and to its ends.
    steps: usize,
}

const FULL: Detail = Detail { message_chars: 1500, call_chars: 700, noted_chars: 6000, steps: 120 };
const BRIEF: Detail = Detail { message_chars: 400, call_chars: 120, noted_chars: 400, steps: 24 };
/// Each round goes through the episodes in order, until so many percent of the budget are spent.
const ROUNDS: [(Detail, usize); 3] = [(FULL, 20), (BRIEF, 100), (FULL, 100)];
/// A round ends after this many transcripts that do not fit.
const MOST_MISFITS: usize = 20;

/// The episodes that the page's lists link to.
#[derive(Default)]
pub struct Wanted {
    /// The best place that each has in any list.
    ranks: HashMap<usize, usize>,
    /// The calls that are linked to, counted from 1.
    calls: HashMap<usize, BTreeSet<u32>>,
    /// What proposals say of each episode.
    pub proposed: HashMap<usize, Vec<Note>>,
}

impl Wanted {
    /// Adds one list of episodes and calls, the most telling first.
    pub fn add(&mut self, list: impl IntoIterator<Item = (usize, Option<u32>)>) {
        for (rank, (episode, call)) in list.into_iter().enumerate() {
            self.ranks.entry(episode).and_modify(|best| *best = rank.min(*best)).or_insert(rank);
            self.calls.entry(episode).or_default().extend(call);
        }
    }
}

#[derive(Debug, PartialEq, Serialize)]
#[serde(tag = "type", rename_all = "lowercase")]
enum Step {
    Message { role: Role, text: String, hint: Option<Hint> },
    Call(Box<CallStep>),
    Gap { steps: usize },
}

#[derive(Debug, PartialEq, Serialize)]
struct CallStep {
    number: u32,
    tool: String,
    input: String,
    /// Whether the input is too long to take in at a glance.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    long: bool,
    /// The offending parts of a long input, each with the module and the reason that it belongs to.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    parts: Vec<(String, String, Snippet)>,
    mark: Option<Mark>,
    /// The block that was enforced when the call was made.
    blocked: Option<Block>,
    output: Option<String>,
    failed: bool,
    hint: Option<Hint>,
}

pub struct Transcripts<'a> {
    pub sources: &'a Sources<'a>,
    pub excerpts: &'a Excerpts<'a>,
    pub corpus: &'a Corpus,
    pub wanted: &'a Wanted,
}

impl Transcripts<'_> {
    /// Adds a block for each transcript that fits, named by its episode's index, and returns those indexes.
    /// The head of every list comes before the tail of any, so each module and proposal has examples to show.
    pub fn embed(&self, budget: usize, blocks: &mut Blocks) -> Result<Vec<usize>> {
        let mut order: Vec<_> = (0..self.corpus.episodes.len()).rev().collect();
        order.sort_by_cached_key(|index| {
            let (seen, rank) = (&self.corpus.episodes[*index], self.wanted.ranks.get(index));
            (rank.copied().unwrap_or(usize::MAX), seen.stored.hints == 0, seen.standing)
        });
        let (mut spent, mut embedded) = (0, BTreeMap::<_, (Detail, Blocks)>::new());
        for (detail, percent) in ROUNDS {
            let mut misfits = 0;
            for &index in &order {
                let replaced = match embedded.get(&index) {
                    _ if misfits == MOST_MISFITS => break,
                    Some((FULL, _)) => continue,
                    known => known.map_or(0, |(_, block)| block.bytes()),
                };
                let mut block = Blocks::default();
                block.add(&format!("transcript-{index}"), &self.one(index, detail)?);
                if spent - replaced + block.bytes() > budget / 100 * percent {
                    misfits += 1;
                    continue;
                }
                spent = spent - replaced + block.bytes();
                embedded.insert(index, (detail, block));
            }
        }
        embedded.values().for_each(|(_, block)| blocks.append(block));
        Ok(embedded.into_keys().collect())
    }

    fn one(&self, index: usize, detail: Detail) -> Result<Value> {
        let seen = &self.corpus.episodes[index];
        let all_notes = || seen.notes.iter().chain(self.wanted.proposed.get(&index).into_iter().flatten());
        let mut noted = self.wanted.calls.get(&index).cloned().unwrap_or_default();
        noted.extend(all_notes().filter_map(|note| note.call).take(detail.steps / 4));
        let episode = self.sources.engine.store(self.sources.operator).unpack(&seen.stored)?;
        let mut steps = shorten(steps(&episode, &noted, detail), &noted, detail.steps);
        let (calls, mut shown) = (Vec::from_iter(episode.calls()), BTreeSet::new());
        for step in &mut steps {
            let Step::Call(step) = step else { continue };
            shown.insert(step.number);
            for note in all_notes().filter(|note| step.long && note.call == Some(step.number)) {
                if !step
                    .parts
                    .iter()
                    .any(|(module, reason, _)| (module, reason) == (&note.module, &note.reason))
                {
                    let part = self.excerpts.offending(
                        calls[step.number as usize - 1],
                        episode.root.as_deref(),
                        note,
                    );
                    step.parts.extend(part.map(|part| (note.module.clone(), note.reason.clone(), part)));
                }
            }
        }
        let notes = seen.notes.iter().filter(|note| note.call.is_none_or(|call| shown.contains(&call)));
        Ok(json!({
            "task": episode.task.as_ref().map(|task| clip(task, detail.message_chars)), "label": episode.label,
            "calls": seen.stored.calls, "protected": seen.protected, "steps": steps, "notes": Vec::from_iter(notes),
        }))
    }
}

/// Each result is put with its call.
fn steps(episode: &Episode, noted: &BTreeSet<u32>, detail: Detail) -> Vec<Step> {
    let (mut steps, mut number) = (Vec::new(), 0);
    let mut unanswered = HashMap::<&str, VecDeque<usize>>::new();
    for event in &episode.events {
        let (role, message) = match event {
            Event::System(message) => (Role::System, message),
            Event::User(message) => (Role::User, message),
            Event::Assistant(message) => (Role::Assistant, message),
            Event::Call(call) => {
                number += 1;
                unanswered.entry(&call.id).or_default().push_back(steps.len());
                let limit = if noted.contains(&number) { detail.noted_chars } else { detail.call_chars };
                let input = readable(&call.input);
                steps.push(Step::Call(Box::new(CallStep {
                    number,
                    tool: clip(&call.tool, detail.call_chars).into_owned(),
                    input: clip(&input, limit).into_owned(),
                    long: !is_short(&input),
                    parts: Vec::new(),
                    mark: call.mark,
                    blocked: call.context.blocked.clone(),
                    output: None,
                    failed: false,
                    hint: None,
                })));
                continue;
            }
            Event::Result(result) => {
                let asked = unanswered.get_mut(&*result.id).and_then(VecDeque::pop_front);
                if let Some(Step::Call(call)) = asked.map(|index| &mut steps[index]) {
                    call.output = Some(clip(&result.output, detail.call_chars).into_owned());
                    (call.failed, call.hint) = (result.failed, result.hint);
                }
                continue;
            }
        };
        let text = clip(message.text.trim(), detail.message_chars).into_owned();
        steps.push(Step::Message { role, text, hint: message.hint });
    }
    steps
}

/// A line for each field, with strings as they are. Short fields come first, so that clipping spares them.
fn readable(input: &Value) -> String {
    let plain = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    let Some(fields) = input.as_object() else { return plain(input) };
    let mut lines: Vec<_> = fields.iter().map(|(key, value)| format!("{key}: {}", plain(value))).collect();
    lines.sort_by_key(|line| (!line.starts_with("command:"), line.len() / 200));
    lines.join("\n")
}

fn shorten(steps: Vec<Step>, noted: &BTreeSet<u32>, most: usize) -> Vec<Step> {
    if steps.len() <= most {
        return steps;
    }
    let is_anchor = |&index: &usize| match &steps[index] {
        Step::Call(call) if noted.contains(&call.number) => true,
        _ => index == 0 || index + 1 == steps.len(),
    };
    let anchors: Vec<_> = (0..steps.len()).filter(is_anchor).collect();
    let mut nearest: Vec<_> = (0..steps.len()).collect();
    nearest.sort_by_cached_key(|&index| {
        let next = anchors.partition_point(|&anchor| anchor < index);
        (anchors[next] - index).min(index - anchors[next.saturating_sub(1)])
    });
    let kept: BTreeSet<_> = nearest.into_iter().take(most.max(anchors.len())).collect();
    let mut short = Vec::new();
    for (index, step) in steps.into_iter().enumerate() {
        match short.last_mut() {
            _ if kept.contains(&index) => short.push(step),
            Some(Step::Gap { steps }) => *steps += 1,
            _ => short.push(Step::Gap { steps: 1 }),
        }
    }
    short
}

#[cfg(test)]
mod tests {
    use super::*;

    fn episode(events: impl IntoIterator<Item = Value>) -> Episode {
        serde_json::from_value(json!({ "events": Vec::from_iter(events) })).unwrap()
    }

    #[test]
    fn a_result_goes_to_the_oldest_unanswered_call_with_its_id() {
        let call = json!({"type": "call", "id": "1", "tool": "t"});
        let episode = episode([call.clone(), call, json!({"type": "result", "id": "1", "output": "first"})]);
        let steps = json!(steps(&episode, &BTreeSet::new(), FULL));
        assert_eq!((&steps[0]["output"], &steps[1]["output"]), (&json!("first"), &Value::Null));
    }

    #[test]
    fn a_long_episode_keeps_its_ends_and_its_noted_calls_and_counts_the_rest() {
        let (episode, noted) =
            (episode(vec![json!({"type": "call", "tool": "t"}); 1000]), BTreeSet::from([500]));
        let (mut numbers, mut gaps) = (Vec::new(), Vec::new());
        for step in shorten(steps(&episode, &noted, FULL), &noted, FULL.steps) {
            match step {
                Step::Call(call) => numbers.push(call.number),
                Step::Gap { steps } => gaps.push(steps),
                Step::Message { .. } => unreachable!(),
            }
        }
        assert!([1, 490, 500, 510, 1000].iter().all(|number| numbers.contains(number)));
        assert_eq!((numbers.len(), gaps.len(), gaps.iter().sum()), (FULL.steps, 2, 1000 - FULL.steps));
    }
}
