"""Allows a `git push` only once the tests have passed."""

from sprag import Call, History, Verdict, deny, rule


# `programs` wakes the rule only for shell commands that run git. `tools=["name"]` picks tools.
@rule(programs=["git"])
def judge(call: Call, history: History) -> Verdict | None:
    if not any(command.program == "git" and command.subcommand == "push" for command in call.commands):
        return None
    for earlier in reversed(history.calls("*")):
        if any(command.program == "pytest" for command in earlier.commands):
            if earlier.succeeded:
                return None
            break
    return deny("Get pytest to pass before you push.")
