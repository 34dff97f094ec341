"""Ends a run that can give no honest verdict, and words exceptions in terms of the user's lines."""

from __future__ import annotations

import errno
import linecache
import os
import sys
from collections.abc import Callable
from types import FrameType
from typing import NoReturn

#: The folder of the user's files.
root = "/module/"

#: Other paths of that folder.
own_aliases: list[str] = []

#: The packages that the module carries, without their native code.
packages: list[str] = []

#: What a script that lies in the project has for that folder in its `__file__`.
seen_root: str | None = None

#: Whether a write that was refused at this path is the workspace's doing, and not the sandbox's.
is_writable: Callable[[str], bool] = bool

#: Reports a fault. Each runner sets one that raises nothing, so no `except` can make a verdict of it.
stop: Callable[[str], NoReturn] = sys.exit

_MAX_FRAMES = 12
_UNSUPPORTED = (errno.ENOTSUP, errno.ENOSYS, errno.EXDEV)


def place(path: str, line: int | None) -> str:
    return f"{path.removeprefix(root)}:{line}"


def seen(path: str) -> str:
    """The `__file__` of one of the user's files."""
    return seen_root + path.removeprefix(root) if seen_root else path


def refuse(cause: str) -> NoReturn:
    """Faults, naming the line of the user's that is running."""
    frame: FrameType | None = sys._getframe()
    while frame and not frame.f_code.co_filename.startswith(root):
        frame = frame.f_back
    stop(f"{place(frame.f_code.co_filename, frame.f_lineno)}: {cause}" if frame else cause)


def _user_frames(error: BaseException) -> list[tuple[str, int, str]]:
    frames, entry = [], error.__traceback__
    while entry:
        code = entry.tb_frame.f_code
        if code.co_filename.startswith(root):
            frames.append((code.co_filename, entry.tb_lineno, code.co_name))
        entry = entry.tb_next
    return frames


def _headline(error: BaseException) -> str:
    try:
        text = str(error)
    except Exception:
        text = ""
    if explain := error.__dict__.get("sprag_explain"):
        return f"{text} ({explain()})" if text else str(explain())
    return f"{type(error).__name__}: {text}" if text else type(error).__name__


def summary(error: BaseException) -> str:
    """The user's last line and what went wrong there. It reads no file."""
    frames = _user_frames(error)
    return f"{place(*frames[-1][:2])}: {_headline(error)}" if frames else _headline(error)


def traceback(error: BaseException) -> str:
    """The summary, then the user's frames with their source."""
    lines = [summary(error)]
    for path, line, function in _user_frames(error)[-_MAX_FRAMES:]:
        lines.append(f'  File "{path.removeprefix(root)}", line {line}, in {function}')
        lines.append(f"    {linecache.getline(path, line).strip()}")
    return "\n".join(lines)


def failure(error: BaseException) -> str:
    """Why a check failed, unless the exception says nothing about the workspace: that is a fault."""
    if isinstance(error, PermissionError) and isinstance(error.filename, (str, os.PathLike)):
        path = f"{os.path.abspath(error.filename2 or error.filename)}/"
        if path.startswith(root) or not is_writable(path):
            stop(f"{traceback(error)}\nOnly the workspace and /tmp can be written.")
    if isinstance(error, FileNotFoundError) and str(error.filename).startswith((root, *own_aliases)):
        stop(f"{traceback(error)}\nThat is not among the module's own files; put it beside the script.")
    if isinstance(error, SyntaxError) and (error.filename or "").startswith(root):
        stop(traceback(error))
    lacks_module = isinstance(error, ModuleNotFoundError) and (
        error.name in sys.stdlib_module_names or str(error.name).partition(".")[0] in packages
    )
    lacks_bits = isinstance(error, OverflowError) and sys.maxsize < 2**32 and " C " in str(error)
    lacks_call = isinstance(error, OSError) and error.errno in _UNSUPPORTED
    if lacks_module or lacks_bits or lacks_call or isinstance(error, MemoryError):
        stop(f"{traceback(error)}\nThat cannot be done in this sandbox.")
    return summary(error)
