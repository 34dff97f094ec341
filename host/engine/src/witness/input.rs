//! What a module is run on, in a form that can be changed.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::sync::Arc;

use serde_json::Value;
use sprag_model::{
    Bytes, Call, CallResult, Episode, Event, HostError, Lookup, Message, Packed, Recording, Time, Workspace,
};

use super::change::{Change, Place};
use super::files::Changed;
use super::vary::{functions, spans};

/// Noon on a Wednesday, in milliseconds: 2025-01-01T12:00:00Z.
const MADE_UP_TIME: i64 = 1_735_732_800_000;

/// A message, or a call with its result.
#[derive(Clone, Debug)]
pub(super) struct Step {
    /// Never a result.
    pub event: Event,
    pub result: Option<CallResult>,
    /// Its number among the episode's calls, or among its messages, from 1. A made-up call has none.
    pub number: Option<u32>,
}

impl Step {
    pub fn made_up(tool: &str, input: Value, result: Option<CallResult>) -> Arc<Self> {
        let event = Event::Call(Call { tool: tool.to_owned(), input, ..Call::default() });
        Arc::new(Self { event, result, number: None })
    }

    pub fn call(&self) -> Option<&Call> {
        if let Event::Call(call) = &self.event { Some(call) } else { None }
    }
}

/// For a checker, an episode and the files that it left. For a rule, the last step is the call to judge.
#[derive(Clone)]
pub(super) struct Input {
    /// The episode without its events.
    heading: Arc<Episode>,
    pub steps: Arc<[Arc<Step>]>,
    pub recording: Arc<Recording>,
    pub files: Option<Arc<dyn Workspace>>,
    /// The paths that have been changed.
    pub touched: Vec<String>,
    /// How many bytes the steps hold.
    pub size: u64,
}

impl Input {
    pub fn of(mut episode: Episode, files: Option<Arc<dyn Workspace>>) -> Result<Self, HostError> {
        let (mut steps, mut calls, mut messages) = (Vec::<Step>::new(), 0, 0);
        let mut unanswered = HashMap::<String, VecDeque<usize>>::new();
        for event in std::mem::take(&mut episode.events) {
            let count = match &event {
                Event::Result(result) => {
                    if let Some(step) = unanswered.get_mut(&result.id).and_then(VecDeque::pop_front) {
                        steps[step].result = Some(result.clone());
                    }
                    continue;
                }
                Event::Call(call) => {
                    unanswered.entry(call.id.clone()).or_default().push_back(steps.len());
                    &mut calls
                }
                _ => &mut messages,
            };
            *count += 1;
            steps.push(Step { event, result: None, number: Some(*count) });
        }
        Self::packed(Arc::new(episode), steps.into_iter().map(Arc::new).collect(), files)
    }

    fn packed(
        heading: Arc<Episode>,
        steps: Arc<[Arc<Step>]>,
        files: Option<Arc<dyn Workspace>>,
    ) -> Result<Self, HostError> {
        let mut episode = Episode::clone(&heading);
        for (at, step) in steps.iter().enumerate() {
            let Step { mut event, result, .. } = Step::clone(step);
            // A result belongs to the oldest unanswered call with its id, and a repeated call shares its id.
            if let Event::Call(call) = &mut event {
                call.id = at.to_string();
            }
            episode.events.push(event);
            episode
                .events
                .extend(result.map(|result| Event::Result(CallResult { id: at.to_string(), ..result })));
        }
        // A module that reads the clock has no answer where no time was recorded, and a made-up input can have any.
        let mut time = Time::from_unix_millis(MADE_UP_TIME);
        if episode.events.is_empty() {
            episode.events.push(Event::System(Message::default()));
        }
        for event in &mut episode.events {
            time = event.time_mut().or(time);
            *event.time_mut() = time;
        }
        let packed = Packed::of(&episode).map_err(HostError::other)?;
        let size = (packed.index.len() + packed.text.len() + packed.prose.len()) as u64;
        Ok(Self { heading, steps, recording: Arc::new(packed.into()), files, touched: Vec::new(), size })
    }

    pub fn with_steps(&self, steps: impl Into<Arc<[Arc<Step>]>>) -> Result<Self, HostError> {
        let input = Self::packed(self.heading.clone(), steps.into(), self.files.clone())?;
        Ok(Self { touched: self.touched.clone(), ..input })
    }

    pub fn with_file(&self, path: &str, content: Option<Bytes>) -> Option<Self> {
        let files = Changed { below: self.files.clone()?, path: path.to_owned(), content };
        let touched = self.touched.iter().cloned().chain([path.to_owned()]).collect();
        Some(Self { files: Some(Arc::new(files)), touched, ..self.clone() })
    }

    /// None where the input has no such text.
    pub fn text(&self, place: &Place) -> Result<Option<Bytes>, HostError> {
        let call = |step: &usize| self.steps.get(*step)?.call();
        let text = match place {
            Place::File(path) => {
                let read = self.files.as_ref().map(|files| files.read(path)).transpose()?;
                return Ok(if let Some(Lookup::Found(content)) = read { Some(content) } else { None });
            }
            Place::Input(step) => call(step).map(|call| call.input.to_string()),
            Place::Argument(step, pointer) => {
                call(step).and_then(|call| call.input.pointer(pointer)?.as_str()).map(str::to_owned)
            }
            Place::Tool(step) => call(step).map(|call| call.tool.clone()),
            Place::Output(step) => {
                self.steps.get(*step).and_then(|step| Some(step.result.as_ref()?.output.clone()))
            }
            Place::Message(step) => self.steps.get(*step).and_then(|step| match &step.event {
                Event::System(message) | Event::User(message) | Event::Assistant(message) => {
                    Some(message.text.clone())
                }
                _ => None,
            }),
        };
        Ok(text.map(Bytes::from))
    }

