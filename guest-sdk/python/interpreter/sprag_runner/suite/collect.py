"""Finds the tests of a module, and makes one for each combination of parameters."""

from __future__ import annotations

import unittest
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from inspect import CO_ASYNC_GENERATOR, CO_COROUTINE, CO_GENERATOR
from types import FunctionType, ModuleType
from typing import Any, NamedTuple

from .. import faults
from ..pytest.marks import Fixture, Mark, Param, argument_names, marks_of
from ..pytest.outcomes import unsupported
from ..pytest.provided import FIXTURES
from . import xunit
from .fixtures import Definition, Test, Visible, needed

_PROVIDED = {name: Definition(fixture) for name, fixture in FIXTURES.items()}


class _Context(NamedTuple):
    """What a test inherits from the modules and classes around it."""

    prefix: str
    fixtures: Visible
    autouse: tuple[str, ...]
    marks: list[Mark]
    module: ModuleType

    def adding(self, names: Mapping[str, object], in_class: bool = False) -> _Context:
        found = {it.name or name: it for name, it in names.items() if isinstance(it, Fixture)}
        if not found:
            return self
        added = {name: Definition(it, in_class, self.fixtures.get(name)) for name, it in found.items()}
        autouse = [name for name in sorted(found) if found[name].autouse and name not in self.autouse]
        return self._replace(fixtures={**self.fixtures, **added}, autouse=(*self.autouse, *autouse))


def collect(modules: Sequence[ModuleType]) -> list[Test]:
    """The tests of the last module. Those before it are `conftest.py` files, the outermost first."""
    module = modules[-1]
    context = _Context("", _PROVIDED, (), marks_of(module), module)
    for each in modules:
        for name in vars(each):
            if name.startswith("pytest_") and (name != "pytest_configure" or each is module):
                unsupported(f"`{name}`")
        if each is module:
            context = context.adding(xunit.of_module(module))
        context = context.adding(vars(each))
    return list(_members(context, None, vars(module)))


def _members(context: _Context, cls: type | None, names: Mapping[str, Any]) -> Iterator[Test]:
    for name, member in list(names.items()):
        if isinstance(member, type):
            if (name.startswith("Test") or issubclass(member, unittest.TestCase)) and _wanted(member):
                yield from _class(context, name, member)
        elif name.startswith("test") and not isinstance(member, Fixture):
            function = getattr(member, "__func__", member)
            if callable(function) and _wanted(function):
                yield from _tests(
                    context, cls, name, function, bool(cls) and not isinstance(member, staticmethod)
                )


def _wanted(member: object) -> bool:
    return bool(getattr(member, "__test__", True)) and not getattr(member, "__abstractmethods__", None)


def _class(context: _Context, name: str, cls: type) -> Iterator[Test]:
    names: dict[str, Any] = {}
    own = [base for base in reversed(cls.__mro__) if base is not object and base is not unittest.TestCase]
    for base in own:
        names = {key: value for key, value in names.items() if key not in vars(base)} | dict(vars(base))
    if issubclass(cls, unittest.TestCase):
        names = dict(sorted(names.items()))
        if "runTest" in names:
            unsupported("`runTest`")
    elif "__init__" in names or "__new__" in names:
        if any(key.startswith("test") for key in names):
            faults.stop(f"the tests of `{name}` would never run, as it has a constructor; use `setup_method`")
        return
    marks = [mark for base in own for mark in marks_of(base)]
    context = context._replace(prefix=f"{context.prefix}{name}::", marks=marks + context.marks)
    yield from _members(context.adding(xunit.of_class(cls), True).adding(names, True), cls, names)


def _tests(context: _Context, cls: type | None, name: str, function: Any, bound: bool) -> Iterator[Test]:
    label = context.prefix + name
    if not isinstance(getattr(function, "__wrapped__", function), FunctionType):
        unsupported(f"a test that is not a function (`{label}`)")
    if getattr(function, "__wrapped__", function).__code__.co_flags & (
        CO_COROUTINE | CO_GENERATOR | CO_ASYNC_GENERATOR
    ):
        unsupported(f"a test that is `async` or yields (`{label}`)")
    marks = marks_of(function) + context.marks
    arguments = () if cls and issubclass(cls, unittest.TestCase) else argument_names(function, bound)
    if not (marks or arguments or context.autouse):
        # Most tests are this plain, and the rest takes longer than many of them do.
        yield Test(label, name, function, cls, context.module, marks, (), [], {}, (), context.fixtures)
        return
    used = [name for mark in marks if mark.name == "usefixtures" for name in mark.args]
    axes = [_Axis(*mark.args, **mark.kwargs) for mark in marks if mark.name == "parametrize"]
    direct = {name for axis in axes for name in axis.names if name not in axis.indirect}
    wanted = needed(label, [*context.autouse, *used, *arguments], context.fixtures, direct)
    given = {name for axis in axes for name in axis.names}
    for unused in sorted(given.difference(wanted)):
        faults.stop(f"`{label}` is parametrized by `{unused}`, which it does not use")
    of_fixtures = [
        _Axis([name], [it if isinstance(it, Param) else (it,) for it in fixture.params], True, fixture.ids)
        for name in wanted
        if name not in given and name != "request"
        if (fixture := context.fixtures[name].fixture).params is not None
    ]
    cases: list[tuple[list[str], dict[str, Any], list[Mark]]] = [([], {}, marks)]
    for axis in of_fixtures + axes:
        cases = [
            ([*ids, id], values | dict(zip(axis.names, it.values, strict=False)), [*it.marks, *marks])
            for ids, values, marks in cases
            for id, it in axis.cases
        ]
    for ids, values, marks in cases:
        full = f"{label}[{'-'.join(ids)}]" if ids else label
        yield Test(
            full,
            name,
            function,
            cls,
            context.module,
            marks,
            arguments,
            wanted,
            values,
            direct,
            context.fixtures,
        )


class _Axis:
    """One `parametrize` mark, or the `params` of one fixture. The arguments are pytest's."""

    def __init__(
        self,
        argnames: str | Sequence[str],
        argvalues: Iterable[Any],
        indirect: bool | Sequence[str] = False,
        ids: Callable[[Any], object] | Iterable[object] | None = None,
        scope: str | None = None,
    ) -> None:
        if scope not in (None, "function"):
            unsupported("`parametrize` with `scope`")
        text = isinstance(argnames, str)
        self.names = argnames.replace(",", " ").split() if isinstance(argnames, str) else list(argnames)
        self.indirect = self.names if indirect is True else indirect or ()
        listed = iter(() if ids is None or callable(ids) else ids)
        self.cases: list[tuple[str, Param]] = []
        for index, row in enumerate(argvalues):
            if not isinstance(row, Param):
                row = Param((row,) if text and len(self.names) == 1 else row)
            if len(row.values) != len(self.names):
                raise ValueError(f"`parametrize` has the names {self.names} but the values {row.values!r}")
            given = next(listed, None)
            parts = (_id(ids, name, index, value) for name, value in zip(self.names, row.values, strict=True))
            self.cases.append((str(row.id or given or "-".join(parts)), row))
        if not self.cases:
            self.cases.append(("none", Param((), [Mark("skip", ("it has no parameters",), {})])))


def _id(ids: object, name: str, index: int, value: object) -> str:
    if callable(ids) and (chosen := ids(value)) is not None:
        value = chosen
    return str(value)[:60] if value is None or isinstance(value, (str, int, float)) else f"{name}{index}"
