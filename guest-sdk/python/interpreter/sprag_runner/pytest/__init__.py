"""The part of pytest that checker scripts use. Test files import it as `pytest`.

Anything else is a fault that names it, since a guess could change a verdict.
"""

from __future__ import annotations

from typing import NoReturn

from .approx import approx
from .marks import fixture, mark, param
from .outcomes import ExceptionInfo, fail, importorskip, raises, skip, unsupported, warns, xfail
from .provided import CaptureFixture, MonkeyPatch, TempPathFactory

__all__ = [
    "CaptureFixture",
    "ExceptionInfo",
    "MonkeyPatch",
    "TempPathFactory",
    "approx",
    "fail",
    "fixture",
    "importorskip",
    "mark",
    "param",
    "raises",
    "skip",
    "warns",
    "xfail",
]

#: These serve only in annotations.
FixtureRequest = Config = object


def __getattr__(name: str) -> NoReturn:
    if name.startswith("_"):
        raise AttributeError(name)
    unsupported(f"`pytest.{name}`")
