"""Runs a file of tests as pytest would, and scores it."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from types import CodeType, ModuleType

from .. import faults, origin, pytest
from ..pytest.outcomes import unsupported
from . import outcome
from .collect import collect
from .fixtures import Session
from .outcome import Outcome

#: How many failures a reason explains, and how many more it names.
_EXPLAINED = 4
_NAMED = 30
_MAX_EXPLANATION = 350


class _Config:
    """What `pytest_configure` is given. Scripts use it to declare their marks."""

    def addinivalue_line(self, name: str, line: str) -> None:
        if name != "markers":
            unsupported(f"the setting `{name}`")

    def __getattr__(self, name: str) -> None:
        unsupported(f"`config.{name}`")


def conftests(entry: str) -> list[str]:
    """Where the `conftest.py` files of a test file may be, the outermost first."""
    parts = entry.removeprefix(faults.root).split("/")[:-1]
    return [faults.root + "/".join([*parts[:depth], "conftest.py"]) for depth in range(len(parts) + 1)]


def execute(code: CodeType, name: str | None = None) -> ModuleType:
    """Runs a file as a module, by default of the file's own name."""
    name = name or code.co_filename.rpartition("/")[2].removesuffix(".py")
    # A test file called `json.py` must not stand in for that module.
    module = ModuleType(name if name in ("__main__", "conftest") or name not in sys.modules else f"_{name}_")
    module.__file__ = faults.seen(code.co_filename)
    sys.modules[module.__name__] = module
    exec(code, vars(module))
    return module


def run(files: Sequence[CodeType]) -> tuple[float, str]:
    """The score and its reason. The last file holds the tests, and the others are its `conftest.py`."""
    sys.modules["pytest"] = pytest
    try:
        modules = []
        for code in files:
            modules.append(execute(code))
            # `from solution import *` must not bring marks that excuse every test.
            if "pytestmark" not in code.co_names:
                vars(modules[-1]).pop("pytestmark", None)
            if code is not files[-1] and (configure := vars(modules[-1]).get("pytest_configure")):
                configure(*[_Config()] * configure.__code__.co_argcount)
        tests = collect(modules)
    except BaseException as error:
        if isinstance(error, SystemExit) and not error.code and not origin.raised_in_workspace(error):
            faults.stop(f"{faults.summary(error)}\nIt exits before any test is collected.")
        return _score([("loading the tests", outcome.of_error(error))])
    if not tests:
        faults.stop("no test was collected; a test is a function `test_...`, alone or in a class `Test...`")
    session, outcomes = Session(), []
    for test, following in zip(tests, [*tests[1:], None], strict=True):
        ended = outcome.run(session, test)
        if session.live or session.errors:
            same_class = following and test.cls and following.cls is test.cls
            for late in session.end_scope("function" if same_class else "class" if following else "session"):
                if (torn := outcome.of_error(late)).kind == "failed" and ended.kind != "failed":
                    ended = torn
        outcomes.append((test.label, ended))
    return _score(outcomes)


def _score(outcomes: list[tuple[str, Outcome]]) -> tuple[float, str]:
    """1 if all that ran passed, and otherwise half the share that did."""
    failed = [(label, it.reason) for label, it in outcomes if it.kind == "failed"]
    passed = sum(it.kind == "passed" for _, it in outcomes)
    if not failed and not passed:
        return 0.0, f"Every test was skipped, so nothing was checked. {outcomes[0][1].reason}".strip()
    if not failed:
        return 1.0, ""
    lines = [f"{len(failed)} of {len(failed) + passed} tests failed."]
    lines += [f"{label}: {reason[:_MAX_EXPLANATION]}" for label, reason in failed[:_EXPLAINED]]
    if rest := [label for label, _ in failed[_EXPLAINED:]]:
        lines.append(f"Also: {', '.join(rest[:_NAMED])}{', ...' * (len(rest) > _NAMED)}")
    return passed / (passed + len(failed)) / 2, "\n".join(lines)
