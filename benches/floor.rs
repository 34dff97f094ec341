//! Workload W in native Rust, with no sandbox and no store: the floor for any engine.
//!
//! Given a file of episodes, each a list of `{tool, args, output}`, it prints the denied calls and
//! the seconds spent judging. Reading the file is not counted.

use std::time::Instant;

use serde::Deserialize;
use serde::de::IgnoredAny;

#[derive(Deserialize)]
struct Event {
    tool: String,
    args: String,
    output: String,
}

#[derive(Deserialize)]
struct Booking<'a> {
    passengers: Vec<IgnoredAny>,
    #[serde(borrow)]
    payment_methods: Vec<Payment<'a>>,
}

#[derive(Deserialize)]
struct Payment<'a> {
    payment_id: &'a str,
}

#[derive(Deserialize)]
struct Reservation<'a> {
    reservation_id: &'a str,
    #[serde(default)]
    cabin: &'a str,
    #[serde(default)]
    flights: Vec<Leg<'a>>,
}

#[derive(Deserialize, PartialEq)]
struct Leg<'a> {
    flight_number: &'a str,
    date: &'a str,
}

fn denies(call: &Event, earlier: &[Event]) -> serde_json::Result<bool> {
    if call.tool == "book_reservation" {
        let booking: Booking = serde_json::from_str(&call.args)?;
        let paid = |kind| booking.payment_methods.iter().filter(|by| by.payment_id.starts_with(kind)).count();
        let limits = [("certificate_", 1), ("credit_card_", 1), ("gift_card_", 3)];
        return Ok(booking.passengers.len() > 5 || limits.into_iter().any(|(kind, most)| paid(kind) > most));
    }
    if call.tool != "cancel_reservation" && !call.tool.starts_with("update_reservation_") {
        return Ok(false);
    }
    let change: Reservation = serde_json::from_str(&call.args)?;
    let shown = earlier
        .iter()
        .rev()
        .filter(|event| matches!(&*event.tool, "get_reservation_details" | "book_reservation"))
        .filter(|event| event.output.contains(change.reservation_id))
        .filter_map(|event| serde_json::from_str::<Reservation>(&event.output).ok())
        .find(|shown| shown.reservation_id == change.reservation_id);
    Ok(shown.is_none_or(|shown| {
        call.tool == "update_reservation_flights"
            && shown.cabin == "basic_economy"
            && shown.flights != change.flights
    }))
}

fn main() -> anyhow::Result<()> {
    let path = std::env::args().nth(1);
    let path = anyhow::Context::context(path, "this is a part of `python3 benches/run.py`")?;
    let episodes: Vec<Vec<Event>> = serde_json::from_slice(&std::fs::read(path)?)?;
    let started = Instant::now();
    let mut denied = Vec::new();
    for (episode, events) in episodes.iter().enumerate() {
        for (call, event) in events.iter().enumerate() {
            if denies(event, &events[..call])? {
                denied.push((episode, call));
            }
        }
    }
    println!("{}", serde_json::json!({ "seconds": started.elapsed().as_secs_f64(), "denied": denied }));
    Ok(())
}
