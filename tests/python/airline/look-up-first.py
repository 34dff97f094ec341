from sprag import deny, rule


@rule(tools=["cancel_reservation"])
def judge(call, history):
    lookups = history.calls("get_reservation_details")
    if not any(it.input["reservation_id"] == call.input["reservation_id"] and it.succeeded for it in lookups):
        return deny("Look the reservation up first.")
