"""Runs one test, and says how it ended."""

from __future__ import annotations

import os
import platform
import sys
import unittest
from typing import Any, Literal, NamedTuple

from .. import faults, origin
from ..pytest.marks import Mark
from ..pytest.outcomes import Failed, Skipped, XFailed, unsupported
from .fixtures import Request, Session, Test


class Outcome(NamedTuple):
    #: An expected failure counts as skipped.
    kind: Literal["passed", "failed", "skipped"]
    reason: str = ""


_PASSED = Outcome("passed")


def of_error(error: BaseException) -> Outcome:
    if isinstance(error, (Skipped, XFailed, unittest.SkipTest)):
        if place := origin.raised_in_workspace(error):
            return Outcome("failed", f"the workspace's code skipped it, at {place}")
        return Outcome("skipped", str(error))
    return Outcome("failed", faults.failure(error))


def _holds(mark: Mark, test: Test) -> bool:
    def true(condition: object) -> bool:
        if isinstance(condition, str):
            return bool(eval(condition, {"os": os, "sys": sys, "platform": platform, **vars(test.module)}))
        return bool(condition)

    conditions = [mark.kwargs["condition"]] if "condition" in mark.kwargs else mark.args
    return not conditions or any(map(true, conditions))


def run(session: Session, test: Test) -> Outcome:
    expected: dict[str, Any] | None = None
    try:
        for mark in test.marks:
            if mark.name == "skip" or (mark.name == "skipif" and _holds(mark, test)):
                raise Skipped(mark.kwargs.get("reason", ""))
            if mark.name == "xfail" and expected is None and _holds(mark, test):
                expected = mark.kwargs
            if mark.name == "filterwarnings" and any(it.startswith("error") for it in mark.args):
                unsupported('`filterwarnings("error")`')
        if expected and not expected.get("run", True):
            raise XFailed(expected.get("reason", ""))
        _call(session, test)
    except BaseException as error:
        outcome = of_error(error)
        if expected is not None and isinstance(error, expected.get("raises") or BaseException):
            return Outcome("skipped", expected.get("reason", ""))
        return outcome
    return (
        Outcome("failed", "it passed, against a strict `xfail`")
        if expected and expected.get("strict")
        else _PASSED
    )


def _call(session: Session, test: Test) -> None:
    instance = None
    if test.cls:
        instance = test.cls(test.name) if issubclass(test.cls, unittest.TestCase) else test.cls()
    arguments = {}
    if test.wanted:
        request = Request(session, test, instance)
        values = {name: request.getfixturevalue(name) for name in test.wanted}
        arguments = {name: values[name] for name in test.arguments}
    if isinstance(instance, unittest.TestCase):
        result: Any = _Result()
        instance.run(result)
        for error in result.errors + result.skips:
            raise error
    elif (getattr(instance, test.name) if test.cls else test.function)(**arguments) is False:
        faults.stop(f"`{test.label}` returns False, which pytest counts as a pass; use `assert`")


class _Result:
    """Hears from a `unittest.TestCase` how it went."""

    failfast = False

    def __init__(self) -> None:
        self.errors: list[BaseException] = []
        self.skips: list[BaseException] = []

    def addError(self, test: object, info: tuple[object, BaseException, object]) -> None:
        (self.skips if of_error(info[1]).kind == "skipped" else self.errors).append(info[1])

    addFailure = addError

    def addSubTest(
        self, test: object, part: object, info: tuple[object, BaseException, object] | None
    ) -> None:
        if info:
            self.addError(test, info)

    def addSkip(self, test: object, reason: str) -> None:
        # unittest calls this while it handles the `SkipTest`, unless a decorator skipped the test.
        self.addError(test, (None, sys.exc_info()[1] or Skipped(reason), None))

    def addExpectedFailure(self, test: object, info: tuple[object, BaseException, object]) -> None:
        of_error(info[1])
        self.skips.append(XFailed())

    def addUnexpectedSuccess(self, test: object) -> None:
        self.errors.append(Failed("it passed, against `expectedFailure`"))

    def _ignore(self, *_: object) -> None:
        pass

    startTest = stopTest = addSuccess = addDuration = _ignore
