use sprag_sdk::{Call, History, Verdict, rule};

#[rule(tools = ["send"])]
fn judge(_call: &Call, history: &History) -> Verdict {
    match history.calls("send").filter(|earlier| !earlier.denied()).count() {
        0..3 => Verdict::Allow,
        _ => Verdict::deny("Send three at most."),
    }
}
