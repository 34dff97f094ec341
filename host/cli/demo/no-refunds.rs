use sprag_sdk::{Call, History, Verdict, rule};

#[rule(tools = ["refund"])]
fn judge(_call: &Call, _history: &History) -> Verdict {
    Verdict::deny("Refunds caused failures. Hand the case to a person.")
}