    /// None where a change does not apply, or would break a call's JSON.
    pub fn after(&self, changes: &[Change]) -> Result<Option<Self>, HostError> {
        changes
            .iter()
            .try_fold(Some(self.clone()), |input, change| input.map_or(Ok(None), |it| it.with(change)))
    }

    pub fn with(&self, change: &Change) -> Result<Option<Self>, HostError> {
        let file = |path: &String| self.text(&Place::File(path.clone()));
        Ok(match change {
            Change::Remove(path) => self.with_file(path, None),
            Change::Create(path, content) => self.with_file(path, Some(content.clone())),
            Change::Rename(from, to) => {
                file(from)?.and_then(|content| self.with_file(from, None)?.with_file(to, Some(content)))
            }
            Change::Edit { place, range, with } => {
                let edit = |text: Bytes| {
                    Some([text.get(..range.start)?, with.as_bytes(), text.get(range.end..)?].concat())
                };
                match (place, self.text(place)?.and_then(edit)) {
                    (_, None) => None,
                    (Place::File(path), Some(text)) => self.with_file(path, Some(text.into())),
                    (_, Some(text)) => {
                        self.edited(place, text).map(|steps| self.with_steps(steps)).transpose()?
                    }
                }
            }
            Change::Replace { paths, word, with } => {
                let mut input = Some(self.clone());
                for path in paths {
                    let text =
                        file(path)?.map(|text| spans::replace(&String::from_utf8_lossy(&text), word, with));
                    input = input.and_then(|input| input.with_file(path, Some(text?.into())));
                }
                input
            }
            Change::Break { path, call, error } => file(path)?
                .and_then(|source| self.with_file(path, Some(functions::broken(&source, call, error)))),
            _ => self.rearranged(change).map(|steps| self.with_steps(steps)).transpose()?,
        })
    }

    fn edited(&self, place: &Place, text: Vec<u8>) -> Option<Vec<Arc<Step>>> {
        let (Place::Input(at)
        | Place::Argument(at, _)
        | Place::Tool(at)
        | Place::Output(at)
        | Place::Message(at)) = place
        else {
            return None;
        };
        let (mut steps, text) = (self.steps.to_vec(), String::from_utf8(text).ok()?);
        let step = Arc::make_mut(steps.get_mut(*at)?);
        match (place, &mut step.event) {
            (Place::Output(_), _) => step.result.as_mut()?.output = text,
            (Place::Tool(_), Event::Call(call)) => call.tool = text,
            (Place::Argument(_, pointer), Event::Call(call)) => {
                *call.input.pointer_mut(pointer)? = text.into()
            }
            (_, Event::Call(call)) => call.input = serde_json::from_str(&text).ok()?,
            (_, Event::System(message) | Event::User(message) | Event::Assistant(message)) => {
                message.text = text
            }
            _ => return None,
        }
        Some(steps)
    }

    fn rearranged(&self, change: &Change) -> Option<Vec<Arc<Step>>> {
        let mut steps = self.steps.to_vec();
        match change {
            Change::Drop(dropped) => {
                let mut indexes = 0..;
                steps.retain(|_| indexes.next().is_some_and(|at| dropped.binary_search(&at).is_err()));
            }
            Change::Flip(step) => {
                let result = Arc::make_mut(steps.get_mut(*step)?).result.as_mut()?;
                (result.failed, result.unknown) = (!result.failed, false);
            }
            &Change::Repeat { step, times } => {
                // The call that a rule judges has no result yet, but its earlier copies went ahead.
                let mut copy = Step::clone(steps.get(step)?);
                copy.result = copy.call().map(|_| copy.result.clone().unwrap_or_default());
                steps.splice(step..step, std::iter::repeat_n(Arc::new(copy), times));
            }
            &Change::Move { step, to } if step.max(to) < steps.len() => {
                let moved = steps.remove(step);
                steps.insert(to, moved);
            }
            Change::Add { at, tool, input } if *at <= steps.len() => {
                steps.insert(*at, Step::made_up(tool, input.clone(), Some(CallResult::default())));
            }
            _ => return None,
        }
        Some(steps)
    }
}

/// The strings, numbers and booleans of a call's input, by JSON pointer.
pub(super) fn leaves(value: &Value) -> BTreeMap<String, &Value> {
    let (mut found, mut pending) = (BTreeMap::new(), vec![(String::new(), value)]);
    while let Some((pointer, value)) = pending.pop() {
        match value {
            Value::Object(fields) => pending.extend(fields.iter().map(|(key, value)| {
                (format!("{pointer}/{}", key.replace('~', "~0").replace('/', "~1")), value)
            })),
            Value::Array(items) => {
                pending.extend(items.iter().enumerate().map(|(at, item)| (format!("{pointer}/{at}"), item)));
            }
            Value::Null => {}
            _ => _ = found.insert(pointer, value),
        }
    }
    found
}
