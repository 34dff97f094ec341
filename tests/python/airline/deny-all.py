from sprag import deny, rule


@rule
def judge(call, history):
    return deny("Do nothing.")
