"""Scores a script with CPython and the real pytest: `oracle.py FOLDER ENTRY WORKSPACE`.

It prints the score, then the tests that failed. Absolute paths in the script are pointed at copies.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

with tempfile.TemporaryDirectory() as scratch:
    module, workspace, logs = (Path(scratch, name) for name in ("module", "workspace", "logs"))
    shutil.copytree(sys.argv[1], module)
    shutil.copytree(sys.argv[3], workspace)
    (logs / "verifier").mkdir(parents=True)
    entry = module / sys.argv[2]
    source = entry.read_text().replace('"/app', f'"{workspace}').replace('"/logs', f'"{logs}')
    entry.write_text(source)
    has_tests = re.search(r"def test_", source)
    command = [
        sys.executable,
        *(["-m", "pytest", "-rA", "--tb=no", "--show-capture=no"] if has_tests else []),
        entry,
    ]
    env = os.environ | {"TEST_DIR": str(workspace), "PYTHONUTF8": "1", "PYTHONSAFEPATH": "1"}
    done = subprocess.run(command, cwd=workspace, env=env, capture_output=True, text=True)
    score, failed = float(done.returncode == 0), set()
    if has_tests:
        ended = re.findall(r"^(PASSED|XPASS|FAILED|ERROR) \S+?\.py::(\S+)", done.stdout, re.MULTILINE)
        failed = {name for outcome, name in ended if outcome in ("FAILED", "ERROR")}
        if failed:
            ran = {name for _, name in ended}
            score = len(ran - failed) / len(ran) / 2
    for reward in (logs / "verifier").iterdir():
        score = json.loads(reward.read_text())
        score = score["reward"] if isinstance(score, dict) else score
    print(score, *sorted(failed), sep="\n")
