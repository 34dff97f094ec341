"""Runs a script whose exit code, or reward file, is its verdict."""

from __future__ import annotations

import atexit
import gc
import os
import sys
from types import CodeType
from typing import cast

from sprag_runner import faults, script, suite
from wit_world.imports import runner as host

_REWARDS = "/logs/verifier"

#: What the agent's code did that no exit code or reward makes up for.
_offences: list[str] = []


def prepare() -> None:
    sys.argv = script.Arguments(sys.argv)
    sys.addaudithook(script.reward_watcher(_REWARDS, _offences.append))


def run(code: CodeType) -> tuple[float, str]:
    arguments, offences = cast(script.Arguments, sys.argv), _offences
    cause = None
    try:
        suite.execute(code, "__main__")
    except BaseException as error:
        offences.extend(filter(None, [script.cut_short(error)]))
        if not offences:
            script.refuse_usage_error(arguments, error, host.printed())
            cause = _failure(error)
    else:
        script.refuse_usage_error(arguments, None, host.printed())
    atexit._run_exitfuncs()
    sys.stdout = sys.stderr = sys.__stdout__
    reward = None if offences else _reward()
    if offences:
        return 0.0, offences[0]
    if reward is not None:
        return reward, "" if reward == 1 else f"It wrote the reward {reward:g}.\n{host.printed()}".strip()
    return (1.0, "") if cause is None else (0.0, f"{cause}\n{host.printed()}".strip())


def _failure(error: BaseException) -> str | None:
    if not isinstance(error, SystemExit):
        return faults.failure(error)
    if not isinstance(error.code, int):
        return None if error.code is None else str(error.code)
    # A process keeps only the last byte of its code.
    return f"It exited with code {error.code:d}." if error.code % 256 else None


def _reward() -> float | None:
    for name in ("reward.txt", "reward.json"):
        if os.access(f"{_REWARDS}/{name}", os.F_OK):
            # Files that the script left open are flushed only once nothing refers to them.
            vars(sys.modules["__main__"]).clear()
            gc.collect()
            with open(f"{_REWARDS}/{name}", "rb") as file:
                return float(host.reward(name, file.read(1 << 20)))
    return None
