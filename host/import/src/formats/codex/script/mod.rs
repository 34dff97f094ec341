//! Works out which tools a piece of JavaScript calls, without running it.
//!
//! In code mode Codex has one tool, `exec`, whose input is a script such as
//! `const r = await tools.exec_command({cmd: "ls"}); text(r.output)`. The rollout holds that script and what it
//! printed. [`Script::of`] finds the calls, and [`Script::results`] traces the printed text back to them.

mod builtins;
mod evaluate;
mod literals;
mod printed;
mod syntax;
mod value;

use serde_json::Value;

use printed::Print;
pub use printed::Returned;

#[derive(Debug, Default)]
pub struct Script {
    pub calls: Vec<ToolCall>,
    /// It may make calls that are not in `calls`, or with arguments that are not there.
    pub is_opaque: bool,
    prints: Vec<Print>,
}

#[derive(Debug, PartialEq)]
pub struct ToolCall {
    pub tool: String,
    /// Without the fields that are known only at run time.
    pub input: Value,
    /// False if it depends on a condition that is known only at run time.
    pub is_certain: bool,
    /// The earlier call whose running command it turns to, as in `{session_id: r.session_id}`.
    pub session_of: Option<usize>,
}

impl Script {
    pub fn of(source: &str) -> Self {
        let script = syntax::parse(source).and_then(|program| evaluate::run(&program, source.len()));
        script.unwrap_or(Self { is_opaque: true, ..Self::default() })
    }
}

#[cfg(test)]
mod tests;
