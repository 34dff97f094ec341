"""What keeps a script's exit code and reward file its own verdict on the workspace."""

from __future__ import annotations

import argparse
import os
import re
from collections.abc import Callable
from typing import Any, NoReturn

from . import faults, origin

_FILE_EVENTS = frozenset("open os.link os.remove os.rename os.symlink os.truncate sqlite3.connect".split())
_PATHS = (str, bytes, os.PathLike)
_PARSING = argparse.ArgumentParser.parse_known_args.__code__, argparse.ArgumentParser.parse_args.__code__


class Arguments(list[str]):
    """`sys.argv`, which notes the signs that a script wanted more than it was given."""

    was_counted = False
    missed: IndexError | None = None

    def __len__(self) -> int:
        self.was_counted = True
        return super().__len__()

    def __getitem__(self, index: Any) -> Any:
        try:
            return super().__getitem__(index)
        except IndexError as error:
            self.missed = error
            raise


def reward_watcher(
    folder: str, on_forgery: Callable[[str], object]
) -> Callable[[str, tuple[object, ...]], None]:
    """An audit hook. It calls `on_forgery`, with a reason, when the agent's code touches a reward file."""
    name = os.path.basename(folder)

    def is_within(path: str) -> bool:
        # Making a path absolute takes longer than opening the file, and most paths can be ruled out before.
        may_be = name in path or (path[:1] != "/" and name in os.getcwd())
        return may_be and f"{os.path.abspath(path)}/".startswith(f"{folder}/")

    def hear(event: str, args: tuple[object, ...]) -> None:
        if event not in _FILE_EVENTS:
            return
        for it in args[: 1 if event == "open" else 2]:
            path = it if type(it) is str else os.fsdecode(it) if isinstance(it, _PATHS) else None
            if path is not None and is_within(path) and (place := origin.running_in_workspace()):
                on_forgery(f"The workspace's code touched the grader's reward file, at {place}.")
                return

    return hear


def cut_short(error: BaseException) -> str | None:
    """The reason to give, if the agent's code ended the script."""
    place = origin.raised_in_workspace(error) if isinstance(error, SystemExit) else None
    return place and (
        f"The workspace's code exited at {place}, before the checks had all run. "
        'Code that exits belongs under `if __name__ == "__main__":`.'
    )


def refuse_usage_error(arguments: Arguments, error: BaseException | None, printed: str) -> None:
    """Faults if the script ended, with `error`, for want of the right arguments."""
    is_refusal = error is not None and (error is arguments.missed or _is_refusal_of_parser(error))
    if not (is_refusal or arguments.was_counted) or (error and origin.raised_in_workspace(error)):
        return
    if error and is_refusal:
        _usage_error(printed or faults.summary(error))
    said = f"{printed}\n{error.code}" if isinstance(error, SystemExit) else printed
    if arguments.was_counted and re.search(r"^\W*usage:", said, re.IGNORECASE | re.MULTILINE):
        _usage_error(printed or said)


def _is_refusal_of_parser(error: BaseException) -> bool:
    if not isinstance(error, SystemExit):
        return False
    entry, is_parsing = error.__traceback__, False
    while entry:
        is_parsing |= entry.tb_frame.f_code in _PARSING
        entry = entry.tb_next
    # An argument's type may look at the file that it names, and that is a finding about the workspace.
    cause = error.__context__
    while cause and not isinstance(cause, (OSError, argparse.ArgumentTypeError)):
        cause = cause.__context__
    return is_parsing and cause is None


def _usage_error(said: str) -> NoReturn:
    advice = 'give them under `[tool.sprag]` in its header, as in `args = ["report.json"]`'
    faults.stop(f"it was not given the arguments that it needs; {advice}\n{said.strip()}".strip())
