"""A grader that lists a folder which it was not given has learnt nothing of the agent's work.

`glob` and `os.walk` take such a folder for an empty one, so a loop over its files would pass unchecked.
"""

from __future__ import annotations

import os
import re
import sys
from itertools import takewhile
from pathlib import Path
from types import FrameType

from . import faults

#: The modules that list a folder on their caller's behalf.
_GO_BETWEENS = frozenset("genericpath glob os pathlib sprag_runner sprag_wasm".split())

#: The paths of the workspace. With none, as in a rule, nothing is refused.
workspaces: list[str] = []

ADVICE = (
    "If that is in the workspace, say where under `[tool.sprag]` in the header, as in "
    '`workspace = "/testbed"`. If it holds the grader\'s own files, put them beside the script.'
)


def is_graders_doing() -> bool:
    frame: FrameType | None = sys._getframe()
    while frame and str(frame.f_globals.get("__name__")).partition(".")[0] in _GO_BETWEENS:
        frame = frame.f_back
    own = (faults.root, *faults.own_aliases, *filter(None, [faults.seen_root]))
    return frame is not None and frame.f_code.co_filename.startswith(own)


def absolute(place: str | bytes | os.PathLike[str]) -> Path:
    return Path(os.path.abspath(os.fsdecode(place)))


def lies_within(path: Path, folders: list[str]) -> bool:
    """The workspace has several paths, so folders are compared and not their names."""
    existing = [it for it in (path, *path.parents) if os.path.exists(it)]
    return any(it.samefile(known) for known in filter(os.path.exists, folders) for it in existing)


def is_unmounted(path: Path) -> bool:
    """Whether `path` is missing only because the sandbox lacks it."""
    existing = [it for it in (path, *path.parents) if os.path.exists(it)]
    # The temporary folder starts empty, so a folder within it is the run's own.
    is_own = Path(os.environ.get("TMPDIR", "/tmp")) in existing[1:]
    return not (path in existing or is_own or lies_within(path, [*workspaces, "/logs/verifier"]))


def refuse_unmounted(folder: object) -> None:
    """Faults if the grader's own code lists `folder`, and that is unmounted."""
    if not workspaces or not isinstance(folder, (str, bytes, os.PathLike)) or not is_graders_doing():
        return
    if is_unmounted(path := absolute(folder)):
        faults.refuse(f"it lists `{path}`, which is not mounted, so it would check nothing there. {ADVICE}")


def hear(event: str, args: tuple[object, ...]) -> None:
    """An audit hook. Before Python 3.13, `glob` may give up on a missing folder without trying to list it."""
    if event in ("os.listdir", "os.scandir"):
        refuse_unmounted(args[0])
    elif event in ("pathlib.Path.glob", "pathlib.Path.rglob"):
        fixed = takewhile(lambda part: not re.search(r"[*?[]", part), str(args[1]).split("/")[:-1])
        refuse_unmounted(os.path.join(str(args[0]), *fixed))
