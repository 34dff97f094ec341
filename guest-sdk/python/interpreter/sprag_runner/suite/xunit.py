"""Turns `setup_module`, `setup_method`, `setUpClass` and their like into fixtures."""

from __future__ import annotations

import unittest
from collections.abc import Iterator
from types import ModuleType
from typing import Any

from ..pytest.marks import Fixture
from ..pytest.outcomes import unsupported
from .fixtures import Request


def _first(owner: object, *names: str) -> Any:
    found = (getattr(owner, name, None) for name in names)
    return next((it for it in found if it is not None and not isinstance(it, Fixture)), None)


def _around(setup: Any, teardown: Any, argument: object) -> Iterator[None]:
    def call(function: Any) -> None:
        if function:
            takes_one = function.__code__.co_argcount > hasattr(function, "__self__")
            function(*[argument] * takes_one)

    call(setup)
    yield
    call(teardown)


def of_module(module: ModuleType) -> dict[str, Fixture]:
    names, fixtures = vars(module), {}
    if not names.keys().isdisjoint(["setUpModule", "setup_module", "tearDownModule", "teardown_module"]):

        def whole() -> Iterator[None]:
            setup = _first(module, "setUpModule", "setup_module")
            yield from _around(setup, _first(module, "tearDownModule", "teardown_module"), module)

        fixtures["@module"] = Fixture(whole, "module", autouse=True)
    if "setup_function" in names or "teardown_function" in names:

        def each(request: Request) -> Iterator[None]:
            around = [
                None if request.cls else _first(module, it) for it in ("setup_function", "teardown_function")
            ]
            yield from _around(around[0], around[1], request.function)

        fixtures["@function"] = Fixture(each, autouse=True)
    return fixtures


def of_class(cls: type) -> dict[str, Fixture]:
    fixtures = {}
    if issubclass(cls, unittest.TestCase):
        if not getattr(cls, "__unittest_skip__", False):
            fixtures["@case"] = Fixture(_unittest_class, "class", autouse=True)
    elif _first(cls, "setup", "teardown"):
        unsupported(f"`{cls.__name__}.setup` or `.teardown`, which pytest 8 stopped calling,")
    if hasattr(cls, "setup_class") or hasattr(cls, "teardown_class"):
        fixtures["@class"] = Fixture(_whole_class, "class", autouse=True)
    if hasattr(cls, "setup_method") or hasattr(cls, "teardown_method"):
        fixtures["@method"] = Fixture(_each_method, autouse=True)
    return fixtures


def _whole_class(self: object) -> Iterator[None]:
    cls = type(self)
    yield from _around(_first(cls, "setup_class"), _first(cls, "teardown_class"), cls)


def _each_method(self: object, request: Request) -> Iterator[None]:
    yield from _around(_first(self, "setup_method"), _first(self, "teardown_method"), request.function)


def _unittest_class(self: unittest.TestCase, request: Request) -> Iterator[None]:
    def clean_up() -> None:
        self.doClassCleanups()
        for _, error, _ in getattr(self, "tearDown_exceptions", ()):
            raise error

    request.addfinalizer(clean_up)
    yield from _around(self.setUpClass, self.tearDownClass, None)
