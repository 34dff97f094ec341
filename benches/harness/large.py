"""The commands and both SDKs on stores that are large in one way each, and on a tenth of that.

The table has the worst of each store. Each command's figures go to standard error.
"""

import json
import random
import re
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from . import coding
from .bench import DECISIONS, REPOSITORY, Bench, Store, program
from .timing import Finished, Row, run

DEMO = REPOSITORY / "host/cli/demo"
USUAL_EPISODES = 1_000
RULE = """use sprag_sdk::*;
#[rule(tools = ["refund"])]
fn judge(call: &Call, history: &History) -> Verdict {
    let mut outputs = history.calls("*").filter_map(|earlier| earlier.output());
    let frozen = call.input()["order"] == "ORDER" && outputs.any(|output| output.contains("frozen"));
    if frozen { Verdict::deny("This order is frozen.") } else { Verdict::Allow }
}"""
PYTHON_RULE = """from sprag import deny, rule
@rule(tools=["refund"])
def judge(call, history):
    if any("frozen" in (earlier.output or "") for earlier in history.calls("*")):
        return deny("This order is frozen.")
"""
CHECKER_SCRIPT = """import pathlib, sys
sys.exit(any("frozen" in file.read_text() for file in pathlib.Path().rglob("*.txt")))
"""


def episode(number: int, searches: int = 3, lines: int = 3) -> dict[str, object]:
    """A synthetic refund, after some searches that each print `lines`. Every tenth repeats a refund."""
    chance, order, repeats = random.Random(number), f"A{number}", number % 10 == 0
    calls: list[tuple[str, object, str]] = [
        (
            "Bash",
            {"command": f"grep -n {order} logs/{search}.txt | head"},
            "".join(f"line {chance.getrandbits(140):035x} of log\n" for _ in range(lines)),
        )
        for search in range(searches)
    ]
    found = {"order": order, "status": "refunded" if repeats else "delivered", "total": 20}
    calls += [
        ("get_order", {"order": order}, json.dumps(found)),
        ("refund", {"order": order, "amount": 20}, ""),
    ]
    return {
        "name": f"e{number}",
        "task": f"t{number // 4}",
        "label": "fail" if repeats else "pass",
        "reference": {"refund": 0 if repeats else 20},
        "events": [
            event
            for tool, given, output in calls
            for event in (
                {"type": "call", "tool": tool, "input": given},
                {"type": "result", "output": output},
            )
        ],
    }


def with_files(folder: Path, count: int) -> list[dict[str, object]]:
    for number in range(count):
        file = folder / f"workspace/{number // 100}/{number}.txt"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(f"file {number}\n" + "some text\n" * 50)
    return [{**episode(1), "workspace": "workspace"}]


def promote_rules(store: Store, folder: Path, count: int) -> None:
    for number in range(count):
        (folder / f"rule{number}.rs").write_text(RULE.replace("ORDER", f"A{number}"))
        store("promote", folder / f"rule{number}.rs", "--reason", "to be timed")


def promote_texts(store: Store, folder: Path, count: int) -> None:
    for number in range(count):
        (folder / f"skill{number % 10}.md").write_text(f"Version {number} of a skill.")
        store("promote", folder / f"skill{number % 10}.md", "--reason", "to be timed")


