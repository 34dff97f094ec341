"""Ten times the episodes, and ten times the calls in one."""

import functools
import json
from collections.abc import Iterator
from pathlib import Path

from .airline import Corpus, calls, runs
from .bench import Bench
from .replay import W, built, replay
from .timing import Row, Sample, race


def one_long_episode(folder: Path, length: int) -> Path:
    made = [call for run in runs(length // 5) for call in calls(run)][:length]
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


def tenfold(bench: Bench, what: str, small: Path, large: Path) -> Iterator[Row]:
    def replayed(corpus: Path) -> Sample:
        sample = replay(stores[corpus], rule)
        return Sample(sample.seconds, None, sample.peak_mb)

    stores = {corpus: bench.store(f"store-{corpus.stem}") for corpus in (small, large)}
    for corpus, store in stores.items():
        store("import", corpus)
    rule = built(stores[small], W)
    results = race({corpus.stem: functools.partial(replayed, corpus) for corpus in stores}, bench.rounds)
    yield Row(
        f"Ten times the {what}: time", results[large.stem].seconds / results[small.stem].seconds, at_most=11
    )
    yield Row(f"Ten times the {what}: memory", results[large.stem].peak_mb, " MB", at_most=300)


def rows(bench: Bench) -> Iterator[Row]:
    few, many = (Corpus(bench.scratch, count).transcript for count in (bench.episodes // 10, bench.episodes))
    yield from tenfold(bench, f"episodes, to {bench.episodes:,}", few, many)
    short, long = (one_long_episode(bench.scratch, length) for length in (1_000, 10_000))
    yield from tenfold(bench, "calls in one episode, to 10,000", short, long)
