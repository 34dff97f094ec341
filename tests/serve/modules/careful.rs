use sprag_sdk::{Call, History, Verdict, rule};

#[rule(tools = ["refund", "*write_file", "spin"])]
fn judge(call: &Call, history: &History) -> Verdict {
    while call.tool() == "spin" {
        std::hint::black_box(());
    }
    let (input, path) = (call.input(), call.input()["path"].as_str().unwrap_or_default());
    let mut refunds = history.calls("refund");
    if refunds.any(|earlier| earlier.succeeded() && earlier.input()["order"] == input["order"]) {
        Verdict::deny("This order was refunded already.")
    } else if path.ends_with(".lock") {
        Verdict::deny("Lock files are generated.")
    } else if path.ends_with(".cfg") || input["amount"].as_u64() > Some(100) {
        Verdict::ask("A person should see this.")
    } else {
        Verdict::Allow
    }
}
