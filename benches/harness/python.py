"""Python modules beside a process under bubblewrap and the last release, and the time that edits take."""

import json
import os
import random
import shutil
import statistics
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

from . import peers
from .airline import Corpus
from .bench import DECISIONS, REPOSITORY, Bench, Store
from .edits import honest_edits
from .graders import GRADERS, Project
from .replay import W, built, replay
from .sessions import write_sessions
from .timing import Row, Sample, race, run, timed

CHECKER = REPOSITORY / "benches/rules/report_check.py"
WORKSPACES = 1_000
EPISODES = 5_000
# Each copy of the recorded sessions has about 1,000 calls.
SESSION_COPIES = 30
# These need neither pytest nor processes, so a bare Python can run them too.
WITNESSED = ("access-summary", "prime-list", "service-unit", "shift-roster", "translated-menu")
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
        at_least=100,
    )
    yield Row(f"{work}: memory", results["sprag"].peak_mb, " MB", at_most=1000)


def sessions(bench: Bench) -> Iterator[Row]:
    """Workload S. This release finds commands in more of Codex's calls, so it may stop more episodes."""
    folder = write_sessions(bench.scratch / "sessions", SESSION_COPIES)
    stores = {"sprag": bench.store("s")}
    if bench.released:
        stores["released"] = replace(bench, binary=bench.released).store("s-released")
    for store in stores.values():
        store("import", folder)
    calls = json.loads(stores["sprag"]("status").output)["episodes"]["calls"]

    stopped: dict[Store, set[str]] = {}

    def contender(store: Store, rule: str) -> Callable[[], Sample]:
        module = built(store, REPOSITORY / "benches/rules" / rule)
        module = module.rename(module.with_name(f"rule-{store.folder.name}.wasm"))

        def sample() -> Sample:
            replayed = replay(store, module)
            assert isinstance(replayed.answer, set)
            stopped[store] = {episode for episode, _ in replayed.answer}
            return replace(replayed, answer=None)

        return sample

    for rule, work, target, rounds in (
        ("s.py", f"Replay S in Python, {calls:,} calls", 4, bench.rounds),
        ("s_history.py", "The same with a rule that reads paths and the history", None, 1),
    ):
        results = race({name: contender(store, rule) for name, store in stores.items()}, rounds)
        if not all(episodes and episodes <= stopped[stores["sprag"]] for episodes in stopped.values()):
            raise SystemExit(f"`{rule}` stops nothing, or less than it does in the last release")
        yield Row(f"{work}: a call", results["sprag"].seconds / calls * 1e6, " µs")
        if bench.released:
            ratio = results["released"].seconds / results["sprag"].seconds
            yield Row("Faster than the last release", ratio, at_least=target)


def witnesses(bench: Bench) -> Iterator[Row]:
    """An honest edit has no witness, so its search spends the whole budget.

    A case runs one version or both, while the process that it is compared with runs only one.
    """
    ratios, seconds = [], []
    for name in WITNESSED:
        project = Project(bench.binary, GRADERS / f"newest/{name}.txt", bench.scratch / name)
        edits = list(honest_edits(project.source, project.stricter))
        script = project.source.replace("/app", str(project.folder / "1"))
        script += "\nfor name in list(globals()):\n    name.startswith('test_') and globals()[name]()"
        command = [*peers.python_under_bubblewrap(), "-c", script]
        (alone,) = project.propose(edits[:1], "--jobs", "1")
        process = statistics.median(run(command, cwd=project.folder / "1").seconds for _ in range(SAMPLE))
        ratios.append(alone.cases / alone.seconds * process)
        seconds += [decided.seconds for decided in project.propose(edits[1:])]
    work = f"The witness search on {len(WITNESSED)} checker scripts"
    yield Row(
        f"{work}: cases a second, over Python under bubblewrap", statistics.median(ratios), at_least=100
    )
    yield Row("The same for the script on which it does worst", min(ratios))
    yield Row(f"The slowest of {len(seconds)} honest edits to them", max(seconds), " s", at_most=2)


def airline(bench: Bench) -> Iterator[Row]:
    corpus, store = Corpus(bench.scratch, 200), bench.store("w")
    store("import", corpus.transcript)
    episodes, in_python = json.loads(corpus.events.read_text()), W.with_suffix(".py")
    module, expected = built(store, in_python), replay(store, W).answer
    large = bench.store("w-large")
    large("import", Corpus(bench.scratch, EPISODES).transcript)

    def edited(source: Path) -> Path:
        """A version that no cache has seen: even its reason differs."""
        copy = bench.scratch / f"edited{source.suffix}"
        copy.write_text(source.read_text().replace("up first.", f"up first. {time.time_ns()}"))
        return copy

    def editing(source: Path) -> Callable[[], Sample]:
        """Each edit is weighed against a version in force, so the witness search runs."""
        own = bench.store(f"w{source.suffix}")
        own("import", corpus.transcript)
        own("promote", edited(source), "--reason", "The airline's policy.")
        return lambda: timed(own("replay", edited(source), statuses=DECISIONS), expected)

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
        "python large": lambda: replace(replay(large, module), answer=expected),
        "python edit": editing(in_python),
        "rust edit": editing(W),
        "processes": processes,
        "rustc": bare_rustc,
    }
    seconds = {name: sample.seconds for name, sample in race(contenders, bench.rounds).items()}
    for count, name in (EPISODES, "python large"), (len(episodes), "python"):
        ratio = seconds["processes"] / len(episodes) * count / seconds[name]
        yield Row(
            f"Replay W in Python, {count:,} episodes: faster than Python under bubblewrap",
            ratio,
            at_least=150,
        )
    yield Row("Edit to verdict in Python, 200 episodes", seconds["python edit"] * 1e3, " ms")
    yield Row(
        "Faster than the run under bubblewrap", seconds["processes"] / seconds["python edit"], at_least=10
    )
    yield Row("Edit to verdict in Rust, 200 episodes", seconds["rust edit"] * 1e3, " ms")
    yield Row("Slower than the bare `rustc` call", seconds["rust edit"] / seconds["rustc"], at_most=1.5)


def rows(bench: Bench) -> Iterator[Row]:
    for part in sessions, airline, checker_script, witnesses:
        yield from part(bench)
