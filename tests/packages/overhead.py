"""Measures what sharding and Ray add to a checker script. docs/scaling.md gives the commands.

`prepare N` fills the current folder's store with N synthetic episodes, each with a workspace of its own.
`alone` and `ray` time one replay of them, and `steps` each step of sharding. `ray` runs under cluster.py.
"""

import json
import os
import random
import shutil
import subprocess
import sys
import time
from pathlib import Path

SPRAG = os.environ.get("SPRAG_BIN", "sprag")
CHECKER = Path(__file__).parents[2] / "benches/rules/report_check.py"
ROWS = 2_000


def prepare(count):
    chance = random.Random(1)
    with open("episodes.jsonl", "w") as episodes:
        for number in range(count):
            folder, right = Path("after", str(number)), number % 4 > 0
            folder.mkdir(parents=True)
            rows = [(chance.getrandbits(6), chance.getrandbits(12)) for _ in range(ROWS)]
            total = sum(units * cents for units, cents in rows) + (not right)
            (folder / "sales.csv").write_text(
                "region,units,cents\n" + "".join(f"n,{u},{c}\n" for u, c in rows)
            )
            (folder / "report.json").write_text(json.dumps({"rows": ROWS, "total": total}))
            events = [
                {"type": "call", "tool": "read"},
                {"type": "result", "output": f"line {number}\n" * 100},
            ]
            episode = {"name": str(number), "label": "pass" if right else "fail", "events": events * 10}
            print(json.dumps({**episode, "workspace": str(folder)}), file=episodes)
    shutil.copy(CHECKER, "check.py")
    for arguments in (["init"], ["import", "episodes.jsonl"], ["build", "check.py"]):
        subprocess.run([SPRAG, *arguments], check=True)


def busy():
    """The CPU seconds of the whole machine, which take in Ray's own processes. Run nothing else."""
    user, nice, system = map(int, Path("/proc/stat").read_text().split()[1:4])
    return (user + nice + system) / os.sysconf("SC_CLK_TCK")


def timed(name, command):
    machine, own, started = busy(), sum(os.times()[2:4]), time.monotonic()
    with open(name, "wb") as out:
        subprocess.run(command, stdout=out, check=True)
    seconds, machine, own = time.monotonic() - started, busy() - machine, sum(os.times()[2:4]) - own
    print(
        f"{name}: {seconds:.2f} s, CPU {own:.2f} s (machine {machine:.2f} s), {os.path.getsize(name)} bytes"
    )


def forget_runs():
    store = Path(json.loads(subprocess.check_output([SPRAG, "status", "--json"]))["store"])
    for file in store.glob("verdicts.db*"):
        file.unlink()


def main(action, count=None):
    if action == "prepare":
        return prepare(int(count))
    forget_runs()
    replay = ["replay", "check.py", "--json"]
    if action == "ray":
        timed("ray", [sys.executable, "-m", "sprag_ray", *replay])
    elif action == "steps":
        timed("split", [SPRAG, "shard", "split", "check.py"])
        timed("work", [SPRAG, "shard", "work", "split"])
        timed("merge", [SPRAG, "shard", "merge", "work"])
        timed("steps", [SPRAG, *replay])
    else:
        timed("alone", [SPRAG, *replay])
    print(json.loads(Path(action).read_text())["replay_digest"])


if __name__ == "__main__":
    main(*sys.argv[1:])
