"""Runs a checker under a native CPython: `python3 -m sprag_runner ROOT ENTRY RESULT [ARGUMENT...]`.

ENTRY is a file below the folder ROOT. The file RESULT gets `{"score": 0.25, "reason": ".."}` or
`{"fault": ".."}`. If ENTRY is a script that ends by its own code, there is no RESULT, and its exit code or
reward file is the verdict. Until then RESULT holds `{"unfinished": true}`, whatever ends the process.
"""

from __future__ import annotations

import json
import os
import site
import sys
from pathlib import Path
from typing import NoReturn

from . import asserts, faults, listings, origin, probes, script, suite, survey

_real_exit = os._exit


def _finish(result: Path, report: dict[str, object]) -> NoReturn:
    result.write_text(json.dumps(report), encoding="utf-8")
    sys.stdout.flush()
    _real_exit(0)


def _load(path: str) -> survey.Parsed:
    return survey.parse(path, Path(path).read_bytes())


def _run_script(entry: str, result: Path, arguments: script.Arguments) -> None:
    process = os.getpid()

    def leave() -> None:
        if os.getpid() == process and not origin.running_in_workspace():
            result.unlink(missing_ok=True)

    def exit_now(status: int) -> NoReturn:
        if os.getpid() == process and (place := origin.running_in_workspace()):
            fail(f"The workspace's code ended the process, at {place}.")
        leave()
        _real_exit(status)

    def fail(reason: str) -> NoReturn:
        _finish(result, {"score": 0, "reason": reason})

    vars(os).update(_exit=exit_now)
    sys.addaudithook(lambda event, _: leave() if event == "os.exec" else None)
    sys.addaudithook(script.reward_watcher("/logs/verifier", fail))
    try:
        suite.execute(compile(Path(entry).read_bytes(), entry, "exec", dont_inherit=True), "__main__")
    except BaseException as error:
        if os.getpid() == process:
            if reason := script.cut_short(error):
                fail(reason)
            script.refuse_usage_error(arguments, error, "")
            if isinstance(error, SystemExit) and not error.code:
                probes.refuse_idle_pass()
        leave()
        # A hook that the agent's code set could choose the exit code.
        sys.excepthook = sys.__excepthook__
        raise
    probes.refuse_idle_pass()
    leave()


def main(root: str, entry: str, result: Path, given: list[str]) -> None:
    result.write_text('{"unfinished": true}', encoding="utf-8")
    faults.root, faults.stop = root + "/", lambda cause: _finish(result, {"fault": cause})
    origin.trusted += [f"{it}/" for it in (os.path.dirname(os.__file__), *site.getsitepackages())]
    if os.path.realpath("/tests") == root:
        faults.own_aliases.append("/tests/")
        origin.trusted.append("/tests/")
    style = survey.style(_load(entry))
    if style == "decorated":
        faults.refuse("a rule or checker that imports `sprag` runs in wasm only; remove `native = true`")
    sys.path.insert(0, os.path.dirname(entry))
    if checkout := os.environ.pop("SPRAG_CHECKOUT", None):
        folder = os.environ.pop("SPRAG_PLACE")
        faults.seen_root = f"{os.path.normpath(f'{checkout}/{folder}')}/"
        origin.trusted += [faults.seen(str(path)) for path in Path(root).rglob("*.py")]
        origin.search_workspace(os.getcwd(), folder)
    listings.workspaces += [os.getcwd(), *filter(None, [checkout])]
    sys.addaudithook(listings.hear)
    probes.watch()
    sys.argv = arguments = script.Arguments([faults.seen(entry), *given])
    if style == "script":
        return _run_script(entry, result, arguments)
    paths = [path for path in suite.conftests(entry) if os.path.isfile(path)] + [entry]
    score, reason = suite.run([asserts.compile_explained(_load(path)) for path in paths])
    if score == 1:
        probes.refuse_idle_pass()
    _finish(result, {"score": score, "reason": reason})


if __name__ == "__main__":
    main(
        os.path.abspath(sys.argv[1]), os.path.abspath(sys.argv[2]), Path(sys.argv[3]).absolute(), sys.argv[4:]
    )
