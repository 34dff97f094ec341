//! Its verdict and reason turn on all that a rule can see, so any difference between two views shows.

use std::hash::{DefaultHasher, Hash, Hasher};

use sprag_sdk::{Call, History, Verdict, rule};

#[rule(workspace)]
fn judge(call: &Call, history: &History) -> Verdict {
    let mut seen = DefaultHasher::new();
    (call.tool(), call.input().to_string()).hash(&mut seen);
    for path in call.writes() {
        (path.as_str(), path.inside()).hash(&mut seen);
    }
    for earlier in history.calls("*") {
        (earlier.input().to_string(), earlier.output(), earlier.denied(), earlier.failed()).hash(&mut seen);
    }
    history.messages().for_each(|message| message.text().hash(&mut seen));
    (std::fs::read("/workspace/notes.txt").ok(), std::time::SystemTime::now()).hash(&mut seen);
    let seen = seen.finish();
    match seen % 4 {
        0 => Verdict::deny(seen.to_string()),
        1 => Verdict::ask(seen.to_string()),
        _ => Verdict::Allow,
    }
}
