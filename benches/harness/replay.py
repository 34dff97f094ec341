"""Workloads W and L in Rust, beside native code and other engines."""

import json
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import cast

from . import peers
from .airline import Corpus
from .bench import DECISIONS, REPOSITORY, SHARED, Bench, Store
from .timing import Row, Sample, race, run, timed

W = REPOSITORY / "benches/rules/w.rs"
L = REPOSITORY / "benches/rules/l.rs"
# The libraries are timed on their judging loop alone, so a part of the corpus is enough for them.
LIBRARIES_SHARE = 5


def replay(store: Store, rule: Path, jobs: int = 1) -> Sample:
    """Its answer is the set of calls that the rule blocks."""
    finished = store("replay", rule, "--jobs", str(jobs), statuses=DECISIONS)
    report = json.loads(finished.output)
    if report["counts"]["faulted"]:
        raise SystemExit(f"`{rule}` faults: {report['cases'][0]['message']}")
    return timed(finished, {(case["episode"], call) for case in report["cases"] for call in case["calls"]})


def built(store: Store, source: Path) -> Path:
    """The module as a file, with its native code already in the cache."""
    module = store.folder.with_name(f"{source.stem}.wasm")
    store("build", source, "-o", module)
    return module


def opa_eval(corpus: Corpus, policy: Path) -> Sample:
    command: list[str | Path] = [peers.opa(), "eval", "-d", policy, "-i", corpus.events, "-f", "raw"]
    finished = run([*command, f"data.{policy.stem}.corpus"], env={"GOMAXPROCS": "1"})
    return timed(finished, corpus.denied(json.loads(finished.output)))


def heavy_rows(bench: Bench, corpus: Corpus, store: Store) -> Iterator[Row]:
    rule, rego, cedar = built(store, W), SHARED / "peers/w.rego", SHARED / "peers/w.cedar"
    plugin, judged = peers.extism_plugin(), max(bench.episodes // LIBRARIES_SHARE, 1)
    events, names = corpus.first_events(judged), set(map(corpus.name, range(judged)))
    denied = cast(set[tuple[str, int]], replay(store, rule).answer)
    in_other_episodes = {(episode, call) for episode, call in denied if episode not in names}

    def library(name: str, *policy: Path) -> Callable[[], Sample]:
        def sample() -> Sample:
            result = json.loads(run([peers.engines(), name, events, *policy]).output)
            seconds = result["seconds"] * bench.episodes / judged
            return Sample(seconds, corpus.denied(result["denied"]) | in_other_episodes)

        return sample

    contenders = {
        "opa": lambda: opa_eval(corpus, rego),
        "two threads": lambda: replay(store, rule, 2),
        "sprag": lambda: replay(store, rule),
        "cedar": library("cedar", cedar),
        "native": library("native"),
        "regorus": library("regorus", rego),
        "extism tuned": library("extism-tuned", plugin),
        "extism": library("extism", plugin),
    }
    results = race(contenders, bench.rounds)
    ours = results["sprag"].seconds
    yield Row(
        f"Replay W in Rust, {bench.episodes:,} episodes: an episode", ours / bench.episodes * 1e6, " µs"
    )
    yield Row("Faster than `opa eval`", results["opa"].seconds / ours, at_least=25)
    yield Row("Faster than Regorus", results["regorus"].seconds / ours, at_least=4)
    yield Row("Faster than Extism, with fresh plugins", results["extism"].seconds / ours, at_least=15)
    yield Row("The same, given an instance pool", results["extism tuned"].seconds / ours, at_least=6)
    yield Row(
        "Faster than Cedar, given the history digested by native code",
        results["cedar"].seconds / ours,
        at_least=1,
    )
    yield Row("Slower than native code", ours / results["native"].seconds)
    yield Row("Two threads over one", ours / results["two threads"].seconds, at_least=1.7)


def light_rows(bench: Bench, corpus: Corpus, store: Store) -> Iterator[Row]:
    rule, rego = built(store, L), peers.SOURCE / "l.rego"
    results = race(
        {"sprag": lambda: replay(store, rule), "opa": lambda: opa_eval(corpus, rego)}, bench.rounds
    )
    ours = results["sprag"].seconds
    yield Row(
        f"Replay L in Rust, {bench.episodes:,} episodes: an episode", ours / bench.episodes * 1e6, " µs"
    )
    yield Row("Faster than `opa eval`", results["opa"].seconds / ours, at_least=15)


def rows(bench: Bench) -> Iterator[Row]:
    corpus, store = Corpus(bench.scratch, bench.episodes), bench.store("w")
    store("import", corpus.transcript)
    # Otherwise the system would write the transcript to disk during the first round.
    corpus.transcript.unlink()
    os.sync()
    yield from heavy_rows(bench, corpus, store)
    yield from light_rows(bench, corpus, store)
