//! Workload W: three clauses of the airline's policy, two of which need the history.

use std::borrow::Cow;

use serde::Deserialize;
use sprag_sdk::{Call, History, Verdict, rule};

#[derive(Deserialize)]
struct Booking<'a> {
    passengers: Vec<serde::de::IgnoredAny>,
    #[serde(borrow)]
    payment_methods: Vec<Payment<'a>>,
}

#[derive(Deserialize)]
struct Payment<'a> {
    #[serde(borrow)]
    payment_id: Cow<'a, str>,
}

/// Both a change that is asked for and a reservation that was shown.
#[derive(Deserialize)]
struct Reservation<'a> {
    #[serde(borrow)]
    reservation_id: Cow<'a, str>,
    #[serde(borrow, default)]
    cabin: Cow<'a, str>,
    #[serde(borrow, default)]
    flights: Vec<Leg<'a>>,
}

#[derive(Deserialize, PartialEq)]
struct Leg<'a> {
    #[serde(borrow)]
    flight_number: Cow<'a, str>,
    #[serde(borrow)]
    date: Cow<'a, str>,
}

#[rule(tools = ["book_reservation", "cancel_reservation", "update_reservation_*"])]
fn judge(call: &Call, history: &History) -> Verdict {
    if call.tool() == "book_reservation" {
        let booking: Booking = call.input_as().expect("a booking");
        let paid = |kind| booking.payment_methods.iter().filter(|by| by.payment_id.starts_with(kind)).count();
        let over = booking.passengers.len() > 5
            || paid("certificate_") > 1
            || paid("credit_card_") > 1
            || paid("gift_card_") > 3;
        return if over { Verdict::deny("Too many passengers or payment methods.") } else { Verdict::Allow };
    }
    let change: Reservation = call.input_as().expect("a change");
    let shown = history
        .calls("*_reservation*")
        .rev()
        .filter(|earlier| matches!(earlier.tool(), "get_reservation_details" | "book_reservation"))
        .filter(|earlier| earlier.output().is_some_and(|output| output.contains(&*change.reservation_id)))
        .filter_map(|earlier| earlier.output_as::<Reservation>().ok())
        .find(|shown| shown.reservation_id == change.reservation_id);
    let changes_flights = call.tool() == "update_reservation_flights";
    match shown {
        None => Verdict::deny("Look the reservation up first."),
        Some(shown)
            if changes_flights && shown.cabin == "basic_economy" && shown.flights != change.flights =>
        {
            Verdict::deny("The flights of a basic economy reservation cannot be changed.")
        }
        Some(_) => Verdict::Allow,
    }
}
