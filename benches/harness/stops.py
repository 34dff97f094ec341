"""The hook at an agent's stop, in synthetic git repositories."""

import itertools
import json
import time
from collections.abc import Iterator

from . import peers
from .bench import Bench
from .timing import Finished, Row, Sample, race, run, timed

LARGE_TREE, USUAL_TREE, FILES_A_FOLDER = 200_000, 5_000, 50
TESTS = [peers.SYSTEM_PYTHON, "-B", "-m", "unittest", "discover", "-v", "-s", "tests", "-t", "."]
TEST = """import unittest
from price import price

class Price(unittest.TestCase):
    def test_price(self):
        self.assertEqual(price(), 3)
"""
CHECKER = """from pathlib import Path

def test_has_a_price():
    assert "def price" in Path("price.py").read_text()
"""
GIT = ["git", "-c", "user.name=Bench", "-c", "user.email=bench@example.invalid", "-c", "gc.auto=0"]


class Project:
    """A committed tree with a tracked checker, and one session in it."""

    def __init__(self, bench: Bench, files: int) -> None:
        self.folder = bench.scratch / f"tree-{files}"
        self.binary, self.store = bench.binary, bench.scratch / f"stops-{files}"
        self.edits = itertools.count()
        for number in range(files // FILES_A_FOLDER):
            folder = self.folder / f"packages/p{number // 50}/m{number}"
            folder.mkdir(parents=True)
            for file in range(FILES_A_FOLDER):
                (folder / f"f{file}.js").touch()
        (self.folder / "tests").mkdir()
        for name, text in {
            "tests/__init__.py": "",
            "tests/test_price.py": TEST,
            "priced.py": CHECKER,
        }.items():
            (self.folder / name).write_text(text)
        self.edit()
        for arguments in (["init"], ["add", "."], ["commit", "-qm", "Begin"]):
            run([*GIT, *arguments], cwd=self.folder)
        self.sprag("init")
        self.sprag("track", "priced.py")

    def sprag(self, *arguments: str, given: str = "") -> Finished:
        return run([self.binary, *arguments, "--store", self.store], given=given, cwd=self.folder)

    def track_tests(self) -> None:
        self.sprag("track", "tests", "--run", " ".join(TESTS))

    def edit(self) -> None:
        (self.folder / "price.py").write_text(f"def price():\n    return 3  # {next(self.edits)}\n")

    def send(self, event: str, **fields: object) -> Sample:
        given = json.dumps({"hook_event_name": event, "session_id": "s", "cwd": str(self.folder), **fields})
        finished = self.sprag("hook", "claude-code", given=given)
        if json.loads(finished.output) != {}:
            raise SystemExit(f"the answer to {event} is {finished.output}")
        return timed(finished)

    def idle_turn(self) -> Sample:
        self.send("UserPromptSubmit", prompt="Look.")
        return self.send("Stop")

    def editing_turn(self) -> Sample:
        call = {
            "tool_name": "Write",
            "tool_use_id": str(time.time()),
            "tool_input": {"file_path": "price.py"},
        }
        self.send("UserPromptSubmit", prompt="Edit.")
        self.send("PreToolUse", **call)
        self.edit()
        self.send("PostToolUse", **call, tool_response="")
        return self.send("Stop")


def rows(bench: Bench) -> Iterator[Row]:
    large = Project(bench, LARGE_TREE)

    def idle_stop() -> tuple[float, float]:
        contenders = {"git": lambda: timed(run(["git", "status"], cwd=large.folder)), "stop": large.idle_turn}
        found = race(contenders, bench.rounds)
        return found["stop"].seconds, found["stop"].seconds / found["git"].seconds

    seconds, ratio = idle_stop()
    yield Row(f"A stop with nothing changed, in {LARGE_TREE:,} files with a tracked checker", seconds, " s")
    yield Row("Over `git status`", ratio, at_most=2)
    large.track_tests()
    seconds, ratio = idle_stop()
    yield Row("The same with a tracked suite too", seconds, " s")
    yield Row("Over `git status`", ratio, at_most=2)

    usual = Project(bench, USUAL_TREE)
    usual.track_tests()
    contenders = {"alone": lambda: timed(run(TESTS, cwd=usual.folder)), "stop": usual.editing_turn}
    found = race(contenders, bench.rounds * 3)
    added = found["stop"].seconds - found["alone"].seconds
    yield Row(
        f"What a stop adds to one run of a suite, after an edit in {USUAL_TREE:,} files",
        added,
        " s",
        at_most=0.3,
    )
