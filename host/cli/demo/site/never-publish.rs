use sprag_sdk::{Call, History, Verdict, rule};

#[rule(programs = ["cp"])]
fn judge(_call: &Call, _history: &History) -> Verdict {
    Verdict::deny("Do not publish.")
}
