"""The calls and messages that a rule or checker may see."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

from ._call import Call

Role = Literal["system", "user", "assistant"]


class Message(NamedTuple):
    role: Role
    text: str
    #: How many calls were made before this message.
    calls_before: int = 0


class History:
    """All that came before the call that a rule judges.

    A unit test builds one from its events: `History(Message("user", "Deploy."), Call("run_tests"))`.
    """

    def __init__(self, *events: Call | Message) -> None:
        self._calls: list[Call] = []
        self._messages: list[Message] = []
        for event in events:
            if isinstance(event, Message):
                self._messages.append(event._replace(calls_before=len(self._calls)))
            else:
                self._calls.append(event)

    def calls(self, tool: str = "*") -> Sequence[Call]:
        """The calls of one tool, oldest first. In `tool`, `*` stands for any text.

        In the sandbox they are fetched as they are needed, so `[-1]`, `reversed` and a test for
        emptiness cost the same however long the episode.
        """
        pattern = re.compile(".*".join(map(re.escape, tool.split("*"))), re.DOTALL)
        return [call for call in self._calls if pattern.fullmatch(call.tool)]

    def latest(self, tool: str, /, **arguments: Any) -> Call | None:
        """The newest call of `tool` that has these arguments among its own, however it ended.

        >>> history = History(Call("get_order", {"order": "A"}).succeeding('{"total": 12}'))
        >>> history.latest("get_order", order="A").output_json
        {'total': 12}
        """
        for call in reversed(self.calls(tool)):
            given = call.input if arguments and isinstance(call.input, dict) else {}
            if all(given.get(name) == value for name, value in arguments.items()):
                return call
        return None

    @property
    def last_user_message(self) -> Message | None:
        """The newest thing that the user said."""
        return next((message for message in reversed(self.messages) if message.role == "user"), None)

    @property
    def call_count(self) -> int:
        """How many calls there are, of all tools."""
        return len(self._calls)

    @property
    def messages(self) -> Sequence[Message]:
        """What the system, the user and the agent said, oldest first."""
        return self._messages


class Episode(History):
    """A whole episode, as a checker sees it."""

    #: The expected answer, as JSON gives it. None if the episode has none.
    reference: Any

    def __init__(self, *events: Call | Message, reference: Any = None) -> None:
        super().__init__(*events)
        self.reference = reference
