"""Workload W in Rust, beside native code and OPA."""

import json
from collections.abc import Iterator
from pathlib import Path

from .airline import Corpus
from .bench import DECISIONS, REPOSITORY, SHARED, Bench, Store, cargo_built, program
from .timing import Row, Sample, race, run


def replay(store: Store, rule: Path, jobs: int) -> Sample:
    finished = store("replay", rule, "--jobs", str(jobs), statuses=DECISIONS)
    cases = json.loads(finished.output)["cases"]
    return Sample(
        finished.seconds, {(c["episode"], call) for c in cases for call in c["calls"]}, finished.peak_mb
    )


def rows(bench: Bench) -> Iterator[Row]:
    opa, floor = program("opa", "conda-forge"), cargo_built("--example", "floor")
    corpus, store, rule = Corpus(bench.scratch, bench.episodes), bench.store("w"), bench.scratch / "w.wasm"
    store("import", corpus.transcript)
    store("build", REPOSITORY / "benches/rules/w.rs", "-o", rule)

    def opa_eval() -> Sample:
        command: list[str | Path] = [
            opa,
            "eval",
            "-d",
            SHARED / "peers/w.rego",
            "-i",
            corpus.events,
            "-f",
            "raw",
        ]
        finished = run([*command, "data.w.corpus"], env={"GOMAXPROCS": "1"})
        return Sample(finished.seconds, corpus.denied(json.loads(finished.output)), finished.peak_mb)

    def native() -> Sample:
        result = json.loads(run([floor, corpus.events]).output)
        return Sample(result["seconds"], corpus.denied(result["denied"]))

    contenders = {
        "sprag": lambda: replay(store, rule, 1),
        "two threads": lambda: replay(store, rule, 2),
        "opa": opa_eval,
        "floor": native,
    }
    results = race(contenders, bench.rounds)
    ours, work = results["sprag"], f"Replay W in Rust, {bench.episodes:,} episodes"
    yield Row(f"{work}: one thread, for each episode", ours.seconds / bench.episodes * 1e6, " µs")
    yield Row(f"{work}: faster than `opa eval`", results["opa"].seconds / ours.seconds, at_least=20)
    yield Row(f"{work}: slower than native code", ours.seconds / results["floor"].seconds, at_most=6)
    yield Row(f"{work}: two threads over one", ours.seconds / results["two threads"].seconds, at_least=1.6)
    yield Row(f"{work}: memory", results["two threads"].peak_mb, " MB", at_most=300)
