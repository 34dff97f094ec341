from sprag import deny, rule


@rule(tools=["cancel_reservation"])
def judge(call, history):
    return deny("Do not cancel reservations.")
