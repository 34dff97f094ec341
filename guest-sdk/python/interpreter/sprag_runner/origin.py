"""Tells the grader's own code from the code that it grades, which runs in the same interpreter."""

from __future__ import annotations

import os
import sys
from types import FrameType

from . import faults

#: Besides the module's folder, how the paths of trusted code begin: the runner's, the standard library's
#: and those of installed packages. Any other code, even from a string, may be the agent's.
trusted = ["<frozen", sys._getframe().f_code.co_filename.rpartition("/")[0] + "/"]


def _foreign(frame: FrameType, line: int | None) -> str | None:
    path = frame.f_code.co_filename
    return None if path.startswith((faults.root, *trusted)) else f"{os.path.basename(path)}:{line}"


def raised_in_workspace(error: BaseException) -> str | None:
    """The innermost line of the agent's code that the exception passed, if it passed any."""
    found, entry = None, error.__traceback__
    while entry:
        found, entry = _foreign(entry.tb_frame, entry.tb_lineno) or found, entry.tb_next
    return found


def running_in_workspace() -> str | None:
    """The innermost line of the agent's code that led to this call, if any did."""
    frame: FrameType | None = sys._getframe()
    # Beyond the native runner's `main` lies the line that started it.
    outermost = f"{trusted[1]}__main__.py", "main"
    while frame and (frame.f_code.co_filename, frame.f_code.co_name) != outermost:
        if found := _foreign(frame, frame.f_lineno):
            return found
        frame = frame.f_back
    return None


def search_workspace(workspace: str, folder: str) -> None:
    """For a script that lies in `folder` of the project: lets it import the code around it.

    That comes last, so that no file of the agent's can stand in for one of the grader's.
    """
    sys.path.extend(dict.fromkeys([os.path.normpath(f"{workspace}/{folder}"), workspace]))
