"""Sets fixtures up when a test needs them, and tears them down when their scope ends."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from inspect import CO_ASYNC_GENERATOR, CO_COROUTINE, CO_GENERATOR
from types import ModuleType
from typing import Any, NamedTuple, NoReturn

from .. import faults
from ..pytest.marks import SCOPES, Fixture, Mark, argument_names
from ..pytest.outcomes import fail, unsupported

_NO_PARAM: Any = object()


class Definition:
    """A fixture at one place, where it may override another of its name."""

    def __init__(self, fixture: Fixture, in_class: bool = False, overrides: Definition | None = None) -> None:
        self.fixture, self.in_class, self.overrides = fixture, in_class, overrides
        self.function: Any = getattr(fixture.function, "__func__", fixture.function)
        self.bound = in_class and not isinstance(fixture.function, staticmethod)
        self.arguments = argument_names(self.function, self.bound)
        self.rank = SCOPES.index(fixture.scope)


Visible = Mapping[str, Definition]


class Test(NamedTuple):
    label: str
    name: str
    function: Any
    cls: type | None
    module: ModuleType
    marks: list[Mark]
    arguments: tuple[str, ...]
    #: Every fixture and parameter that it needs, in the order of setting up.
    wanted: list[str]
    params: dict[str, Any]
    #: The parameters that stand for themselves. The others go to the fixture of their name.
    direct: Collection[str]
    fixtures: Visible

    def get_closest_marker(self, name: str) -> Mark | None:
        return next((mark for mark in self.marks if mark.name == name), None)

    def __getattr__(self, name: str) -> NoReturn:
        unsupported(f"`request.node.{name}`")


def _missing(label: str, name: str) -> NoReturn:
    faults.stop(
        f"`{label}` needs the fixture `{name}`, which is not defined; "
        "Sprag provides capsys, monkeypatch, request, tmp_path and tmp_path_factory"
    )


def needed(label: str, names: list[str], fixtures: Visible, direct: Collection[str]) -> list[str]:
    """`names` and all that they depend on, those of wider scope first."""
    ranks: dict[str, int] = {}

    def visit(name: str) -> None:
        if name in ranks:
            return
        ranks[name] = len(SCOPES) - 1
        if name not in direct and name != "request":
            definition: Definition | None = fixtures.get(name) or _missing(label, name)
            ranks[name] = fixtures[name].rank
            while definition:
                for argument in definition.arguments:
                    visit(argument)
                definition = definition.overrides if name in definition.arguments else None

    for name in names:
        visit(name)
    return sorted(ranks, key=ranks.__getitem__)


class _Live:
    """A fixture that is set up, or that failed to be."""

    def __init__(self, rank: int, param: object) -> None:
        self.rank, self.param = rank, param
        self.value: object = None
        self.error: BaseException | None = None
        self.finalizers: list[Callable[[], object]] = []


class Session:
    def __init__(self) -> None:
        #: In the order in which they finished setting up.
        self.live: dict[Definition | None, _Live] = {}
        self.errors: list[BaseException] = []

    def end_scope(self, scope: str) -> list[BaseException]:
        """Tears down that scope and the narrower ones. Returns what went wrong since the last call."""
        rank = SCOPES.index(scope)
        for key in [key for key, live in reversed(self.live.items()) if live.rank >= rank]:
            self.tear_down(key)
        errors, self.errors = self.errors, []
        return errors

    def tear_down(self, key: Definition | None) -> None:
        live = self.live.pop(key, None)
        while live and live.finalizers:
            try:
                live.finalizers.pop()()
            except BaseException as error:
                self.errors.append(error)


class Request:
    """The `request` fixture, and the means by which a test or fixture gets the others."""

    def __init__(
        self, session: Session, test: Test, instance: object, chain: tuple[Definition, ...] = ()
    ) -> None:
        self._session, self._chain = session, chain
        self.node, self.instance = test, instance
        self.function, self.cls, self.module = test.function, test.cls, test.module
        self._finalizers: list[Callable[[], object]] | None = None

    def addfinalizer(self, finalizer: Callable[[], object]) -> None:
        if self._finalizers is None:
            self._finalizers = self._session.live.setdefault(None, _Live(len(SCOPES), None)).finalizers
        self._finalizers.append(finalizer)

    def getfixturevalue(self, name: str) -> object:
        test = self.node
        if name == "request":
            return self
        if name in test.direct:
            return test.params[name]
        definition = test.fixtures.get(name)
        while definition in self._chain:
            definition = definition.overrides
        if definition is None:
            _missing(test.label, name)
        if self._chain and definition.rank > self._chain[-1].rank:
            fail(f"a fixture of wider scope asks for `{name}`")
        live = self._live(name, definition)
        if self._chain:
            # What depends on a fixture ends before it does.
            dependent = self._chain[-1]
            live.finalizers.append(lambda: self._session.tear_down(dependent))
        if live.error:
            raise live.error
        return live.value

    def _live(self, name: str, definition: Definition) -> _Live:
        session, param = self._session, self.node.params.get(name, _NO_PARAM)
        request = Request(session, self.node, self.instance, (*self._chain, definition))
        fresh = _Live(definition.rank, param)
        request._finalizers = fresh.finalizers
        # These come first, since a new parameter of theirs tears this fixture down.
        arguments = {argument: request.getfixturevalue(argument) for argument in definition.arguments}
        if (live := session.live.get(definition)) and live.param is param:
            return live
        session.tear_down(definition)
        vars(request).update(scope=definition.fixture.scope, fixturename=name)
        if param is not _NO_PARAM:
            vars(request).update(param=param)
        try:
            fresh.value = request._call(definition, arguments)
        except BaseException as error:
            fresh.error = error
        session.live[definition] = fresh
        return fresh

    def _call(self, definition: Definition, arguments: dict[str, object]) -> object:
        function = definition.function
        flags = getattr(function, "__wrapped__", function).__code__.co_flags
        if flags & (CO_COROUTINE | CO_ASYNC_GENERATOR):
            unsupported(f"an `async` fixture (`{function.__name__}`)")
        if definition.in_class and self.cls:
            # As in pytest, a fixture of wider scope does not share the test's `self`.
            owner = self.instance if definition.fixture.scope == "function" else self.cls()
            function = definition.fixture.function.__get__(owner, self.cls)
        made = function(**arguments)
        if not flags & CO_GENERATOR:
            return made
        value = next(made)
        self.addfinalizer(lambda: next(made, _NO_PARAM) is _NO_PARAM or fail("a fixture yields twice"))
        return value

    def __getattr__(self, name: str) -> NoReturn:
        if name == "param" or name.startswith("_"):
            raise AttributeError(name)
        unsupported(f"`request.{name}`")
