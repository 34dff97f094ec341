"""The SDK's types over the host's episode. Nothing is copied until it is asked for."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime, timedelta, timezone
from itertools import islice
from typing import Any, Generic, TypeVar

from wit_world.imports import episode as host
from wit_world.imports import runner

from sprag import Call, Command, Episode, History, Message
from sprag._call import Status
from sprag._history import Role

_STATUSES: tuple[Status, ...] = ("unanswered", "succeeded", "failed", "denied")
_ROLES: tuple[Role, ...] = ("system", "user", "assistant")

_EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)

T = TypeVar("T")


#: The parser behind `json.loads`. The host's JSON needs none of the checks around it.
_scan: Callable[[str, int], tuple[Any, int]] = vars(json.JSONDecoder())["scan_once"]


class _part(Generic[T]):
    """As `functools.cached_property`, in a third of the time."""

    def __init__(self, fetch: Callable[[Any], T]) -> None:
        self._fetch, self._name = fetch, fetch.__name__

    def __get__(self, instance: object, owner: object = None) -> T:
        if instance is None:
            return self  # type: ignore[return-value]
        setattr(instance, self._name, value := self._fetch(instance))
        return value


class SeenCommand(Command):
    """Most rules read only the program of most commands, so the other fields wait until one is read."""

    #: The numbers of its call and of itself, until its fields have been fetched.
    _place: tuple[int, ...] = ()

    def __init__(self, program: str, call: int, index: int) -> None:
        self.program, self._place = program, (call, index)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") or not self._place:
            raise AttributeError(f"'Command' object has no attribute {name!r}")
        (call, index), self._place = self._place, ()
        Command.__init__(self, _scan(runner.command(call, index), 0)[0])
        return getattr(self, name)


class SeenCall(Call):
    def __init__(self, number: int, status: Status) -> None:
        self._number, self._status, self._root = number, status, None

    @_part
    def tool(self) -> str:
        return str(host.tool(self._number))

    @_part
    def input(self) -> Any:
        return _scan(host.input(self._number).lstrip(), 0)[0]

    @_part
    def output(self) -> str | None:
        text: str | None = host.output(self._number)
        return text

    @_part
    def time(self) -> datetime:
        return _EPOCH + timedelta(milliseconds=host.time(self._number))

    @_part
    def commands(self) -> list[Command]:
        number = self._number
        return [SeenCommand(program, number, index) for index, program in enumerate(runner.programs(number))]

    def _effect(self, name: str) -> Any:
        answer = getattr(host, name)(self._number)
        return answer if name == "opaque" else _scan(answer, 0)[0]


class _Lazy(Sequence[T]):
    """Behaves as the list that a unit test gets in its place."""

    @_part
    def _all(self) -> list[T]:
        return [*iter(self)]

    def __len__(self) -> int:
        return len(self._all)

    def __bool__(self) -> bool:
        return any(True for _ in self)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, int) and -8 <= index < 8:
            for found in islice(self, index, None) if index >= 0 else islice(reversed(self), ~index, None):
                return found
        return self._all[index]

    def __eq__(self, other: object) -> bool:
        return self._all == other

    def __add__(self, other: Sequence[T]) -> list[T]:
        return [*self, *other]

    def __radd__(self, other: Sequence[T]) -> list[T]:
        return [*other, *self]

    def __repr__(self) -> str:
        return repr(self._all)


class _Calls(_Lazy[Call]):
    def __init__(self, history: SeenHistory, pattern: str) -> None:
        self._history, self._pattern = history, pattern

    def _from(self, newest: bool) -> Iterator[Call]:
        fetched, start, end, batch = self._history.fetched, 0, self._history._count, 2
        while start < end:
            batch = min(batch * 4, 512)
            found = runner.calls(self._pattern, start, end, newest, batch)
            for it in found:
                if it not in fetched:
                    fetched[it] = SeenCall(it >> 2, _STATUSES[it & 3])
                yield fetched[it]
            if len(found) < batch:
                return
            start, end = (start, found[-1] >> 2) if newest else ((found[-1] >> 2) + 1, end)

    def __iter__(self) -> Iterator[Call]:
        return self._from(newest=False)

    def __reversed__(self) -> Iterator[Call]:
        return self._from(newest=True)


class _Messages(_Lazy[Message]):
    def __init__(self) -> None:
        self._numbers = range(host.message_count())
        self._fetched: dict[int, Message] = {}

    def _get(self, number: int) -> Message:
        if number not in self._fetched:
            it = host.get_message(number)
            self._fetched[number] = Message(_ROLES[it.role._value_], it.text, it.calls_before)
        return self._fetched[number]

    def __len__(self) -> int:
        return len(self._numbers)

    def __iter__(self) -> Iterator[Message]:
        return map(self._get, self._numbers)

    def __reversed__(self) -> Iterator[Message]:
        return map(self._get, reversed(self._numbers))


class SeenHistory(History):
    def __init__(self, count: int) -> None:
        self._count = count
        self.fetched: dict[int, Call] = {}

    def calls(self, tool: str = "*") -> Sequence[Call]:
        if not isinstance(tool, str):
            raise TypeError(f"`calls` takes one name, in which `*` stands for any text, not {tool!r}")
        return _Calls(self, tool)

    @property
    def call_count(self) -> int:
        return self._count

    @_part
    def messages(self) -> Sequence[Message]:
        return _Messages()


class SeenEpisode(SeenHistory, Episode):
    @_part
    def reference(self) -> Any:
        return json.loads(host.reference())
