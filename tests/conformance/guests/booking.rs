//! Denies with the time, and with what it finds out about the booking that is cancelled.

use std::time::SystemTime;

use sprag_sdk::serde_json::json;
use sprag_sdk::{Call, History, Verdict, rule};

#[rule]
fn judge(call: &Call, history: &History) -> Verdict {
    let booked = history.latest("book", json!({"seat": call.input()["seat"]})).unwrap();
    assert!(history.latest("book", json!({})).unwrap().output_json().is_null());
    assert!(history.latest("book", json!({"seat": "9Z"})).is_none());
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs();
    let age = call.time().duration_since(booked.time()).unwrap().as_millis();
    let said = history.last_user_message().unwrap().text();
    Verdict::deny(format!("{now} {age} {} {said}", booked.output_json()["fare"]))
}
