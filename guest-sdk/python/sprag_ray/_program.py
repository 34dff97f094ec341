"""The `sprag` program of the machine that the caller is on."""

from __future__ import annotations

import os
import shutil
import sysconfig


class SpragError(RuntimeError):
    """A step failed, and would fail again."""


def program() -> str:
    """A Ray worker's `PATH` need not have the environment that it runs in."""
    folders = os.pathsep.join([sysconfig.get_path("scripts"), *os.get_exec_path()])
    found = shutil.which(os.environ.get("SPRAG_BIN") or "sprag", path=folders)
    if found is None:
        raise SpragError("there is no `sprag` program; install `sprag-gate` on every node, or set SPRAG_BIN")
    return found


def failure(stderr: bytes) -> SpragError:
    return SpragError(stderr.decode(errors="replace").strip().removeprefix("error: "))
