"""The decorators. They leave the function as it is, with a note that the sandbox reads."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Literal, NamedTuple, TypeVar, overload

from ._answers import Score, Verdict
from ._call import Call
from ._history import Episode, History

Rule = TypeVar("Rule", bound=Callable[[Call, History], Verdict | None])
Checker = TypeVar("Checker", bound=Callable[[Episode], Score | float])
Function = TypeVar("Function", bound=Callable[..., object])

NOTE = "__sprag__"


class Declaration(NamedTuple):
    kind: Literal["rule", "checker"]
    tools: list[str]
    programs: list[str]
    workspace: bool

    def attach(self, function: Function) -> Function:
        if not callable(function):
            raise TypeError(f'options have names, as in `@rule(tools=["Bash"])`; found {function!r}')
        setattr(function, NOTE, self)
        return function


def _names(option: str, names: Iterable[str]) -> list[str]:
    listed = [names] if isinstance(names, str) else sorted(names) if isinstance(names, set) else list(names)
    for name in listed:
        if not isinstance(name, str):
            raise TypeError(f"`{option}` lists names, not {name!r}")
    return listed


@overload
def rule(function: Rule, /) -> Rule: ...
@overload
def rule(
    *, tools: Iterable[str] = (), programs: Iterable[str] = (), workspace: bool = False
) -> Callable[[Rule], Rule]: ...
def rule(
    function: Rule | None = None,
    /,
    *,
    tools: Iterable[str] = (),
    programs: Iterable[str] = (),
    workspace: bool = False,
) -> Rule | Callable[[Rule], Rule]:
    """Declares `judge(call, history)`, which returns a verdict, or None to allow.

    It is given only calls of `tools` (`*` stands for any text) and, of shell calls, only those that run
    one of `programs`. An empty list takes all. With `workspace`, it may read the agent's files.
    """
    declared = Declaration("rule", _names("tools", tools), _names("programs", programs), bool(workspace))
    return declared.attach if function is None else declared.attach(function)


@overload
def checker(function: Checker, /) -> Checker: ...
@overload
def checker(*, workspace: bool = False) -> Callable[[Checker], Checker]: ...
def checker(
    function: Checker | None = None, /, *, workspace: bool = False
) -> Checker | Callable[[Checker], Checker]:
    """Declares `check(episode)`, which returns a bool, a number from 0 to 1, a `Score` or `ABSTAIN`.

    With `workspace`, it may read the files that the agent left.
    """
    declared = Declaration("checker", [], [], bool(workspace))
    return declared.attach if function is None else declared.attach(function)
