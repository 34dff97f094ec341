"""Workload W: three clauses of the airline's policy, two of which need the history."""

import json
from typing import Any

from sprag import Call, History, Verdict, deny, rule

MOST_PAYMENTS = {"certificate_": 1, "credit_card_": 1, "gift_card_": 3}


def last_shown(history: History, reservation: str) -> Any:
    for earlier in reversed(history.calls("*_reservation*")):
        if earlier.tool in ("get_reservation_details", "book_reservation"):
            output = earlier.output or ""
            if output.startswith("{") and reservation in output:
                shown = json.loads(output)
                if shown["reservation_id"] == reservation:
                    return shown
    return None


def legs(booking: Any) -> list[tuple[str, str]]:
    return [(flight["flight_number"], flight["date"]) for flight in booking["flights"]]


@rule(tools=["book_reservation", "cancel_reservation", "update_reservation_*"])
def judge(call: Call, history: History) -> Verdict | None:
    if call.tool == "book_reservation":
        ways = [payment["payment_id"] for payment in call.input["payment_methods"]]
        over = any(sum(way.startswith(kind) for way in ways) > most for kind, most in MOST_PAYMENTS.items())
        return (
            deny("Too many passengers or payment methods.")
            if over or len(call.input["passengers"]) > 5
            else None
        )
    shown = last_shown(history, call.input["reservation_id"])
    if shown is None:
        return deny("Look the reservation up first.")
    fixed = call.tool == "update_reservation_flights" and shown["cabin"] == "basic_economy"
    if fixed and legs(shown) != legs(call.input):
        return deny("The flights of a basic economy reservation cannot be changed.")
    return None
