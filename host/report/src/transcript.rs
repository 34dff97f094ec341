//! The transcripts that the page carries: the most telling first, each shortened, until the budget is spent.

use std::collections::{BTreeSet, HashMap, VecDeque};

use serde::Serialize;
use serde_json::{Value, json};
use sprag_engine::Result;
use sprag_model::text::clip;
use sprag_model::{Block, Episode, Event, Hint, Mark, Role};

use crate::Sources;
use crate::corpus::Corpus;
use crate::html::Blocks;

const MESSAGE_CHARS: usize = 1500;
const OUTPUT_CHARS: usize = 700;
/// A call that a module has something to say about is shown at greater length.
const NOTED_CHARS: usize = 6000;
/// A longer episode keeps the steps that are nearest to its start, its end and its noted calls.
const MOST_STEPS: usize = 120;
/// The search for transcripts that still fit ends after this many that do not.
const MOST_MISFITS: usize = 20;

/// The episodes that the page's lists link to.
#[derive(Default)]
pub struct Wanted {
    /// The best place that each has in any list.
    ranks: HashMap<usize, usize>,
    /// The calls that are linked to, counted from 1.
    calls: HashMap<usize, BTreeSet<u32>>,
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
    mark: Option<Mark>,
    /// The block that was enforced when the call was made.
    blocked: Option<Block>,
    output: Option<String>,
    failed: bool,
    hint: Option<Hint>,
}

/// Adds a block for each transcript that fits, named by its episode's index, and returns those indexes.
/// The head of every list comes before the tail of any, so each module and proposal has examples to show.
pub fn embed(sources: &Sources, corpus: &Corpus, wanted: &Wanted, blocks: &mut Blocks) -> Result<Vec<usize>> {
    let mut order: Vec<_> = corpus.episodes.iter().enumerate().rev().collect();
    order.sort_by_cached_key(|(index, seen)| {
        (wanted.ranks.get(index).copied().unwrap_or(usize::MAX), seen.stored.hints == 0, seen.standing)
    });
    let (mut room, mut misfits, mut embedded) = (sources.transcript_bytes, 0, Vec::new());
    for (index, seen) in order {
        let mut noted = wanted.calls.get(&index).cloned().unwrap_or_default();
        noted.extend(seen.notes.iter().filter_map(|note| note.call).take(MOST_STEPS / 4));
        let episode = sources.engine.store(sources.operator).unpack(&seen.stored)?;
        let steps = shorten(steps(&episode, &noted), &noted);
        let shown =
            |number| steps.iter().any(|step| matches!(step, Step::Call(call) if call.number == number));
        let notes: Vec<_> = seen.notes.iter().filter(|note| note.call.is_none_or(shown)).collect();
        let data = json!({
            "task": episode.task.as_ref().map(|task| clip(task, OUTPUT_CHARS)), "label": episode.label,
            "calls": seen.stored.calls, "protected": seen.protected, "steps": steps, "notes": notes,
        });
        match blocks.add_within(&format!("transcript-{index}"), &data, room) {
            Some(bytes) => {
                room -= bytes;
                embedded.push(index);
            }
            None if misfits == MOST_MISFITS => break,
            None => misfits += 1,
        }
    }
    Ok(embedded)
}

/// Each result is put with its call.
fn steps(episode: &Episode, noted: &BTreeSet<u32>) -> Vec<Step> {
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
                let limit = if noted.contains(&number) { NOTED_CHARS } else { OUTPUT_CHARS };
                steps.push(Step::Call(Box::new(CallStep {
                    number,
                    tool: clip(&call.tool, OUTPUT_CHARS).into_owned(),
                    input: clip(&readable(&call.input), limit).into_owned(),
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
                    call.output = Some(clip(&result.output, OUTPUT_CHARS).into_owned());
                    (call.failed, call.hint) = (result.failed, result.hint);
                }
                continue;
            }
        };
        let text = clip(message.text.trim(), MESSAGE_CHARS).into_owned();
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

fn shorten(steps: Vec<Step>, noted: &BTreeSet<u32>) -> Vec<Step> {
    if steps.len() <= MOST_STEPS {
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
    let kept: BTreeSet<_> = nearest.into_iter().take(MOST_STEPS).collect();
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
        let steps = json!(steps(&episode, &BTreeSet::new()));
        assert_eq!((&steps[0]["output"], &steps[1]["output"]), (&json!("first"), &Value::Null));
    }

    #[test]
    fn a_long_episode_keeps_its_ends_and_its_noted_calls_and_counts_the_rest() {
        let (episode, noted) =
            (episode(vec![json!({"type": "call", "tool": "t"}); 1000]), BTreeSet::from([500]));
        let (mut numbers, mut gaps) = (Vec::new(), Vec::new());
        for step in shorten(steps(&episode, &noted), &noted) {
            match step {
                Step::Call(call) => numbers.push(call.number),
                Step::Gap { steps } => gaps.push(steps),
                Step::Message { .. } => unreachable!(),
            }
        }
        assert!([1, 490, 500, 510, 1000].iter().all(|number| numbers.contains(number)));
        assert_eq!((numbers.len(), gaps.len(), gaps.iter().sum()), (MOST_STEPS, 2, 1000 - MOST_STEPS));
    }
}
