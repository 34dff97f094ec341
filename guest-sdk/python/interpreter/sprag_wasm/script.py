"""Runs a script whose exit code, or reward file, is its verdict."""

from __future__ import annotations

import atexit
import gc
import os
import sys
from types import CodeType

from sprag_runner import faults, suite
from wit_world.imports import runner as host

_REWARDS = "/logs/verifier"


def run(code: CodeType) -> tuple[float, str]:
    cause = _failure(code)
    atexit._run_exitfuncs()
    sys.stdout = sys.stderr = sys.__stdout__
    for name in ("reward.txt", "reward.json"):
        if os.access(f"{_REWARDS}/{name}", os.F_OK):
            # Files that the script left open are flushed only once nothing refers to them.
            vars(sys.modules["__main__"]).clear()
            gc.collect()
            with open(f"{_REWARDS}/{name}", "rb") as file:
                score: float = host.reward(name, file.read(1 << 20))
            return score, "" if score == 1 else _with_output(f"It wrote the reward {score:g}.")
    return (1.0, "") if cause is None else (0.0, _with_output(cause))


def _failure(code: CodeType) -> str | None:
    try:
        suite.execute(code, "__main__")
    except SystemExit as exit:
        if not isinstance(exit.code, int):
            return None if exit.code is None else str(exit.code)
        # A process keeps only the last byte of its code.
        return f"It exited with code {exit.code:d}." if exit.code % 256 else None
    except BaseException as error:
        return faults.failure(error)
    return None


def _with_output(cause: str) -> str:
    return f"{cause}\n{host.printed()}".strip()
