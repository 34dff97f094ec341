//! Puts the spans of one conversation in order, and takes each message, call and result from them once.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use serde_json::Value;
use sprag_model::{Call, Event, Time};

use super::{Exchange, Span, ToolRun, Trace, Work};
use crate::Reason;
use crate::formats::outcome::{or_failed, unflagged};
use crate::run::Run;
use crate::sink::Sink;

/// An id of this length was drawn at random, so no other call has it.
const UNIQUE_ID_BYTES: usize = 16;

/// What stays the same of an event when a history repeats it.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Key {
    Said(u8, String),
    Call(String, String),
    Result(String),
}

impl Key {
    fn of(event: &Event) -> Self {
        match event {
            Event::System(said) => Self::Said(0, said.text.trim().into()),
            Event::User(said) => Self::Said(1, said.text.trim().into()),
            Event::Assistant(said) => Self::Said(2, said.text.trim().into()),
            Event::Call(call) => Self::Call(call.id.clone(), call.tool.clone()),
            Event::Result(result) => Self::Result(result.id.clone()),
        }
    }
}

#[derive(Default)]
struct Assembly {
    run: Run,
    /// A number for each key, and that number for each shared event. Histories are long and mostly repeats.
    numbers: HashMap<Key, usize>,
    numbered: HashMap<*const Event, usize>,
    /// By number, how often the episode has such an event.
    taken: HashMap<usize, u32>,
    /// Calls of the model for which no tool's span has been seen, and the other way round.
    unclaimed: Vec<Call>,
    unannounced: Vec<(String, Value)>,
    /// By the id of its call, a result as the model was given it.
    told: HashMap<String, Rc<Event>>,
    /// The ids of the calls whose spans report an error.
    failed: HashSet<String>,
}

pub fn assemble(mut traces: Vec<Trace>, sink: &mut Sink) -> Run {
    let mut assembly = Assembly::default();
    for trace in &mut traces {
        drop_wrappers(&mut trace.spans);
        trace.spans.sort_by_key(|span| (span.start, span.nanos, span.end));
        for span in &trace.spans {
            match &span.work {
                Work::Model(exchange) => {
                    assembly.told.extend(exchange.sent.iter().filter_map(|event| match &**event {
                        Event::Result(result) if !result.id.is_empty() => {
                            Some((result.id.clone(), event.clone()))
                        }
                        _ => None,
                    }))
                }
                Work::Tool(run) if run.failed && !run.call.is_empty() => {
                    _ = assembly.failed.insert(run.call.clone())
                }
                _ => {}
            }
        }
    }
    traces.sort_by_key(|trace| trace.spans.iter().find_map(|span| Some((span.start?, span.nanos))));
    traces.iter().for_each(|trace| assembly.trace(&trace.spans, sink));
    assembly.run
}

/// A framework and the client below it may each trace one call. The inner span of a model is nearer to what
/// was sent, and the outer span of a tool is nearer to what the model asked for.
fn drop_wrappers(spans: &mut Vec<Span>) {
    let by_id: HashMap<_, _> = spans.iter().zip(0..).map(|(span, at)| (&*span.id, at)).collect();
    let mut dropped = HashSet::<usize>::new();
    for (at, span) in
        spans.iter().enumerate().filter(|(_, span)| matches!(span.work, Work::Model(_) | Work::Tool(_)))
    {
        let parent =
            |&at: &usize| by_id.get(&*spans[at].parent).copied().filter(|_| !spans[at].parent.is_empty());
        // Ids in a damaged file may form a cycle.
        let above = std::iter::successors(parent(&at), parent).take(64).filter(|&up| up != at);
        match (
            &span.work,
            above.map(|up| (up, &spans[up].work)).find(|(_, work)| !matches!(work, Work::Other)),
        ) {
            (Work::Model(_), Some((up, Work::Model(_)))) => _ = dropped.insert(up),
            (Work::Tool(inner), Some((_, Work::Tool(outer)))) if inner.tool == outer.tool => {
                _ = dropped.insert(at)
            }
            _ => {}
        }
    }
    let mut places = 0..;
    spans.retain(|span| {
        places.next().is_some_and(|at| !dropped.contains(&at)) && !matches!(span.work, Work::Other)
    });
}

impl Assembly {
    fn trace(&mut self, spans: &[Span], sink: &mut Sink) {
        let request = spans.iter().find_map(|span| match &span.work {
            Work::Request(exchange) => Some((span, exchange)),
            _ => None,
        });
        let is_sent = |span: &Span| matches!(&span.work, Work::Model(exchange) if !exchange.sent.is_empty());
        let (has_history, mut opens_turn) = (spans.iter().any(is_sent), true);
        if let Some((span, exchange)) = request.filter(|_| !has_history) {
            self.history(&exchange.sent, span.start, std::mem::take(&mut opens_turn));
        }
        for span in spans {
            match &span.work {
                Work::Model(exchange) => self.model(span, exchange, std::mem::take(&mut opens_turn)),
                Work::Tool(run) => self.tool(span, run, sink),
                Work::Request(_) | Work::Other => {}
            }
        }
        // The answer to a request is new if no span of a model has it. As JSON it is a program's state.
        if let Some((span, exchange)) = request
            && !matches!(self.run.episode.events.last(), Some(Event::Assistant(_)))
        {
            let is_state = |event: &Rc<Event>| matches!(&**event, Event::Assistant(it) if it.text.starts_with(['{', '[']));
            if !has_history || !exchange.received.iter().any(is_state) {
                self.history(&exchange.received, span.end, false);
            }
        }
    }

