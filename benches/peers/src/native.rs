//! Workload W in plain Rust: the floor for any engine.

use serde::Deserialize;
use serde::de::IgnoredAny;

#[derive(Deserialize)]
pub struct Event {
    pub tool: String,
    pub args: String,
    pub output: String,
}

#[derive(Deserialize)]
pub struct Booking<'a> {
    pub passengers: Vec<IgnoredAny>,
    #[serde(borrow)]
    payment_methods: Vec<Payment<'a>>,
}

#[derive(Deserialize)]
struct Payment<'a> {
    payment_id: &'a str,
}

impl Booking<'_> {
    pub fn paid_by(&self, kind: &str) -> usize {
        self.payment_methods.iter().filter(|by| by.payment_id.starts_with(kind)).count()
    }
}

#[derive(Deserialize)]
pub struct Reservation<'a> {
    pub reservation_id: &'a str,
    #[serde(default)]
    pub cabin: &'a str,
    #[serde(default)]
    pub flights: Vec<Leg<'a>>,
}

#[derive(Debug, Deserialize, PartialEq)]
pub struct Leg<'a> {
    flight_number: &'a str,
    date: &'a str,
}

pub fn is_change(call: &Event) -> bool {
    call.tool == "cancel_reservation" || call.tool.starts_with("update_reservation_")
}

pub fn last_shown<'a>(id: &str, earlier: &'a [Event]) -> Option<Reservation<'a>> {
    let shows = |event: &&Event| matches!(&*event.tool, "get_reservation_details" | "book_reservation");
    let outputs = earlier.iter().rev().filter(shows).filter(|event| event.output.contains(id));
    outputs
        .filter_map(|event| serde_json::from_str::<Reservation>(&event.output).ok())
        .find(|shown| shown.reservation_id == id)
}

fn denies(call: &Event, earlier: &[Event]) -> serde_json::Result<bool> {
    if call.tool == "book_reservation" {
        let booking: Booking = serde_json::from_str(&call.args)?;
        let limits = [("certificate_", 1), ("credit_card_", 1), ("gift_card_", 3)];
        return Ok(booking.passengers.len() > 5
            || limits.into_iter().any(|(kind, most)| booking.paid_by(kind) > most));
    }
    if !is_change(call) {
        return Ok(false);
    }
    let change: Reservation = serde_json::from_str(&call.args)?;
    Ok(last_shown(change.reservation_id, earlier).is_none_or(|shown| {
        call.tool == "update_reservation_flights"
            && shown.cabin == "basic_economy"
            && shown.flights != change.flights
    }))
}

pub fn denied(events: &[Event]) -> serde_json::Result<Vec<usize>> {
    let judged = events.iter().enumerate().map(|(at, call)| Ok(denies(call, &events[..at])?.then_some(at)));
    judged.filter_map(Result::transpose).collect()
}
