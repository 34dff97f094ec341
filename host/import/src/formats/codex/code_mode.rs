//! Code mode, in which the model calls `exec` with a script, and the script calls the tools.
//!
//! The script's calls take its place in the episode, as they are what a hook is asked about. `exec` stays only
//! for a script that calls nothing or cannot be followed to its end. A nested call gets its outcome from
//! Codex's event for it, or else from what the script printed. If neither tells, the outcome is unknown.

use std::collections::HashMap;

use serde_json::{Value, json};
use sprag_hosts::{Outcome, codex};

use super::ended::Ended;
use super::script::{Returned, Script, ToolCall};
use super::sessions::{Sessions, session_in};
use crate::formats::content::{arguments, part_text};
use crate::json::Json;
use crate::run::Run;

/// A script that has not ended. Codex calls it a cell.
struct Cell {
    /// The id of the `exec` call, where that is in the episode.
    own_id: Option<String>,
    script: Script,
    /// The id of each of the script's calls that is in the episode.
    ids: Vec<Option<String>>,
    printed: Vec<String>,
}

#[derive(Default)]
pub struct CodeMode {
    /// By the id of the `exec` call.
    cells: HashMap<String, Cell>,
    /// By the number that a running cell was given, and by the id of a call that waits for one, its `exec` call.
    numbers: HashMap<String, String>,
    waits: HashMap<String, String>,
    /// By what an event for them would say, the ids of the nested calls that have had none.
    unreported: HashMap<String, Vec<String>>,
    /// Codex writes an event for every command that ends.
    pub is_paginated: bool,
}

/// What a call and its event have in common. A patch is rewritten in its event.
fn identity(tool: &str, input: &Value) -> String {
    match tool {
        "exec_command" => format!("$ {}", input["cmd"].as_str().unwrap_or_default()),
        _ if tool.starts_with("mcp__") => "mcp".into(),
        _ => tool.into(),
    }
}

fn add(run: &mut Run, id: &str, tool: &str, input: Value) {
    let folder = input["workdir"].as_str().unwrap_or_default().to_owned();
    run.call(id, tool, input);
    run.call_ran_in(&folder);
}

/// Whether enough is known of a call to judge it. If not, the opaque script stands for it.
fn is_told(call: &ToolCall) -> bool {
    match &*call.tool {
        "exec_command" => call.input["cmd"].is_string(),
        "apply_patch" => !call.input.is_null(),
        _ => true,
    }
}

impl CodeMode {
    /// Returns whether `item` has been dealt with in full.
    pub fn takes(&mut self, item: &Json, run: &mut Run, sessions: &mut Sessions) -> bool {
        let id = item["call_id"].str();
        match (item["name"].str(), item["input"].as_str()) {
            ("exec", Some(source)) => self.begin(id, source, run),
            ("wait", _) => {
                let number = arguments(&item["arguments"])["cell_id"].to_string();
                self.waits
                    .extend(self.numbers.get(number.trim_matches('"')).map(|cell| (id.into(), cell.clone())));
                return false;
            }
            _ if !item["type"].str().ends_with("_output") => return false,
            _ if self.cells.contains_key(id) => self.output(id, &item["output"], run, sessions),
            _ => {
                self.waits.remove(id).inspect(|cell| self.output(cell, &item["output"], run, sessions));
                return false;
            }
        }
        true
    }

    fn begin(&mut self, id: &str, source: &str, run: &mut Run) {
        let script = Script::of(source);
        let own_id = (script.is_opaque || !script.calls.iter().any(is_told)).then(|| id.to_owned());
        own_id.iter().for_each(|id| run.call(id, "exec", source.into()));
        let mut ids = Vec::new();
        for (call, number) in script.calls.iter().zip(1..) {
            let is_only = own_id.is_none() && script.calls.len() == 1;
            let id = is_told(call).then(|| if is_only { id.into() } else { format!("{id}.{number}") });
            if let Some(id) = &id {
                let input = match (&*call.tool, call.input["input"].as_str().or(call.input.as_str())) {
                    ("apply_patch", Some(patch)) => json!({ "command": patch }),
                    _ => call.input.clone(),
                };
                self.unreported.entry(identity(&call.tool, &input)).or_default().push(id.clone());
                add(run, id, &call.tool, input);
            }
            ids.push(id);
        }
        self.cells.insert(id.into(), Cell { own_id, script, ids, printed: Vec::new() });
    }

