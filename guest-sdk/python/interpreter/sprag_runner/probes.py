"""A grader that asks whether an unmounted path exists, and then passes, may have skipped all its checks.

Asking is no fault by itself, since graders try several places for the workspace. So a pass is refused only if
the grader never looked at the workspace.
"""

from __future__ import annotations

import os
import sys
from collections.abc import Callable
from typing import Any

from . import faults, listings

_LOOKS = frozenset("open os.listdir os.scandir sqlite3.connect".split())
#: What another program looks at cannot be seen.
_STARTS = frozenset("os.exec os.fork os.posix_spawn os.system subprocess.Popen".split())


class _Watch:
    #: The first unmounted path that the grader asked about.
    probed: str | None = None
    has_looked = False
    #: Telling where a path lies calls `os.stat` too.
    is_busy = False


_watch = _Watch()


def _note(place: object) -> None:
    if _watch.has_looked or _watch.is_busy or not isinstance(place, (str, bytes, os.PathLike)):
        return
    _watch.is_busy = True
    try:
        path = listings.absolute(place)
        if listings.lies_within(path, listings.workspaces):
            _watch.has_looked = True
        elif not _watch.probed and listings.is_graders_doing() and listings.is_unmounted(path):
            _watch.probed = str(path)
    finally:
        _watch.is_busy = False


def _hear(event: str, args: tuple[object, ...]) -> None:
    if event in _LOOKS:
        _note("." if args[0] is None else args[0])
    elif event in _STARTS:
        _watch.has_looked = True


def _noting(real: Callable[..., Any]) -> Callable[..., Any]:
    def call(path: object, *args: object, **options: object) -> Any:
        _note(path)
        return real(path, *args, **options)

    return call


def watch() -> None:
    sys.addaudithook(_hear)
    vars(os).update(stat=_noting(os.stat), access=_noting(os.access))


def refuse_idle_pass() -> None:
    if _watch.probed and not _watch.has_looked:
        faults.stop(
            f"it looks for `{_watch.probed}`, which is not mounted, and passes without a look at the "
            f"workspace. {listings.ADVICE}"
        )
