"""`pytest.approx`, for numbers and for flat sequences and mappings of them."""

from __future__ import annotations

import builtins
import math
from collections.abc import Mapping, Sized
from datetime import datetime, timedelta
from decimal import Decimal
from numbers import Complex
from typing import Any

from .outcomes import unsupported


def _is_number(value: object) -> bool:
    return isinstance(value, (float, int, Decimal, Complex)) and not isinstance(value, bool)


def _is_sequence(value: object) -> bool:
    return hasattr(value, "__getitem__") and isinstance(value, Sized) and not isinstance(value, (str, bytes))


class approx:
    # With these, a numpy array leaves the comparison to this class.
    __array_ufunc__ = None
    __array_priority__ = 100

    def __init__(self, expected: Any, rel: Any = None, abs: Any = None, nan_ok: bool = False) -> None:
        if isinstance(expected, (datetime, timedelta)):
            unsupported("`approx` of a time")
        if hasattr(expected, "tolist"):
            expected = expected.tolist()
        elif isinstance(expected, (set, frozenset)):
            raise TypeError("pytest.approx() only supports ordered sequences")
        elif _is_sequence(expected):
            values = expected.values() if isinstance(expected, Mapping) else expected
            if any(isinstance(value, type(expected)) for value in values):
                raise TypeError("pytest.approx() does not support nested data structures")
            expected = expected if isinstance(expected, Mapping) else tuple(expected)
        self.expected, self.rel, self.abs, self.nan_ok = expected, rel, abs, nan_ok

    def __eq__(self, actual: Any) -> bool:
        expected = self.expected
        actual = actual.tolist() if hasattr(actual, "tolist") else actual
        if isinstance(expected, Mapping):
            same_keys = isinstance(actual, Mapping) and actual.keys() == expected.keys()
            return same_keys and all(self._near(actual[key], value) for key, value in expected.items())
        if isinstance(expected, tuple):
            same_length = isinstance(actual, Sized) and len(actual) == len(expected)
            return same_length and all(map(self._near, actual, expected))
        return self._near_throughout(actual, expected)

    def _near_throughout(self, actual: Any, expected: Any) -> bool:
        """For what were arrays, of any depth."""
        if not isinstance(expected, list):
            return self._near(actual, expected)
        same_length = _is_sequence(actual) and len(actual) == len(expected)
        return same_length and all(map(self._near_throughout, actual, expected))

    def _near(self, actual: Any, expected: Any) -> bool:
        if isinstance(expected, bool) and not isinstance(actual, bool):
            return False
        if actual == expected:
            return True
        if not _is_number(expected) or not (_is_number(actual) or isinstance(actual, bool)):
            return False
        size = builtins.abs(expected)
        if math.isnan(size):
            return self.nan_ok and math.isnan(builtins.abs(actual))
        return not math.isinf(size) and bool(builtins.abs(expected - actual) <= self._tolerance(size))

    def _tolerance(self, size: Any) -> Any:
        number = Decimal if isinstance(size, Decimal) else float
        absolute = number("1e-12") if self.abs is None else self.abs
        relative = (number("1e-6") if self.rel is None else self.rel) * size
        if not (absolute >= 0 and relative >= 0):
            raise ValueError("a tolerance cannot be negative or NaN")
        return absolute if self.rel is None and self.abs is not None else max(relative, absolute)

    def __bool__(self) -> bool:
        raise AssertionError("approx() is not supported in a boolean context; compare it with `==`")

    def __repr__(self) -> str:
        return f"approx({self.expected!r})"
