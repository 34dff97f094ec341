"""The date, and time zones.

Where an episode recorded no time, reading the clock ends the run as unreplayable. Much code reads it
only to time itself or to stamp a log, and no answer depends on the date then, so that goes on working.
"""

from __future__ import annotations

import io
import operator
import sys
import time
import zoneinfo
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any, NoReturn

from wit_world.imports import runner as host

_real_time, _real_time_ns = time.time, time.time_ns

#: These put the time into log lines and the headers of archives.
_STAMPERS = ("gzip", "logging", "tarfile", "zipfile")
#: 1 January 2025, which is also the date of every file.
_STAMP_SECONDS = 1_735_689_600


def _needs_date(*args: object) -> NoReturn:
    _real_time()
    raise AssertionError("the host ends a run that reads a clock with no time")


def _between(compare: Callable[[float, float], object]) -> Callable[[_Moment, object], object]:
    return lambda self, other: compare(self._since, other._since) if type(other) is _Moment else _needs_date()


class _Moment:
    """A reading of the clock on an unknown date. Only its distance from another reading is known."""

    __slots__ = ("_since",)

    def __init__(self, since: float) -> None:
        self._since = since

    def __add__(self, other: object) -> _Moment:
        return _Moment(self._since + other) if isinstance(other, (int, float)) else _needs_date()

    def __sub__(self, other: Any) -> object:
        # A plain number may be a date, so what is left after taking it away is still unknown.
        return self._since - other._since if type(other) is _Moment else self + -other

    __radd__ = __add__


for _name in "lt le gt ge eq ne".split():
    setattr(_Moment, f"__{_name}__", _between(getattr(operator, _name)))
for _name in """abs bool ceil divmod float floor floordiv format getattr hash index int mod mul neg pos pow
        rdivmod reduce_ex repr rfloordiv rmod rmul round rpow rsub rtruediv str truediv trunc""".split():
    setattr(_Moment, f"__{_name}__", _needs_date)


def _hiding_class(self: _Moment, name: str) -> object:
    """`isinstance` and `json` ask for the class, and would find that this is no number."""
    return _needs_date() if name == "__class__" else object.__getattribute__(self, name)


setattr(_Moment, "__getattribute__", _hiding_class)  # noqa: B010


def _time() -> Any:
    return _real_time() if host.has_time() else _Moment(time.monotonic())


def _time_ns() -> Any:
    return _real_time_ns() if host.has_time() else _Moment(time.monotonic_ns())


def _stamp() -> float:
    return _real_time() if host.has_time() else _STAMP_SECONDS + time.monotonic()


def _load_zone(key: str) -> io.BytesIO:
    if (data := host.time_zone(key)) is None:
        raise zoneinfo.ZoneInfoNotFoundError(f"No time zone found with key {key}")
    return io.BytesIO(data)


def install() -> None:
    stamping = SimpleNamespace(**vars(time) | {"time": _stamp, "time_ns": lambda: int(_stamp() * 1e9)})
    for name in _STAMPERS:
        vars(sys.modules[name]).update(time=stamping)
    vars(time).update(time=_time, time_ns=_time_ns)
    zoneinfo.reset_tzpath(())
    vars(sys.modules["zoneinfo._common"]).update(load_tzdata=_load_zone)
    vars(zoneinfo).update(available_timezones=lambda: set(host.time_zones()))
