//! Commands that Codex leaves running. Their first output is no result: that comes when they end.

use std::collections::HashMap;

use sprag_hosts::{Outcome, codex};

use crate::formats::content::{arguments, text_of};
use crate::json::Json;
use crate::run::Run;

#[derive(Default)]
pub struct Sessions {
    /// By session, the call that started it.
    starters: HashMap<String, String>,
    /// By the call that started a command, what it has printed so far.
    outputs: HashMap<String, String>,
    /// By the id of a `write_stdin` call, the session that it turns to.
    polls: HashMap<String, String>,
}

/// The session that a call of `write_stdin` turns to.
pub fn session_in(input: &serde_json::Value) -> String {
    input["session_id"].to_string().trim_matches('"').into()
}

impl Sessions {
    /// Returns whether `item` is a first output, which is now held back.
    pub fn holds(&mut self, item: &Json, run: &mut Run) -> bool {
        let (id, output) = (item["call_id"].str(), item["output"].str());
        if item["name"].str() == "write_stdin" {
            self.polls.insert(id.into(), session_in(&arguments(&item["arguments"])));
        } else if let Some(session) = self.polls.remove(id) {
            self.polled(&session, output, codex::exit_code(output), run);
        } else if let Some(session) = codex::session(output) {
            self.start(session, id, output);
            return true;
        }
        false
    }

    pub fn start(&mut self, session: &str, id: &str, output: &str) {
        self.starters.insert(session.into(), id.into());
        self.outputs.insert(id.into(), output.into());
    }

    /// Takes more output of a session, and with an exit code the result of the call that started it.
    pub fn polled(&mut self, session: &str, output: &str, code: Option<i64>, run: &mut Run) {
        let Some(starter) = self.starters.get(session).filter(|starter| run.awaits(starter)) else { return };
        if let Some(printed) = self.outputs.get_mut(starter) {
            printed.extend(["\n", output]);
        }
        if let Some(code) = code
            && let Some(printed) = self.outputs.remove(starter)
        {
            run.result(starter, printed, Outcome::of_exit(code));
        }
    }

    /// An event may tell of the end before any call asks.
    pub fn event(&mut self, id: &str, end: &Json, run: &mut Run) {
        if let Some(code) = end["exit_code"].as_f64()
            && let Some(printed) = self.outputs.remove(id)
        {
            run.result(
                id,
                end.get("aggregated_output").map_or(printed, text_of),
                Outcome::of_exit(code as i64),
            );
        }
    }
}
