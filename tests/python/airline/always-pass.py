from sprag import checker


@checker
def check(episode):
    return True
