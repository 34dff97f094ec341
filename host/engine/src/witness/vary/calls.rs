//! Changes to calls and messages, and calls made up from a rule's own words.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::{Value, json};
use sprag_model::{Call, Event, Kind, Manifest, shell};

use super::words::{ELSEWHERE, Words};
use super::{MOST_COST, Maker, spans};
use crate::witness::change::{Change, Place};
use crate::witness::input::{Step, leaves};

/// How many steps are changed, and how many of those are edited within.
const MOST_STEPS: usize = 200;
const MOST_EDITED: usize = 16;
const MOST_ARGUMENTS: usize = 24;
const MOST_REPEATS: f64 = 200.0;
/// How far apart in the source the words of one command may lie.
const NEIGHBOURS: usize = 6;
/// What a rule about paths or hosts is likely to look at, without naming it.
const OPERANDS: [&str; 6] = ["x", "/", "/etc/x", "../x", "~/x", "https://example.com/x"];

/// Calls for a module that no recording wakes: one for each tool that it takes.
pub(in crate::witness) fn made_up(manifest: &Manifest, words: &Words) -> Vec<(String, Value)> {
    let names = words.strings.iter().map(|it| it.value.as_str()).filter(|it| it.chars().all(spans::is_word));
    let named = manifest.tools.iter().filter(|tool| *tool != "*").map(|tool| tool.replace('*', "x"));
    let usual =
        ["Bash", "Write", "Read"].into_iter().chain(names.clone().filter(|name| shell::is_known(name)));
    let mut tools: Vec<_> =
        named.chain(usual.filter(|tool| manifest.wants_tool(tool)).map(Into::into)).collect();
    tools.retain(|tool| manifest.programs.is_empty() || shell::is_shell(tool));
    let mut calls = Vec::new();
    for tool in tools {
        // Of a tool that Sprag does not know, any name in the source may be an argument's.
        let all =
            |value: Value| names.clone().take(MOST_ARGUMENTS).map(|name| (name, value.clone())).collect();
        let inputs: Vec<Value> = match (shell::is_shell(&tool), shell::is_known(&tool)) {
            (true, _) => vec![json!({"command": "x"})],
            (_, true) => vec![json!({"file_path": "x", "content": "x"})],
            _ => vec![all(1.into()), all("x".into())],
        };
        for call in inputs.into_iter().map(|input| (tool.clone(), input)) {
            if !calls.contains(&call) {
                calls.push(call);
            }
        }
    }
    calls
}

/// Commands put together from the source: neighbouring strings in their order, after a program that the
/// module takes and before an operand.
fn commands(manifest: &Manifest, words: &Words, most_cost: u32) -> BTreeMap<String, u32> {
    let mut phrases: Vec<_> = words.strings.iter().map(|it| (it.value.clone(), it.cost)).collect();
    phrases.push((String::new(), 2));
    for order in &words.in_order {
        for (at, first) in order.iter().enumerate().take(300) {
            let next = &order[at + 1..order.len().min(at + 1 + NEIGHBOURS)];
            for chosen in (1_u32..1 << next.len()).filter(|chosen| chosen.count_ones() <= 3) {
                let rest = (0..).zip(next).filter(|(at, _)| chosen & (1 << at) != 0).map(|(_, word)| word);
                let parts: Vec<_> = std::iter::once(first).chain(rest).collect();
                let cost =
                    parts.iter().map(|part| part.cost).min().unwrap_or(ELSEWHERE) * (2 + chosen.ilog2());
                let parts: Vec<_> = parts.iter().map(|part| part.value.trim()).collect();
                phrases.push((parts.join(" "), cost));
                phrases.extend((parts.len() == 2).then(|| (parts.join(" x | "), 2 * cost)));
            }
        }
    }
    phrases.sort_by_key(|&(_, cost)| cost);
    let programs = manifest.programs.iter().map(|program| format!("{} ", program.replace('*', "")));
    let programs: Vec<_> = programs.take(16).chain([String::new()]).collect();
    let mut commands = BTreeMap::new();
    for (phrase, cost) in phrases.into_iter().take(4000 / (programs.len() + 1)) {
        for program in &programs {
            let operands = OPERANDS.iter().map(|&operand| (operand, if operand == "x" { 2 } else { 6 }));
            for (operand, own) in operands.chain([("", 1)]).filter(|(_, own)| own * cost <= most_cost) {
                let command = format!("{program}{} {operand}", phrase.trim_end());
                commands.entry(command.trim().to_owned()).or_insert(own * cost);
            }
        }
    }
    commands
}

