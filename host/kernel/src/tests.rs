mod brute_force;
mod calls;
mod checks;
mod file;

use std::collections::BTreeMap;

use serde_json::{Value, json};
use sprag_model::shell::Place;

use crate::{Decision, Envelope, Measured, State};

const EXAMPLE: &str = include_str!("tests/example.toml");
const ROOT: &str = "/w/app";

/// Nothing is sent after a secret was read.
const SECRETS: &str = r#"
presets = ["files", "codex"]
allow = { read = ["."], write = ["."], hosts = ["*"] }
facts.tainted.set_by = { reads = "secrets" }
guard = [{ action = { contacts = "*" }, forbids = "tainted" }]
law = [{ name = "no leak", never = [{ reads = "secrets" }, { contacts = "*" }] }]
[tools]
grep = { searches = "path" }
send = { contacts = "url" }
upload = { reads = "path", contacts = "url" }
"#;

fn parse(text: &str) -> Envelope {
    Envelope::parse(text).unwrap_or_else(|error| panic!("{error}\n{text}"))
}

fn edited(text: &str, from: &str, to: &str) -> String {
    assert!(text.contains(from), "{from}");
    text.replacen(from, to, 1)
}

fn write(path: &str, bytes: usize) -> Value {
    json!({"file_path": path, "path": path, "content": "x".repeat(bytes)})
}

/// An episode under way. A refusal is given as the limit that refused.
struct Run {
    envelope: Envelope,
    state: State,
    resolved: BTreeMap<String, String>,
    measured: Measured,
    calls: u32,
    reason: String,
}

impl Run {
    fn new(text: &str) -> Self {
        let (state, resolved, measured, calls, reason) = Default::default();
        Self { envelope: parse(text), state, resolved, measured, calls, reason }
    }

    fn begin(&mut self, tool: &str, input: Value) -> Result<u32, String> {
        let place = Place { root: Some(ROOT), cwd: None, resolved: Some(&self.resolved) };
        self.calls += 1;
        match self.envelope.action(tool, &input, place).decide(&mut self.state, Some(self.measured)) {
            Decision::Permit(permit) => permit.commit(self.calls),
            Decision::Refuse(refusal) | Decision::Unmeasured(refusal) => {
                self.reason = refusal.reason;
                return Err(refusal.limit);
            }
        }
        Ok(self.calls)
    }

    #[track_caller]
    fn allows(&mut self, tool: &str, input: Value) {
        let call = self.begin(tool, input);
        assert!(call.is_ok(), "{}", self.reason);
        self.state.finish(self.calls, true);
    }

    #[track_caller]
    fn refuses(&mut self, limit: &str, tool: &str, input: Value) {
        assert_eq!(self.begin(tool, input), Err(limit.into()), "{}", self.reason);
    }
}