    fn model(&mut self, span: &Span, exchange: &Exchange, opens_turn: bool) {
        self.history(&exchange.sent, span.start, opens_turn);
        self.run.unread_calls += exchange.unread_calls;
        for event in &exchange.received {
            let is_repeat = matches!(&**event, Event::Call(call)
                if call.id.len() >= UNIQUE_ID_BYTES && self.run.has_called(&call.id));
            if !is_repeat {
                self.take(event, span.end.or(span.start));
            }
        }
    }

    /// Takes what `history` has more often than the episode so far. A turn that ends in the user's words is
    /// about those, even if they were said before and the history has dropped that.
    fn history(&mut self, history: &[Rc<Event>], time: Option<Time>, opens_turn: bool) {
        let mut seen = HashMap::<usize, u32>::new();
        let was_answered = !matches!(self.run.episode.events.last(), Some(Event::User(_)));
        for (event, count) in history.iter().zip(1..) {
            let number = match self.numbered.get(&Rc::as_ptr(event)) {
                Some(&number) => number,
                None => self.number(Key::of(event)),
            };
            self.numbered.insert(Rc::as_ptr(event), number);
            let times = *seen.entry(number).and_modify(|times| *times += 1).or_insert(1);
            let is_prompt =
                opens_turn && was_answered && count == history.len() && matches!(**event, Event::User(_));
            if is_prompt || times > self.taken.get(&number).copied().unwrap_or(0) {
                self.take(event, time);
            }
        }
    }

    fn number(&mut self, key: Key) -> usize {
        let next = self.numbers.len();
        *self.numbers.entry(key).or_insert(next)
    }

    fn count(&mut self, key: Key) {
        let number = self.number(key);
        *self.taken.entry(number).or_default() += 1;
    }

    fn take(&mut self, event: &Event, time: Option<Time>) {
        self.count(Key::of(event));
        let mut event = event.clone();
        *event.time_mut() = time;
        match &mut event {
            Event::Call(call) => {
                let ran = self
                    .unannounced
                    .iter()
                    .position(|(tool, input)| *tool == call.tool && *input == call.input);
                match ran {
                    Some(ran) => return drop(self.unannounced.remove(ran)),
                    None => self.unclaimed.push(call.clone()),
                }
            }
            Event::Result(result) if !self.run.awaits(&result.id) => return,
            Event::Result(result) => result.failed |= self.failed.contains(&result.id),
            _ => {}
        }
        self.run.push(event);
    }

    fn tool(&mut self, span: &Span, run: &ToolRun, sink: &mut Sink) {
        let is_open = |call: &Call| call.tool == run.tool && self.run.awaits(&call.id);
        let tests: [&dyn Fn(&Call) -> bool; 4] = [
            &|call| !run.call.is_empty() && call.id == run.call,
            &|call| is_open(call) && call.input == run.input,
            &is_open,
            // The clocks of two processes may put a tool's span after the history that has its result.
            &|call| run.call.is_empty() && call.tool == run.tool && call.input == run.input,
        ];
        let id = match tests.iter().find_map(|test| self.unclaimed.iter().position(test)) {
            Some(at) => self.unclaimed.remove(at).id,
            None => {
                let id = if run.call.is_empty() { span.id.clone() } else { run.call.clone() };
                self.unannounced.push((run.tool.clone(), run.input.clone()));
                if run.input.is_null() {
                    sink.skip(Reason::NoArguments);
                }
                self.count(Key::Call(id.clone(), run.tool.clone()));
                self.run.time = span.start;
                self.run.call(&id, &run.tool, run.input.clone());
                id
            }
        };
        if !self.run.awaits(&id) {
            return;
        }
        // A short id may have been used for several calls, so the span's own output comes first.
        let told = self.told.get(&id).filter(|_| run.output.is_none() || id.len() >= UNIQUE_ID_BYTES);
        let (output, failed) = match told.map(|event| &**event) {
            Some(Event::Result(result)) => (result.output.clone(), result.failed),
            _ => (run.output.clone().unwrap_or_default(), false),
        };
        let outcome = or_failed(unflagged(&output), failed || run.failed);
        self.count(Key::Result(id.clone()));
        self.run.time = span.end.or(span.start);
        self.run.result(&id, output, outcome);
    }
}
