"""Importing beside a bare parse, and the starter rules beside `bash -n`."""

import json
from collections.abc import Iterator
from pathlib import Path

from . import peers
from .airline import RECORDED, Corpus
from .bench import SHARED, Bench
from .timing import Row, Sample, race, run, timed

SHELL = SHARED / "data/shell/terminal-bench.jsonl"


def against_a_parse(bench: Bench, what: str, files: list[Path]) -> Iterator[Row]:
    contenders = {
        "sprag": lambda: timed(bench.store("imported")("import", *files)),
        "parse": lambda: timed(run([peers.engines(), "parse", *files])),
    }
    results = race(contenders, bench.rounds * 3)
    work = f"Import {sum(file.stat().st_size for file in files) / 1e6:,.0f} MB of {what}"
    yield Row(
        f"{work}: the speed of a bare parse",
        results["parse"].seconds / results["sprag"].seconds,
        at_least=0.5,
    )


def starters(bench: Bench) -> Iterator[Row]:
    store = bench.store("shell")
    store("import", SHELL)
    store("replay", "--starter")
    events = (event for line in SHELL.read_text().splitlines() for event in json.loads(line)["events"])
    tenth = [event["input"]["command"] for event in events if event["type"] == "call"][::10]

    def syntax_check() -> Sample:
        return Sample(sum(run(["bash", "-n"], given=command, statuses=(0, 2)).seconds for command in tenth))

    results = race(
        {"sprag": lambda: timed(store("replay", "--starter", "--jobs", "1")), "bash": syntax_check},
        bench.rounds,
    )
    work = "All starters on 8,652 commands: faster than `bash -n` on a tenth of them"
    yield Row(work, results["bash"].seconds / results["sprag"].seconds, at_least=1)


def rows(bench: Bench) -> Iterator[Row]:
    large = Corpus(bench.scratch, bench.episodes * 6 // 10).transcript
    imported = bench.store("large")("import", large)
    work = f"Import {large.stat().st_size / 1e6:,.0f} MB in one file"
    yield Row(work, imported.seconds, " s")
    yield Row(f"{work}: memory", imported.peak_mb, " MB", at_most=300)
    yield from against_a_parse(bench, "airline runs", [RECORDED])
    yield from against_a_parse(bench, "shell runs", [SHELL])
    yield from against_a_parse(
        bench, "Claude Code transcripts", sorted((SHARED / "data/claude-code").rglob("*.jsonl"))
    )
    yield from starters(bench)
