"""Runs the code that most judgements run, before the interpreter is frozen.

CPython specialises an instruction once it has run twice, and caches what it looks up in a type. Every
judgement starts from the frozen interpreter, so without this each would do that work again.
"""

from __future__ import annotations

import collections
import configparser
import csv
import json
import os
import re
import shlex
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import componentize_py_runtime as runtime
import tomllib
from sprag_runner import asserts, faults, script, suite, survey

from sprag import Call, History, Verdict, deny

#: Enough for an instruction that could not be specialised at first to be tried again.
_ROUNDS = 20

#: What the host answers, which cannot be called yet.
_ANSWERS = {
    "calls": [1, 5],
    "command": '{"program":"git","args":["push","-f"],"flags":["-f"],"operands":[0]}',
    "input": '{"name":"a","items":[1,2.5,null]}',
    "output": '{"name":"a"}',
    "paths": '{"reads":[],"writes":[{"path":"a/b","location":"inside"}]}',
    "printed": "",
    "programs": ["git"],
    "tool": "a",
}

_TESTS = b"""
import pytest

@pytest.fixture
def number():
    return 1

def test_passes():
    assert len([1]) == 1

def test_fails(number):
    assert number == 2, "a reason"

@pytest.mark.parametrize("text", ["a", "b"])
def test_each(text):
    with pytest.raises(ValueError):
        int(text)
"""


def _rule(call: Call, history: History) -> Verdict | None:
    for command in call.commands:
        _ = command.program, command.subcommand, command.has_flag("-f"), command.value("-m")
    for path in call.writes:
        _ = path.under("a"), path.name, path.inside
    for earlier in (*history.calls("a"), *reversed(history.calls("a")), history.calls("a")[-1]):
        _ = earlier.tool, earlier.input, earlier.output_json, earlier.succeeded, earlier.failed
    _ = history.latest("a", name="a"), call.mentions("b"), bool(history.calls())
    return deny("a") if call.tool and call.input else None


def _script() -> None:
    # Nothing here lists a folder or asks for a file's details, which differ from machine to machine.
    path = Path("/0") / "sample"
    path.write_text("a,b\n1,2\n3,4\n", encoding="utf-8")
    with open(str(path), newline="", encoding="utf-8") as file:
        _ = list(csv.DictReader(file)), path.read_text().splitlines(), path.read_bytes()
    _ = Path("/0/none").is_file(), Path("/0/none").exists(), os.path.join("a", "b"), path.name, path.parent
    _ = json.loads('{"a": [1]}'), json.dumps({"a": [1]}), re.search("a", "a"), re.fullmatch("a", "a")
    _ = collections.Counter("aba").most_common(), shlex.split("a 'b c'"), tomllib.loads('[a]\nb = "c"\nd = 1')
    (settings := configparser.ConfigParser()).read_string("[a]\nb = c\n")
    _ = settings["a"]["b"]
    hear = script.reward_watcher("/logs/verifier", print)
    for event in "open", "exec":
        hear(event, ("a", "r", 0))
    script.refuse_usage_error(script.Arguments(), None, "")


def run(judge: Callable[[Any], object]) -> None:
    """`judge` makes a judgement with the rule that it is given."""

    def answer(*args: object) -> Any:
        return _ANSWERS[sys._getframe(1).f_code.co_name]

    tests = asserts.compile_explained(survey.parse(f"{faults.root}sample.py", _TESTS))
    real, runtime.call_import = runtime.call_import, answer
    for _ in range(_ROUNDS):
        judge(_rule)
        _script()
        suite.run([tests])
        del sys.modules["sample"]
    runtime.call_import = real