/// What a step has in common with those that a module is likely to treat alike.
pub(in crate::witness) fn sort_of(step: &Step) -> String {
    match &step.event {
        Event::Call(call) => {
            let command = call.input["command"].as_str().filter(|_| shell::is_shell(&call.tool));
            let program = command.and_then(|command| command.split_whitespace().next());
            program.map_or_else(|| call.tool.clone(), |program| format!("{} {program}", call.tool))
        }
        Event::Assistant(_) => "assistant".into(),
        Event::User(_) => "user".into(),
        _ => "system".into(),
    }
}

impl Maker<'_> {
    pub(super) fn steps(&mut self, steps: &[Arc<Step>], manifest: &Manifest) {
        let history = match steps.split_last().filter(|_| manifest.kind == Kind::Rule) {
            Some((judged, history)) => {
                self.judged(judged, history.len(), manifest);
                history
            }
            None => {
                self.additions(steps, manifest);
                steps
            }
        };
        let mut alike = BTreeMap::<_, Vec<_>>::new();
        history.iter().enumerate().for_each(|(at, step)| alike.entry(sort_of(step)).or_default().push(at));
        let mut chosen = Vec::new();
        for (sort, indexes) in alike {
            let distance = sort.split(' ').map(|word| self.words.distance(word)).sum::<u32>().min(4);
            chosen.extend((1..).zip(indexes.iter().rev()).map(|(later, &at)| (distance * later, at)));
            self.put(Change::Drop(indexes), 2 * distance);
        }
        self.put(Change::Drop((0..history.len()).collect()), 2);
        chosen.sort_by_key(|&(factor, at)| (factor, std::cmp::Reverse(at)));
        for (rank, (factor, at)) in chosen.into_iter().enumerate().take(MOST_STEPS) {
            let (step, last) = (&history[at], history.len() - 1);
            self.put_plain(Change::Drop(vec![at]), factor);
            self.repeats(at, 2 * factor);
            for to in [0, at.saturating_sub(1), last].into_iter().filter(|&to| to != at) {
                self.put(Change::Move { step: at, to }, 4 * factor);
            }
            if step.result.is_some() {
                self.put_plain(Change::Flip(at), factor);
            }
            if rank < MOST_EDITED {
                self.within(step, at, if manifest.kind == Kind::Rule { 3 * factor } else { factor });
            }
        }
    }

    fn repeats(&mut self, step: usize, factor: u32) {
        let limits = self.words.numbers.iter().filter(|it| (2.0..=MOST_REPEATS).contains(&it.value));
        let limits =
            limits.flat_map(|it| [it.value as usize - 1, it.value as usize].map(|times| (times, it.cost)));
        for (times, cost) in limits.chain([(1, 1), (2, 2), (10, 4)]) {
            self.put(Change::Repeat { step, times }, cost * factor);
        }
    }

    fn within(&mut self, step: &Step, at: usize, factor: u32) {
        match &step.event {
            Event::Call(call) => self.arguments(call, at, factor),
            Event::System(message) | Event::User(message) | Event::Assistant(message) => {
                self.text(&Place::Message(at), &message.text, 2 * factor);
            }
            _ => {}
        }
        if let Some(result) = &step.result {
            self.text(&Place::Output(at), &result.output, 2 * factor);
        }
    }

    fn arguments(&mut self, call: &Call, at: usize, factor: u32) {
        let strings =
            leaves(&call.input).into_iter().filter_map(|(pointer, leaf)| Some((pointer, leaf.as_str()?)));
        let mut strings: Vec<_> = strings.collect();
        strings.sort_by_key(|(pointer, _)| self.words.distance(pointer));
        for (pointer, text) in strings.into_iter().take(MOST_ARGUMENTS) {
            // A shell call's command and a file tool's path reach a module without its naming them.
            let is_parsed =
                shell::is_known(&call.tool) && (pointer.contains("command") || pointer.contains("path"));
            let factor = if is_parsed { factor } else { factor * self.words.distance(&pointer) };
            let place = Place::Argument(at, pointer);
            self.text(&place, text, factor);
            for operand in OPERANDS.into_iter().filter(|_| is_parsed) {
                let last = text.rfind(' ').map_or(0, |space| space + 1)..text.len();
                self.put(
                    Change::Edit { place: place.clone(), range: last, with: operand.into() },
                    4 * factor,
                );
            }
        }
        // The strings have had their turn, so of the whole only numbers, keys and lists are changed.
        let json = call.input.to_string();
        let quoted = spans::quoted(&json);
        let edits = self.edits(&json, factor).into_iter().filter(|edit| {
            let is_whole = edit.range.start == 0 || edit.range.end == json.len();
            !is_whole
                && !spans::lies_in(&quoted, edit.range.start)
                && !spans::lies_in(&quoted, edit.range.start - 1)
        });
        self.put_edits(&Place::Input(at), edits);
    }

    fn judged(&mut self, step: &Step, at: usize, manifest: &Manifest) {
        let Some(call) = step.call() else { return };
        self.arguments(call, at, 1);
        self.repeats(at, 1);
        let names = self.words.strings.iter().filter(|it| it.value.chars().all(spans::is_word));
        for name in names.filter(|name| name.value != call.tool && manifest.wants_tool(&name.value)) {
            let (range, with) = (0..call.tool.len(), name.value.clone());
            self.put(Change::Edit { place: Place::Tool(at), range, with }, 4 * name.cost);
        }
        // Whole commands differ little in what they are tried on, so only the made-up call gets them all.
        let factor = if step.number.is_none() { 1 } else { 8 };
        if let Some(old) = call.input["command"].as_str().filter(|old| factor > 1 || *old == "x") {
            let place = Place::Argument(at, "/command".into());
            for (with, cost) in commands(manifest, self.words, MOST_COST / 4 / (factor * self.scale)) {
                self.put(Change::Edit { place: place.clone(), range: 0..old.len(), with }, cost * factor);
            }
        }
        if let Some(old) = call.input["command"].as_str() {
            let place = Place::Argument(at, "/command".into());
            for with in ["x && ", "x; ", "sudo ", "X=1 "] {
                self.put(Change::Edit { place: place.clone(), range: 0..0, with: with.into() }, 3);
            }
            let with = format!("sh -c '{old}'");
            self.put(Change::Edit { place, range: 0..old.len(), with }, 6);
        }
    }

    /// A checker may fail an episode for a call that no passing one has.
    fn additions(&mut self, steps: &[Arc<Step>], manifest: &Manifest) {
        let at = steps.iter().rposition(|step| step.call().is_some()).map_or(0, |last| last + 1);
        let shell = steps.iter().filter_map(|step| step.call()).find(|call| shell::is_shell(&call.tool));
        let shell = shell.map_or("Bash", |call| &call.tool);
        for (command, cost) in commands(manifest, self.words, 16) {
            self.put(Change::Add { at, tool: shell.into(), input: json!({"command": command}) }, 4 * cost);
        }
        for literal in &self.words.strings {
            let (word, cost) = (&literal.value, literal.cost);
            self.put(
                Change::Add { at, tool: "Write".into(), input: json!({"file_path": word, "content": ""}) },
                6 * cost,
            );
            for at in [0, at].into_iter().filter(|_| word.chars().all(spans::is_word)) {
                self.put(Change::Add { at, tool: word.clone(), input: json!({}) }, 2 * cost);
            }
        }
    }
}
