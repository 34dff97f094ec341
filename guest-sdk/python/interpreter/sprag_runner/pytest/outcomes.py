"""The ways in which a test ends early, or expects something to go wrong."""

from __future__ import annotations

import importlib
import re
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import ModuleType, TracebackType
from typing import Any, NoReturn

from .. import faults, origin

Expected = type[BaseException] | tuple[type[BaseException], ...]
Pattern = str | re.Pattern[str]


def unsupported(what: str) -> NoReturn:
    faults.refuse(f"{what} is not in the part of pytest that Sprag supports; write the test without it")


# As in pytest, `except Exception` catches none of these.
class Failed(BaseException):
    pass


class Skipped(BaseException):
    pass


class XFailed(Failed):
    pass


class _Ending:
    def __init__(self, exception: type[BaseException]) -> None:
        self.Exception = exception

    def __call__(
        self, reason: str = "", pytrace: bool = True, *, msg: str = "", allow_module_level: bool = False
    ) -> NoReturn:
        raise self.Exception(reason or msg)


fail, skip, xfail = _Ending(Failed), _Ending(Skipped), _Ending(XFailed)


def importorskip(modname: str, minversion: str | None = None, reason: str | None = None) -> ModuleType:
    if minversion:
        unsupported("`importorskip` with `minversion`")
    try:
        return importlib.import_module(modname)
    except ModuleNotFoundError as error:
        # The agent's module is there, and broken.
        if origin.raised_in_workspace(error):
            raise
        skip(reason or f"could not import {modname!r}")


class ExceptionInfo:
    """The context manager of `raises`, and what it caught."""

    value: BaseException

    def __init__(self, expected: Expected, pattern: Pattern | None) -> None:
        self._expected, self._pattern = expected, pattern

    def __class_getitem__(cls, item: object) -> type[ExceptionInfo]:
        return cls

    def __enter__(self) -> ExceptionInfo:
        return self

    def __exit__(self, kind: object, error: BaseException | None, tb: TracebackType | None) -> bool:
        if error is None:
            fail(f"DID NOT RAISE {getattr(self._expected, '__name__', self._expected)}")
        if not isinstance(error, self._expected):
            return False
        self.value, self.type, self.typename, self.tb = error, type(error), type(error).__name__, tb
        return self._pattern is None or self.match(self._pattern)

    def match(self, pattern: Pattern) -> bool:
        text = "\n".join([str(self.value), *getattr(self.value, "__notes__", [])])
        if not re.search(pattern, text):
            raise AssertionError(f"{pattern!r} does not match {text!r}")
        return True

    def errisinstance(self, kind: Expected) -> bool:
        return isinstance(self.value, kind)

    def __getattr__(self, name: str) -> NoReturn:
        if name.startswith("_") or name in ("value", "type"):
            raise AttributeError(name)
        unsupported(f"`ExceptionInfo.{name}`")


def raises(expected_exception: Expected, *call: Any, **options: Any) -> ExceptionInfo:
    if call:
        function: Callable[..., object] = call[0]
        with ExceptionInfo(expected_exception, None) as caught:
            function(*call[1:], **options)
        return caught
    for option in options.keys() - {"match"}:
        unsupported(f"`raises` with `{option}`")
    return ExceptionInfo(expected_exception, options.get("match"))


@contextmanager
def warns(
    expected_warning: type[Warning] = Warning, *, match: Pattern = ""
) -> Iterator[list[warnings.WarningMessage]]:
    with warnings.catch_warnings(record=True) as seen:
        warnings.simplefilter("always")
        yield seen
    if not any(
        issubclass(it.category, expected_warning) and re.search(match, str(it.message)) for it in seen
    ):
        fail(f"DID NOT WARN {expected_warning}")
