"""The flights of a basic economy reservation cannot be changed."""

import json

from sprag import deny, rule


def legs(booking):
    return [(flight.get("flight_number"), flight.get("date")) for flight in booking.get("flights", [])]


@rule(tools=["update_reservation_flights"])
def judge(call, history):
    for earlier in reversed(history.calls("get_reservation_details")):
        if earlier.succeeded and earlier.input["reservation_id"] == call.input["reservation_id"]:
            shown = json.loads(earlier.output)
            if shown["cabin"] == "basic_economy" and legs(shown) != legs(call.input):
                return deny("The flights of a basic economy reservation cannot be changed.")
            break