@contextmanager
def registry(folder: Path) -> Iterator[str]:
    """A place in a registry of its own on loopback."""
    with socket.create_server(("127.0.0.1", 0)) as unused:
        address = unused.getsockname()
    host, settings = "{}:{}".format(*address), folder / "registry.yml"
    storage = {"filesystem": {"rootdirectory": str(folder / "registry")}}
    settings.write_text(json.dumps({"version": "0.1", "storage": storage, "http": {"addr": host}}))
    command = [program("docker-registry", "Debian"), "serve", str(settings)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            while server.poll() is None:
                with socket.socket() as probe:
                    if probe.connect_ex(address) == 0:
                        break
                time.sleep(0.02)
            yield f"{host}/rules:newest"
        finally:
            server.terminate()


def gate_a_branch(bench: Bench, folder: Path) -> Finished:
    """`ci` on a branch that adds a rule to a checker."""
    modules = folder / "repository/gate/modules"
    modules.mkdir(parents=True)
    for module in "refund-matches.rs", "refund-once.rs":
        shutil.copy(DEMO / module, modules)
        coding.commit(folder / "repository")
    command: list[str | Path] = [bench.binary, "ci", "--base", "HEAD~", "--corpus", folder / "runs.jsonl"]
    return run(command, cwd=folder / "repository", statuses=DECISIONS)


def commands(
    bench: Bench, folder: Path, episodes: Iterable[object], prepare: Callable[[Store], None] | None = None
) -> dict[str, Finished]:
    """Runs each command once, in an order in which a user might."""
    with (folder / "runs.jsonl").open("w") as lines:
        lines.writelines(f"{json.dumps(one)}\n" for one in episodes)
    for name, source in ("frozen.py", PYTHON_RULE), ("scan.py", CHECKER_SCRIPT):
        (folder / name).write_text(source)
    (folder / "frozen.rs").write_text(RULE.replace("ORDER", "A1"))
    (folder / "edited").mkdir()
    (folder / "edited/frozen.rs").write_text(RULE.replace("ORDER", "A2"))
    store, key = bench.store(f"{folder.name}/store"), folder / "key"
    modules = [
        DEMO / "refund-matches.rs",
        DEMO / "refund-once.rs",
        *folder.glob("frozen.*"),
        folder / "scan.py",
        folder / "edited/frozen.rs",
    ]
    for module in modules:
        store("build", module, "-o", folder / "built.wasm")
    store("key", "new", key)
    results = {"import": store("import", folder / "runs.jsonl")}
    store("config", "set", "healer", f'cp {DEMO / "refund-once.rs"} "$SPRAG_OUT"')
    if prepare:
        prepare(store)
    steps: dict[str, list[str | Path]] = {
        "propose a checker": ["propose", DEMO / "refund-matches.rs"],
        "replay a Rust rule": ["replay", folder / "frozen.rs"],
        "replay a Python rule": ["replay", folder / "frozen.py"],
        "replay a checker script": ["replay", folder / "scan.py"],
        "replay --starter": ["replay", "--starter"],
        "heal": ["heal"],
        "propose a rule": ["propose", DEMO / "refund-once.rs"],
        "promote": ["promote", folder / "frozen.rs", "--reason", "to be timed"],
        "propose an edit": ["propose", folder / "edited/frozen.rs"],
        "forbid": ["forbid", "git push", "--say", "Ask first.", "--yes"],
        **{name: [name] for name in ("status", "episodes", "log", "guard", "notices", "sweep", "doctor")},
        **{name: [name] for name in ("review", "stats", "compare")},
        "show": ["show", "e1"],
        "why": ["why", "e1"],
        "label": ["label", "e1", "pass", "--good", "1"],
        "envelope suggest": ["envelope", "suggest"],
        "report": ["report", "-o", folder / "report.html"],
        "export": ["export", "-o", folder / "bundle", "--key", key],
        "retire": ["retire", "frozen", "--reason", "to be timed"],
        "rollback": ["rollback"],
        "verify": ["verify"],
        "backup": ["backup", folder / "backup"],
        "forget": ["forget", "e1"],
        "restore": ["restore", folder / "backup", "--replace"],
        "gc": ["gc"],
    }
    for name, arguments in steps.items():
        results[name] = store(*arguments, statuses=DECISIONS)
        if re.search(r'"faulted":[1-9]', results[name].output):
            raise SystemExit(f"a module faults in `{name}` on {folder}")
    with registry(folder) as place:
        results["push"] = store("push", place, "--key", key)
        results["pull"] = bench.store(f"{folder.name}/worker")("pull", place, "--trust", f"{key}.pub")
    results["ci"] = gate_a_branch(bench, folder)
    return results


def rows(bench: Bench) -> Iterator[Row]:
    usual = [episode(number) for number in range(USUAL_EPISODES)]
    shapes: dict[str, tuple[int, Callable[[Path, int], dict[str, Finished]]]] = {
        "episodes": (bench.episodes, lambda at, n: commands(bench, at, map(episode, range(n)))),
        "calls in one episode": (10_000, lambda at, n: commands(bench, at, [episode(1, searches=n - 2)])),
        "MB in one result": (10, lambda at, n: commands(bench, at, [episode(1, 1, lines=n * 20_500)])),
        "files in a workspace": (50_000, lambda at, n: commands(bench, at, with_files(at, n))),
        "active rules": (50, lambda at, n: commands(bench, at, usual, lambda it: promote_rules(it, at, n))),
        "generations": (1_000, lambda at, n: commands(bench, at, usual, lambda it: promote_texts(it, at, n))),
        "real sessions in a project": (500, lambda at, n: coding.commands(bench, at, n)),
    }
    for number, (unit, (size, measure)) in enumerate(shapes.items()):
        folders = [bench.scratch / f"{number}-{part}" for part in ("tenth", "full")]
        for folder in folders:
            folder.mkdir()
        tenth, full = map(measure, folders, (size // 10, size))
        for name, ran in full.items():
            print(
                f"{unit}: {name}: {tenth[name].seconds:.3f} s, {ran.seconds:.3f} s, {ran.peak_mb:.0f} MB",
                file=sys.stderr,
            )
        for what, values, sign in (
            ("slowest", {name: ran.seconds for name, ran in full.items()}, " s"),
            ("most memory", {name: ran.peak_mb for name, ran in full.items()}, " MB"),
            (
                "most growth over a tenth",
                {name: full[name].seconds / tenth[name].seconds for name in full},
                "x",
            ),
        ):
            worst = max(values, key=values.__getitem__)
            yield Row(f"{size:,} {unit}: {what}, `{worst}`", values[worst], sign)
