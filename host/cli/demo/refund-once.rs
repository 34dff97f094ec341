use sprag_sdk::{Call, History, Verdict, rule};

#[rule(tools = ["refund"])]
fn judge(call: &Call, history: &History) -> Verdict {
    let lookup = history.calls("get_order").rfind(|found| found.input()["order"] == call.input()["order"]);
    match lookup.and_then(|found| found.output()) {
        Some(order) if order.contains("refunded") => Verdict::deny("This order was refunded already."),
        _ => Verdict::Allow,
    }
}
