"""Ten times the episodes, and ten times the calls in one."""

import functools
import json
from collections.abc import Iterator
from pathlib import Path

from .airline import Corpus, calls, runs
from .bench import DECISIONS, Bench, Store, program
from .replay import L, W, built, replay
from .timing import Row, Sample, race, run

# Memory that is flat still holds the report's cases, and 32 bytes for each episode.
FLAT = 1.5


def one_long_episode(folder: Path, length: int) -> Path:
    made = [call for each in runs(length // 5) for call in calls(each)][:length]
    events = [
        event
        for call in made
        for event in (
            {"type": "call", "tool": call["tool"], "input": json.loads(call["args"])},
            {"type": "result", "output": call["output"]},
        )
    ]
    path = folder / f"long-{length}.jsonl"
    path.write_text(json.dumps({"events": events}))
    return path


def peak_mb(store: Store, rule: Path) -> float:
    """A child's own count starts at the size of its parent, so a small program starts this one."""
    figure = store.folder.with_name("peak")
    timer: list[str | Path] = [program("time", "Debian"), "--quiet", "--format=%M", "--output", figure]
    run([*timer, store.binary, "--json", "--store", store.folder, "replay", rule], statuses=DECISIONS)
    return int(figure.read_text()) / 1024


def tenfold(bench: Bench, what: str, small: Path, large: Path) -> Iterator[Row]:
    def replayed(store: Store, rule: Path) -> Sample:
        return Sample(replay(store, rule).seconds)

    stores = {"small": bench.store(f"store-{small.stem}"), "large": bench.store(f"store-{large.stem}")}
    for store, corpus in zip(stores.values(), (small, large), strict=True):
        store("import", corpus)
        corpus.unlink()
    for name, source in {"W": W, "L": L}.items():
        rule, work = built(stores["small"], source), f"{name} on ten times the {what}"
        contenders = {size: functools.partial(replayed, store, rule) for size, store in stores.items()}
        results = race(contenders, bench.rounds)
        yield Row(f"{work}: time", results["large"].seconds / results["small"].seconds, at_most=11)
        before, after = (peak_mb(store, rule) for store in stores.values())
        yield Row(f"{work}: memory, which is then {after:.0f} MB", after / before, at_most=FLAT)


def rows(bench: Bench) -> Iterator[Row]:
    few, many = (Corpus(bench.scratch, count).transcript for count in (bench.episodes // 10, bench.episodes))
    yield from tenfold(bench, f"episodes, to {bench.episodes:,}", few, many)
    short, long = (one_long_episode(bench.scratch, length) for length in (1_000, 10_000))
    yield from tenfold(bench, "calls in one episode, to 10,000", short, long)
