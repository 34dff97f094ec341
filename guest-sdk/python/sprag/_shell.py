"""The commands and paths of a call, as the host reports them."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, Literal

Names = str | Iterable[str]


def flattened(names: tuple[Names, ...]) -> list[str]:
    return [name for group in names for name in ([group] if isinstance(group, str) else group)]


class Command:
    """One program that a shell call runs. `sudo git push` gives two: `sudo`, then `git push`."""

    def __init__(self, fields: dict[str, Any]) -> None:
        #: The base name: `git` for `/usr/bin/git`.
        self.program: str = fields["program"]
        #: The words after the program, expanded and without their quotes.
        self.args: list[str] = fields.get("args", [])
        #: One for each option: `-rf` gives `-r` and `-f`, and `--depth=1` gives `--depth`.
        self.flags: list[str] = fields.get("flags", [])
        #: The arguments that are neither flags nor their values, starting with the subcommand.
        self.operands: list[str] = [self.args[index] for index in fields.get("operands", ())]
        #: The directory that it runs in, written as a `Path` is: `.` is the workspace.
        self.directory: str = fields.get("directory", ".")
        #: A word holds a part that only running the command would give. That part starts with `$`.
        self.unknown: bool = fields.get("unknown", False)
        #: The indexes of the commands whose output it gets directly. `Call.feeding` follows them.
        self.fed_by: list[int] = fields.get("fed_by", [])
        #: It runs what it is fed as code, as the shell does in `curl URL | sh`.
        self.runs_input: bool = fields.get("runs_input", False)
        self._values: list[list[str]] = fields.get("values", [])

    @property
    def subcommand(self) -> str | None:
        """The first operand: `push` in `git -C repo push origin`."""
        return self.operands[0] if self.operands else None

    def has_flag(self, *names: Names) -> bool:
        """Whether it has one of these flags: `has_flag("-f", "--force")`."""
        return any(name in self.flags for name in flattened(names))

    def value(self, *names: Names) -> str | None:
        """The last value given to one of these flags."""
        wanted = flattened(names)
        return next((value for flag, value in reversed(self._values) if flag in wanted), None)

    def __str__(self) -> str:
        return " ".join([self.program, *self.args])

    def __repr__(self) -> str:
        return f"<Command {self}>"


class Path(str):
    """A path that a call reads or writes. Inside the workspace it is relative to the root, `.`."""

    #: With symbolic links followed as far as they were recorded.
    location: Literal["inside", "outside", "unknown"] = "unknown"
    #: It holds a part that only running the command would give. That part starts with `$`.
    unknown: bool = False
    #: Its `*`, `?` and `[` are wildcards.
    glob: bool = False
    #: All that lies below it is meant too.
    recursive: bool = False
    #: The write removes it or moves it away.
    deletes: bool = False
    #: The write changes what is there, as an edit or `>>` does, and does not start afresh.
    amends: bool = False
    #: The index in `Call.commands` of the command that uses it.
    command: int | None = None

    @classmethod
    def _of(cls, fields: dict[str, Any]) -> Path:
        path = cls(fields["path"])
        vars(path).update(fields)
        return path

    @property
    def name(self) -> str:
        """The last component."""
        return self.rpartition("/")[2]

    @property
    def inside(self) -> bool:
        """It is known to lie in the workspace."""
        return self.location == "inside"

    @property
    def outside(self) -> bool:
        """It is known to lie outside the workspace. A path may be neither this nor `inside`."""
        return self.location == "outside"

    def under(self, folder: str) -> bool:
        """Whether it is `folder` or lies below it, by whole components: `src-old` is not under `src`."""
        return self.inside if folder == "." else f"{self}/".startswith(f"{folder.rstrip('/')}/")
