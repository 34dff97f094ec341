"""The decorators: marks, parameters and fixtures."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple, NoReturn

from .. import faults
from .outcomes import unsupported

#: From the widest to the narrowest.
SCOPES = ("session", "package", "module", "class", "function")

#: Plugins give these a meaning that can change a verdict. Any other unknown mark is only a label.
_OF_PLUGINS = frozenset(["order", "run", "dependency", "depends", "repeat"])


class Mark:
    def __init__(self, name: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        self.name, self.args, self.kwargs = name, args, kwargs

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if len(args) == 1 and not kwargs:
            target = args[0]
            inner = getattr(target, "__func__", target)
            if callable(inner) and getattr(inner, "__name__", "<lambda>") != "<lambda>":
                inner.pytestmark = [*marks_of(inner), self]
                return target
        return Mark(self.name, self.args + args, self.kwargs | kwargs)


class _Marks:
    def __getattr__(self, name: str) -> Mark:
        if name.startswith("_"):
            raise AttributeError(name)
        if name in _OF_PLUGINS:
            unsupported(f"`pytest.mark.{name}`")
        return Mark(name, (), {})


mark = _Marks()


def marks_of(target: object) -> list[Mark]:
    """The marks on a function, class or module itself, the innermost first."""
    marks = getattr(target, "__dict__", {}).get("pytestmark", ())
    return [marks] if isinstance(marks, Mark) else list(marks)


class Param(NamedTuple):
    values: Sequence[Any]
    marks: Sequence[Mark] = ()
    id: str | None = None


def param(*values: object, marks: Mark | Sequence[Mark] = (), id: str | None = None) -> Param:
    return Param(values, [marks] if isinstance(marks, Mark) else marks, id)


def argument_names(function: Any, bound: bool) -> tuple[str, ...]:
    """The arguments that name fixtures: those with no default, which `mock.patch` does not fill."""
    patches = getattr(function, "patchings", ())
    filled = bound + sum(not it.attribute_name and repr(it.new) == "sentinel.DEFAULT" for it in patches)
    while hasattr(function, "__wrapped__"):
        function = function.__wrapped__
    code = function.__code__
    named = code.co_varnames[code.co_argcount : code.co_argcount + code.co_kwonlyargcount]
    required = code.co_varnames[filled : code.co_argcount - len(function.__defaults__ or ())]
    return (*required, *[name for name in named if name not in (function.__kwdefaults__ or ())])


class Fixture:
    def __init__(
        self,
        function: Callable[..., Any],
        scope: str = "function",
        params: Iterable[object] | None = None,
        autouse: bool = False,
        ids: Any = None,
        name: str | None = None,
    ) -> None:
        if scope not in SCOPES:
            unsupported(f"the fixture scope {scope!r}")
        self.function, self.scope, self.autouse, self.ids, self.name = function, scope, autouse, ids, name
        self.params = None if params is None else list(params)

    def __call__(self, *args: object, **kwargs: object) -> NoReturn:
        faults.refuse(f"the fixture `{self.function.__name__}` is called directly; ask for it as an argument")


def fixture(function: Callable[..., Any] | None = None, **options: Any) -> Any:
    return Fixture(function, **options) if function else lambda function: Fixture(function, **options)
