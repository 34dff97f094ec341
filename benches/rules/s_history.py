"""A heavier rule for the sessions of workload S, which reads paths, patterns and the history."""

import re

from sprag import Call, History, Verdict, ask, rule

TEST_FILE = re.compile(r"(^|/)tests?/|_test\.\w+$|\.test\.\w+$")


@rule
def judge(call: Call, history: History) -> Verdict | None:
    if not any(TEST_FILE.search(path) for path in call.writes):
        return None
    for earlier in reversed(history.calls()):
        if any("test" in command.operands for command in earlier.commands):
            return (
                ask("The tests are failing, so a person approves edits to them.") if earlier.failed else None
            )
    return None
