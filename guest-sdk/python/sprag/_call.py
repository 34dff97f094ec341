"""One tool call."""

from __future__ import annotations

import json
import os
import re
import subprocess
from datetime import datetime, timezone
from functools import cached_property
from typing import Any, Literal

from ._shell import Command, Names, Path, flattened

Status = Literal["unanswered", "succeeded", "failed", "denied"]

_WORD = re.compile("[A-Za-z0-9]+")


class Call:
    """A tool call. In the sandbox, each part is fetched and parsed when it is first used.

    A unit test builds one: `Call("run_tests").succeeding("12 passed")`.
    """

    #: The name of the tool.
    tool: str
    #: The arguments, as JSON gives them.
    input: Any
    #: The text of the result. None if the call was denied or has no result yet.
    output: str | None

    def __init__(self, tool: str, input: Any = None) -> None:
        self.tool, self.output = tool, None
        self.input = {} if input is None else json.loads(json.dumps(input))
        self._status: Status = "unanswered"
        self._root: str | None = None

    @cached_property
    def output_json(self) -> Any:
        """The result, as JSON gives it. None if there is no result, or it is not JSON."""
        try:
            return json.loads(self.output or "null")
        except ValueError:
            return None

    @cached_property
    def time(self) -> datetime:
        """When the call was made, in UTC. If that was not recorded, the judgement is unreplayable."""
        raise LookupError("this call has no time; give it one with `.at(...)`")

    @property
    def succeeded(self) -> bool:
        """It has a result that is not an error or a non-zero exit."""
        return self._status == "succeeded"

    @property
    def failed(self) -> bool:
        """Its result is an error or a non-zero exit."""
        return self._status == "failed"

    @property
    def denied(self) -> bool:
        """A rule blocked it, so it never ran."""
        return self._status == "denied"

    @cached_property
    def commands(self) -> list[Command]:
        """Every program that a shell call may run, in order, whichever host's shell tool it uses."""
        return [Command(fields) for fields in self._effect("commands")]

    def feeding(self, command: Command) -> list[Command]:
        """The commands whose output reaches `command`, directly or through others, nearest first."""
        wanted, found = set(command.fed_by), []
        for index in range(max(wanted, default=-1), -1, -1):
            if index in wanted:
                found.append(self.commands[index])
                wanted.update(found[-1].fed_by)
        return found

    @cached_property
    def reads(self) -> list[Path]:
        """The paths that a file tool, a redirection or a well-known program reads."""
        return [Path._of(fields) for fields in self._effect("paths")["reads"]]

    @cached_property
    def writes(self) -> list[Path]:
        """The paths that a file tool, a redirection or a well-known program writes or deletes."""
        return [Path._of(fields) for fields in self._effect("paths")["writes"]]

    @cached_property
    def opaque(self) -> bool:
        """Whether the shell text hides which programs run, as `eval "$x"` does."""
        return bool(self._effect("opaque"))

    def mentions(self, *words: Names) -> bool:
        """Whether one of these lower-case words stands anywhere in the input, in any letter case.

        Of an opaque call this is often all that can be told.
        """
        wanted, values = set(flattened(words)), [self.input]
        while values:
            value = values.pop()
            if isinstance(value, (list, dict)):
                values.extend(value.values() if isinstance(value, dict) else value)
            elif isinstance(value, str) and not wanted.isdisjoint(map(str.lower, _WORD.findall(value))):
                return True
        return False

    def command_of(self, path: Path) -> Command | None:
        """The command that uses `path`, if this is a shell call."""
        return None if path.command is None else self.commands[path.command]

    def __repr__(self) -> str:
        return f"<Call {self.tool}({self.input!r}): {self._status}>"

    # The rest serves unit tests.

    @staticmethod
    def shell(command: str) -> Call:
        """A call of the tool `Bash`."""
        return Call("Bash", {"command": command})

    def succeeding(self, output: str = "") -> Call:
        return self._copy("succeeded", output, self._root)

    def failing(self, output: str = "") -> Call:
        return self._copy("failed", output, self._root)

    def blocked(self) -> Call:
        """The call as it shows after a rule blocked it."""
        return self._copy("denied", None, self._root)

    def in_workspace(self, root: str) -> Call:
        """The same call, made in a workspace whose absolute path is `root`."""
        return self._copy(self._status, self.output, root)

    def at(self, time: datetime) -> Call:
        """The same call, made at `time`. A time with no zone is in UTC, as it is in the sandbox."""
        call = self._copy(self._status, self.output, self._root)
        call.time = time.astimezone(timezone.utc) if time.tzinfo else time.replace(tzinfo=timezone.utc)
        return call

    def _copy(self, status: Status, output: str | None, root: str | None) -> Call:
        call = Call(self.tool, self.input)
        call._status, call.output, call._root = status, output, root
        if "time" in vars(self):
            call.time = self.time
        return call

    def _effect(self, name: str) -> Any:
        return self._effects[name]

    @cached_property
    def _effects(self) -> Any:
        """From the `sprag` program, so that a test sees the same parser as the sandbox."""
        question = json.dumps({"tool": self.tool, "input": self.input, "root": self._root})
        command = [os.environ.get("SPRAG_BIN", "sprag"), "effects"]
        try:
            return json.loads(subprocess.check_output(command, input=question.encode()))
        except FileNotFoundError:
            raise RuntimeError("commands and paths need `sprag`: put it on PATH, or set SPRAG_BIN") from None
