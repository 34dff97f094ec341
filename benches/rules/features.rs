//! Denies a call that has every feature listed in this module's `when.json`.

use sprag_sdk::serde_json::{self, Value};
use sprag_sdk::{Call, History, Verdict, rule};

fn reservation(call: &Call, history: &History) -> Option<Value> {
    let id = call.input().get("reservation_id")?;
    let mut lookups = history.calls("get_reservation_details");
    let lookup = lookups.rfind(|earlier| earlier.succeeded() && &earlier.input()["reservation_id"] == id)?;
    serde_json::from_str(lookup.output()?).ok()
}

fn feature(name: &str, call: &Call, history: &History) -> Value {
    match name.split_once('.') {
        Some(("input", key)) => call.input()[key].clone(),
        Some((_, key)) => match &reservation(call, history).unwrap_or_default()[key] {
            Value::Array(items) => items.len().into(),
            value => value.clone(),
        },
        None => history.calls(call.tool()).count().into(),
    }
}

#[rule]
fn judge(call: &Call, history: &History) -> Verdict {
    let file = std::fs::read("/module/when.json").expect("the module carries its features");
    let when: Vec<(String, Value)> = serde_json::from_slice(&file).expect("they are pairs of name and value");
    if when.iter().all(|(name, value)| feature(name, call, history) == *value) {
        Verdict::deny("Calls like this one have gone wrong before.")
    } else {
        Verdict::Allow
    }
}
