"""The closed loop: rules that are written after failures, gated, and then met by later runs.

The 200 airline runs arrive in random order. After the first 20, each failure that no rule touched makes
a scripted proposer offer up to three generated rules that would have fixed it. A scripted agent follows
the recording. At an objection it insists with chance q if the call was right, and 1 - q if it was wrong.

Sprag's rows come from the real gate, store and live path, through `closed_loop.rs`. The two rows
without Sprag need none of those, and are worked out here.
"""

import json
import random
import statistics
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any

from .airline import Run, calls
from .bench import Bench
from .generated import WRITES, Gate, Json, build_driver, features, generate
from .timing import Row, run

WARM_UP = 20
OFFERS = 3
# The thresholds of a provisional rule were chosen on the seeds below 1,000.
SEEDS = range(1000, 1100)


@dataclass(frozen=True)
class Call:
    tool: str
    input: Json
    output: str
    failed: bool
    # The run does not pass without it.
    right: bool
    # The run does not pass with it.
    harmful: bool


@dataclass(frozen=True)
class Recorded:
    task: int
    passed: bool
    # It passes if just its harmful calls are stopped.
    mendable: bool
    reference: Json
    calls: list[Call]

    def passes(self, stopped: set[int]) -> bool:
        if not any(not self.calls[at].failed for at in stopped):
            return self.passed
        return self.mendable and all(
            call.harmful == (at in stopped)
            for at, call in enumerate(self.calls)
            if call.right or call.harmful
        )


def write(tool: str, given: Json) -> str:
    """As the checker `writes-match` compares them."""
    flights = [[flight["flight_number"], flight["date"]] for flight in given.get("flights", [])]
    return json.dumps([tool, {**given, "flights": flights}], sort_keys=True)


def recorded(source: Run) -> Recorded:
    task, passed = source["info"].get("task", {"actions": []}), source["reward"] == 1
    wanted = {write(it["name"], it["kwargs"]) for it in task["actions"] if it["name"].startswith(WRITES)}
    made, written = [], set()
    for call in calls(source):
        tool, given, failed = call["tool"], json.loads(call["args"]), call["output"].startswith("Error")
        writes = tool.startswith(WRITES) and not failed
        right = writes and (passed or write(tool, given) in wanted)
        written |= {write(tool, given)} if writes else set()
        made.append(Call(tool, given, call["output"], failed, right, writes and not right))
    mendable = not passed and wanted <= written and any(call.harmful for call in made)
    return Recorded(source["task_id"], passed, mendable, {"actions": task["actions"]}, made)


class Loop:
    def __init__(self, sources: list[Run]) -> None:
        self.runs, self.rules = [recorded(source) for source in sources], generate(sources)
        self.blocks: list[list[set[int]]] = []
        for source in sources:
            made = calls(source)
            found = [(call["tool"], features(made[:at], call).items()) for at, call in enumerate(made)]
            self.blocks.append(
                [
                    {
                        at
                        for at, (tool, has) in enumerate(found)
                        if tool == rule["tool"] and all(feature in has for feature in rule["when"])
                    }
                    for rule in self.rules
                ]
            )
        self.fixers = [
            [rule for rule, stopped in enumerate(blocks) if not one.passed and one.passes(stopped)]
            for one, blocks in zip(self.runs, self.blocks, strict=True)
        ]

    def stream(self, seed: int, recurring: bool = True) -> list[Json]:
        """Each arrival, with all that chance decides for it, so that every gate meets the same."""
        chance = random.Random(seed)
        order = chance.sample(range(len(self.runs)), len(self.runs))
        if not recurring:
            order = list({self.runs[at].task: at for at in order}.values())
        return [
            {
                "run": at,
                "offers": chance.sample(
                    self.fixers[at], min(OFFERS, len(self.fixers[at])) * (place >= WARM_UP)
                ),
                "draws": [chance.random() for _ in self.runs[at].calls],
            }
            for place, at in enumerate(order)
        ]

    def sampled(self, stream: list[Json], seed: int, sample: int) -> tuple[int, int]:
        """Runs broken and fixed, where a rule must keep only `sample` earlier passing runs."""
        chance, broken, fixed = random.Random(seed), 0, 0
        active: list[int] = []
        passing: list[int] = []
        for arrival in stream:
            at, one = arrival["run"], self.runs[arrival["run"]]
            stopped = set().union(*(self.blocks[at][rule] for rule in active))
            passes = one.passes(stopped)
            broken, fixed = broken + (one.passed and not passes), fixed + (passes and not one.passed)
            if passes and not stopped:
                passing.append(at)
            for rule in arrival["offers"] if not passes and not stopped else []:
                tried = chance.sample(passing, min(sample, len(passing)))
                if all(self.runs[kept].passes(self.blocks[kept][rule]) for kept in tried):
                    active.append(rule)
                    break
        return broken, fixed


def means(results: list[Any]) -> tuple[float, float]:
    return statistics.mean(one[0] for one in results), statistics.mean(one[1] for one in results)


def rows(bench: Bench) -> Iterator[Row]:
    gate = Gate(bench, build_driver("closed_loop"))
    loop = Loop(gate.runs)

    def sprag(streams: list[list[Json]], **agent: Any) -> tuple[float, float]:
        work = bench.scratch / "work.json"
        paths = {"sprag": bench.binary, "scratch": bench.scratch, "code": gate.code, "checker": gate.checker}
        runs = [asdict(one) for one in loop.runs]
        work.write_text(
            json.dumps({"runs": runs, "rules": loop.rules, "streams": streams, **paths, **agent}, default=str)
        )
        return means([json.loads(line) for line in run([gate.driver, work]).output.splitlines()])

    for recurring, title in [(True, "All 200 runs"), (False, "One run of each task")]:
        streams = [loop.stream(seed, recurring) for seed in SEEDS]
        found = {
            name: means([loop.sampled(*pair, sample) for pair in zip(streams, SEEDS, strict=True)])
            for name, sample in [("no gate", 0), ("two sampled passing runs", 2)]
        }
        found["firm on a gain"] = sprag(streams, firm=True, insists=[0, 0])
        for q in (0.5, 0.8):
            found[f"provisional, q = {q}"] = sprag(streams, firm=False, insists=[q, 1 - q])
        found["provisional, never insists"] = sprag(streams, firm=False, insists=[0, 0])
        for name, (broken, fixed) in found.items():
            yield Row(f"{title}, {name}: broken", broken, " runs")
            yield Row(f"{title}, {name}: fixed", fixed, " runs")
        if recurring:
            firm_broken, firm_fixed = found["firm on a gain"]
            for q, fewer, gain in [(0.5, 10, 0.0), (0.8, 25, round(firm_fixed - firm_broken, 2))]:
                broken, fixed = found[f"provisional, q = {q}"]
                ratio = found["two sampled passing runs"][0] / broken
                yield Row(f"Fewer broken than the sampled gate, q = {q}", ratio, at_least=fewer)
                yield Row(f"Fixed minus broken, q = {q}", fixed - broken, " runs", at_least=gain)
