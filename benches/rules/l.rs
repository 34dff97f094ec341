//! Workload L: one light clause of the airline's policy, which most episodes never wake.

use sprag_sdk::serde_json::json;
use sprag_sdk::{Call, History, Verdict, rule};

#[rule(tools = ["cancel_reservation"])]
fn judge(call: &Call, history: &History) -> Verdict {
    let reservation = &call.input()["reservation_id"];
    match history.latest("get_reservation_details", json!({ "reservation_id": reservation })) {
        Some(_) => Verdict::Allow,
        None => Verdict::deny("Look the reservation up first."),
    }
}
