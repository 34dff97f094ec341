from sprag import deny, rule


@rule(tools=["cancel_reservation"])
def judge(call, history):
    if sum(earlier.succeeded for earlier in history.calls("cancel_reservation")) >= 3:
        return deny("Cancel three reservations at most.")
