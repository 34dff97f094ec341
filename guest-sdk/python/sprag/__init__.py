"""Write Sprag rules and checkers in Python.

A rule judges one tool call, and a checker scores one episode. Each stays an ordinary function, so it
is tested without wasm:

>>> @rule(tools=["deploy"])
... def judge(call, history):
...     runs = history.calls("run_tests")
...     if not runs or not runs[-1].succeeded:
...         return deny("Get the tests passing first.")
>>> judge(Call("deploy"), History(Call("run_tests").succeeding("12 passed")))
>>> judge(Call("deploy"), History())
deny('Get the tests passing first.')
"""

from ._answers import ABSTAIN, FAIL, PASS, Score, Verdict, allow, ask, deny, fail
from ._call import Call
from ._declare import checker, rule
from ._history import Episode, History, Message
from ._shell import Command, Path

__all__ = [
    "ABSTAIN",
    "FAIL",
    "PASS",
    "Call",
    "Command",
    "Episode",
    "History",
    "Message",
    "Path",
    "Score",
    "Verdict",
    "allow",
    "ask",
    "checker",
    "deny",
    "fail",
    "rule",
]
