//! Asks about every call, in words that turn on the history and on what the call runs.

use sprag_sdk::{Call, History, Verdict, rule};

#[rule]
fn judge(call: &Call, history: &History) -> Verdict {
    let failed = history.calls(call.tool()).filter(|earlier| earlier.failed()).count();
    let programs: Vec<_> = call.commands().iter().map(|command| command.program()).collect();
    Verdict::ask(format!("{failed} calls of {} failed; it runs {programs:?}", call.tool()))
}
