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

#: Where, apart from that folder, a refused write is the workspace's doing and not the sandbox's.
writable = ["/"]

#: Reports a fault. Each runner sets one that raises nothing, so no `except` can make a verdict of it.
stop: Callable[[str], NoReturn] = sys.exit

_MAX_FRAMES = 12
_UNSUPPORTED = (errno.ENOTSUP, errno.ENOSYS, errno.EXDEV)


def place(path: str, line: int | None) -> str:
    return f"{path.removeprefix(root)}:{line}"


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


def is_own(error: BaseException) -> bool:
    """Whether it was raised by the user's files, and not by code of the agent's that they ran."""
    entry, path = error.__traceback__, ""
    while entry:
        name, entry = entry.tb_frame.f_code.co_filename, entry.tb_next
        path = path if name.startswith("<frozen") else name
    return path.startswith(root)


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
        if path.startswith(root) or not path.startswith(tuple(writable)):
            stop(f"{traceback(error)}\nOnly the workspace and /tmp can be written.")
    if isinstance(error, SyntaxError) and (error.filename or "").startswith(root):
        stop(traceback(error))
    lacks_module = isinstance(error, ModuleNotFoundError) and error.name in sys.stdlib_module_names
    lacks_bits = isinstance(error, OverflowError) and sys.maxsize < 2**32 and " C " in str(error)
    lacks_call = isinstance(error, OSError) and error.errno in _UNSUPPORTED
    if lacks_module or lacks_bits or lacks_call or isinstance(error, MemoryError):
        stop(f"{traceback(error)}\nThat cannot be done in this sandbox.")
    return summary(error)