    /// Takes Codex's event for a nested call. It may tell of one that the script did not show.
    pub fn ended(&mut self, own_id: &str, ended: Ended, run: &mut Run) {
        let expected = self.unreported.entry(identity(&ended.tool, &ended.input)).or_default();
        // One that has its result already was printed in full, or was left running by an earlier script.
        let at = expected.iter().rposition(|id| run.awaits(id)).map(|last| {
            let script = |id: &str| id.split('.').next().map(str::to_owned);
            expected
                .iter()
                .position(|id| run.awaits(id) && script(id) == script(&expected[last]))
                .unwrap_or(last)
        });
        let id = match at {
            Some(at) => expected.remove(at),
            None if self.cells.is_empty() && expected.pop().is_some() => return,
            None => {
                add(run, own_id, &ended.tool, ended.input);
                own_id.into()
            }
        };
        run.result(&id, ended.output, ended.outcome);
    }

    /// Takes an output of `exec` or `wait`: a header, and then each text that the script has printed.
    fn output(&mut self, id: &str, output: &Json, run: &mut Run, sessions: &mut Sessions) {
        let mut texts = output.listed().iter().filter_map(part_text);
        let first = texts.next().unwrap_or_default();
        let (header, rest) = first.split_once("Output:\n").unwrap_or((first, ""));
        let Some(cell) = self.cells.get_mut(id) else { return };
        cell.printed
            .extend(Some(rest).filter(|rest| !rest.is_empty()).into_iter().chain(texts).map(str::to_owned));
        if let Some(number) =
            header.lines().next().and_then(|line| line.strip_prefix("Script running with cell ID "))
        {
            self.numbers.insert(number.trim().into(), id.into());
        } else if let Some(cell) = self.cells.remove(id) {
            self.end(cell, header, run, sessions);
        }
    }

    fn end(&self, cell: Cell, header: &str, run: &mut Run, sessions: &mut Sessions) {
        let stopped = codex::outcome(header).filter(|outcome| outcome.failed());
        let error = cell
            .printed
            .last()
            .and_then(|text| text.strip_prefix("Script error:"))
            .filter(|_| stopped.is_some());
        let results = cell.script.results(&cell.printed[..cell.printed.len() - usize::from(error.is_some())]);
        let whole = || if cell.printed.is_empty() { header.into() } else { cell.printed.join("\n") };
        let open = |(id, result): (&Option<String>, &Returned)| {
            result.output.is_none() && id.as_deref().is_some_and(|id| run.awaits(id))
        };
        // Text that cannot be traced goes to the last call that it may have come from.
        let last = cell.ids.iter().zip(&results).rposition(open).filter(|_| cell.own_id.is_none());
        for (at, (call, result)) in cell.script.calls.iter().zip(&results).enumerate() {
            let Some(id) = cell.ids[at].as_deref().filter(|id| run.awaits(id)) else { continue };
            let output = result.output.clone().or_else(|| (last == Some(at)).then(whole)).unwrap_or_default();
            let is_command = call.tool == "exec_command";
            if call.tool == "write_stdin" {
                let started = call.session_of.and_then(|starter| results.get(starter)?.session.clone());
                sessions.polled(
                    &started.unwrap_or_else(|| session_in(&call.input)),
                    &output,
                    result.exit_code,
                    run,
                );
            }
            let outcome = match (result.exit_code, result.is_error, &result.session) {
                (Some(code), ..) => Outcome::of_exit(code),
                (_, Some(is_error), _) => Outcome::of_exit(is_error.into()),
                (.., Some(session)) if is_command => {
                    sessions.start(session, id, &output);
                    continue;
                }
                (.., Some(_)) => Outcome::Succeeded,
                _ if let Some(by_user) = stopped.filter(|outcome| outcome.hint().is_some()) => by_user,
                // A command's exit status raises no error, so the script may have failed after it.
                _ if let (Some(error), 1) = (error, results.len()) => {
                    let thrown = if is_command { Outcome::Unknown } else { Outcome::Failed };
                    codex::outcome(error.trim_start()).filter(|outcome| outcome.failed()).unwrap_or(thrown)
                }
                _ if is_command && self.is_paginated => continue,
                _ => Outcome::Unknown,
            };
            run.result(id, output, outcome);
        }
        if let Some(id) = &cell.own_id {
            let ended = if cell.script.is_opaque { Outcome::Unknown } else { Outcome::Succeeded };
            run.result(id, whole(), stopped.unwrap_or(ended));
        }
    }
}
