"""Scores a test file under a native CPython: `python3 -m sprag_runner ROOT ENTRY RESULT`.

ENTRY is a file below the folder ROOT. The file RESULT gets `{"score": 0.25, "reason": ".."}` or
`{"fault": ".."}`. If ENTRY has no tests, the process becomes `python3 ENTRY` and writes no RESULT.
"""

from __future__ import annotations

import json
import os
import sys
from pathlib import Path
from typing import NoReturn

from . import asserts, faults, suite, survey


def main(root: str, entry: str, result: str) -> None:
    def finish(report: dict[str, object]) -> NoReturn:
        Path(result).write_text(json.dumps(report), encoding="utf-8")
        sys.stdout.flush()
        os._exit(0)

    def load(path: str) -> survey.Parsed:
        return survey.parse(path, Path(path).read_bytes())

    faults.root, faults.stop = root + "/", lambda cause: finish({"fault": cause})
    style = survey.style(load(entry))
    if style == "decorated":
        faults.refuse("a rule or checker that imports `sprag` runs in wasm only; remove `native = true`")
    if style == "script":
        os.execv(sys.executable, [sys.executable, entry])
    sys.path.insert(0, os.path.dirname(entry))
    sys.argv[:] = [entry]
    paths = [path for path in suite.conftests(entry) if os.path.isfile(path)] + [entry]
    score, reason = suite.run([asserts.compile_explained(load(path)) for path in paths])
    finish({"score": score, "reason": reason})


if __name__ == "__main__":
    main(*map(os.path.abspath, sys.argv[1:]))
