"""Python modules beside a Python process under bubblewrap, and the time from an edit to its verdict."""

import json
import os
import random
import shutil
import time
from collections.abc import Iterator
from pathlib import Path

from . import peers
from .airline import Corpus
from .bench import REPOSITORY, Bench
from .replay import W, built, replay
from .timing import Row, Sample, race, run, timed

CHECKER = REPOSITORY / "benches/rules/report_check.py"
WORKSPACES = 1_000
# A process takes the same time for each episode, so it is timed on a sample.
SAMPLE = 30


def write_workspaces(folder: Path) -> Path:
    """Synthetic sales reports, of which every third has the wrong total."""
    chance, episodes = random.Random(1), folder / "reports.jsonl"
    with episodes.open("w") as lines:
        for number in range(WORKSPACES):
            sales = [(chance.randrange(9), chance.randrange(9999)) for _ in range(20)]
            wrong, workspace = number % 3 == 0, folder / f"after/{number}"
            workspace.mkdir(parents=True)
            (workspace / "sales.csv").write_text(
                "region,units,cents\n" + "".join(f"n,{u},{c}\n" for u, c in sales)
            )
            (workspace / "report.json").write_text(
                json.dumps({"rows": 20, "total": sum(u * c for u, c in sales) + wrong})
            )
            episode: dict[str, object] = {
                "name": number,
                "label": "fail" if wrong else "pass",
                "workspace": f"after/{number}",
                "events": [],
            }
            print(json.dumps(episode), file=lines)
    return episodes


def checker_script(bench: Bench) -> Iterator[Row]:
    store = bench.store("reports")
    store("import", write_workspaces(bench.scratch))
    module = built(store, CHECKER)

    def sprag() -> Sample:
        finished = store("replay", module, "--jobs", "1")
        flagged = {int(case["episode"]) for case in json.loads(finished.output)["cases"]}
        return Sample(finished.seconds / WORKSPACES, flagged & set(range(SAMPLE)), finished.peak_mb)

    def process() -> Sample:
        command = [*peers.python_under_bubblewrap(), CHECKER]
        ran = [
            run(command, cwd=bench.scratch / f"after/{number}", statuses=(0, 1)) for number in range(SAMPLE)
        ]
        return Sample(
            sum(one.seconds for one in ran) / SAMPLE, {n for n, one in enumerate(ran) if one.output}
        )

    results = race({"sprag": sprag, "process": process}, bench.rounds)
    work = f"A checker script on {WORKSPACES:,} workspaces"
    yield Row(
        f"{work}: faster than Python under bubblewrap",
        results["process"].seconds / results["sprag"].seconds,
        at_least=20,
    )
    yield Row(f"{work}: memory", results["sprag"].peak_mb, " MB", at_most=1000)


def rows(bench: Bench) -> Iterator[Row]:
    corpus, store = Corpus(bench.scratch, 200), bench.store("w")
    store("import", corpus.transcript)
    episodes, in_python = json.loads(corpus.events.read_text()), W.with_suffix(".py")
    module, expected = built(store, in_python), replay(store, W).answer

    def edited(source: Path) -> Path:
        """A version that no cache has seen: even its reason differs."""
        copy = bench.scratch / f"edited{source.suffix}"
        copy.write_text(source.read_text().replace("up first.", f"up first. {time.time_ns()}"))
        return copy

    def processes() -> Sample:
        """Each only reads its episode, which is less than judging it."""
        command = [*peers.python_under_bubblewrap(), "-c", "import json, sys; json.load(sys.stdin)"]
        seconds = sum(run(command, given=json.dumps(episode)).seconds for episode in episodes[:SAMPLE])
        return Sample(seconds / SAMPLE * len(episodes), expected)

    def bare_rustc() -> Sample:
        cache = Path(os.environ.get("SPRAG_CACHE") or peers.CACHE.with_name("sprag"))
        sdk = max((cache / "rust").glob("sdk-*"), key=lambda folder: folder.stat().st_mtime)
        crates = [
            f"--extern={name}={next(sdk.glob(f'lib{name}-*.rlib'), sdk / f'lib{name}.rlib')}"
            for name in ("sprag_sdk", "serde", "serde_json")
        ]
        options = [
            "--edition=2024",
            "--target=wasm32-wasip2",
            "--crate-type=cdylib",
            "-O",
            "-Cpanic=abort",
            "-Ccodegen-units=1",
            "-Cstrip=symbols",
        ]
        return timed(
            run(
                [shutil.which("rustc") or "rustc", *options, *crates, "-L", sdk, edited(W)], cwd=bench.scratch
            ),
            expected,
        )

    contenders = {
        "python": lambda: replay(store, module),
        "python edit": lambda: replay(store, edited(in_python)),
        "rust edit": lambda: replay(store, edited(W), os.cpu_count() or 1),
        "processes": processes,
        "rustc": bare_rustc,
    }
    seconds = {name: sample.seconds for name, sample in race(contenders, bench.rounds).items()}
    yield Row(
        "Replay W in Python: faster than Python under bubblewrap",
        seconds["processes"] / seconds["python"],
        at_least=20,
    )
    yield from checker_script(bench)
    yield Row("Edit to verdict in Python, 200 episodes", seconds["python edit"] * 1e3, " ms")
    yield Row(
        "Faster than the run under bubblewrap", seconds["processes"] / seconds["python edit"], at_least=10
    )
    yield Row("Edit to verdict in Rust, 200 episodes", seconds["rust edit"] * 1e3, " ms")
    yield Row("Slower than the bare `rustc` call", seconds["rust edit"] / seconds["rustc"], at_most=1.5)
