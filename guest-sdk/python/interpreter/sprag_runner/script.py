"""What keeps a script's exit code and reward file its own verdict on the workspace."""

from __future__ import annotations

import argparse
import os
import re
import sys
from collections.abc import Callable
from typing import Any, NoReturn

from . import faults, origin

_FILE_EVENTS = frozenset("open os.link os.remove os.rename os.symlink os.truncate sqlite3.connect".split())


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


def watch_rewards(folder: str, on_forgery: Callable[[str], object]) -> None:
    """Calls `on_forgery`, with the reason to give, when the agent's code touches the reward files."""

    def hear(event: str, args: tuple[object, ...]) -> None:
        if event in _FILE_EVENTS:
            paths = (os.fsdecode(it) for it in args[:2] if isinstance(it, (str, bytes, os.PathLike)))
            touches = any(f"{os.path.abspath(path)}/".startswith(f"{folder}/") for path in paths)
            if touches and (place := origin.running_in_workspace()):
                on_forgery(f"The workspace's code touched the grader's reward file, at {place}.")

    sys.addaudithook(hear)


def cut_short(error: BaseException) -> str | None:
    """The reason to give, if the agent's code ended the script."""
    place = origin.raised_in_workspace(error) if isinstance(error, SystemExit) else None
    return place and (
        f"The workspace's code exited at {place}, before the checks had all run. "
        'Code that exits belongs under `if __name__ == "__main__":`.'
    )


def refuse_usage_error(arguments: Arguments, error: BaseException | None, printed: str) -> None:
    """Faults if the script ended, with `error`, for want of the right arguments."""
    if error and origin.raised_in_workspace(error):
        return
    if error and (error is arguments.missed or _is_refusal_of_parser(error)):
        _usage_error(printed or faults.summary(error))
    said = f"{printed}\n{error.code}" if isinstance(error, SystemExit) else printed
    if arguments.was_counted and re.search(r"^\W*usage:", said, re.IGNORECASE | re.MULTILINE):
        _usage_error(printed or said)


def _is_refusal_of_parser(error: BaseException) -> bool:
    entry, is_parsing = error.__traceback__, False
    while entry:
        is_parsing |= entry.tb_frame.f_code is argparse.ArgumentParser.parse_known_args.__code__
        is_parsing |= entry.tb_frame.f_code is argparse.ArgumentParser.parse_args.__code__
        entry = entry.tb_next
    # An argument's type may look at the file that it names, and that is a finding about the workspace.
    cause = error.__context__
    while cause and not isinstance(cause, (OSError, argparse.ArgumentTypeError)):
        cause = cause.__context__
    return is_parsing and isinstance(error, SystemExit) and cause is None


def _usage_error(said: str) -> NoReturn:
    advice = 'give them under `[tool.sprag]` in its header, as in `args = ["report.json"]`'
    faults.stop(f"it was not given the arguments that it needs; {advice}\n{said.strip()}".strip())
