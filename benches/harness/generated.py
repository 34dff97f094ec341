"""Rules generated from the failed airline episodes: what the gate makes of them, and at what cost.

From each write that succeeded in a failed episode come the rules that deny its tool when none, one
or two of its features match. No model writes them.
"""

import json
import random
import shlex
import statistics
from collections.abc import Callable, Iterator, Sequence
from itertools import combinations
from math import comb
from pathlib import Path
from typing import Any

from . import peers
from .airline import RECORDED, Run, calls
from .bench import DECISIONS, REPOSITORY, Bench, Store
from .timing import Finished, Row, run

FIXTURES = REPOSITORY / "tests/fixtures/airline"
WRITES = ("book_", "cancel_", "update_", "send_")
RESERVATION_FIELDS = ("cabin", "flight_type", "insurance", "total_baggages", "passengers", "flights")
SPLITS = 10

Json = dict[str, Any]


def features(earlier: list[dict[str, str]], call: dict[str, str]) -> Json:
    """As `rules/features.rs` computes them."""
    given = json.loads(call["args"])
    found = {
        f"input.{k}": v for k, v in given.items() if not k.endswith("_id") and not isinstance(v, list | dict)
    }
    for lookup in earlier:
        is_lookup = lookup["tool"] == "get_reservation_details" and not lookup["output"].startswith("Error")
        if is_lookup and json.loads(lookup["args"])["reservation_id"] == given.get("reservation_id"):
            shown = json.loads(lookup["output"])
            found |= {
                f"reservation.{k}": len(v) if isinstance(v := shown[k], list) else v
                for k in RESERVATION_FIELDS
            }
    return found | {"earlier": sum(other["tool"] == call["tool"] for other in earlier)}


def generate(runs: list[Run]) -> list[Json]:
    """Each rule with the tasks that gave rise to it."""
    sources: dict[tuple[str, Any], set[int]] = {}
    for failed in (recorded for recorded in runs if recorded["reward"] < 1):
        made = calls(failed)
        for at, call in enumerate(made):
            if call["tool"].startswith(WRITES) and not call["output"].startswith("Error"):
                has = sorted(features(made[:at], call).items())
                for when in (chosen for size in range(3) for chosen in combinations(has, size)):
                    sources.setdefault((call["tool"], when), set()).add(failed["task_id"])
    return [
        {"name": f"rule-{number}", "tool": tool, "when": when, "tasks": sorted(tasks)}
        for number, ((tool, when), tasks) in enumerate(sources.items())
    ]


def build_driver(name: str) -> Path:
    command = ["cargo", "build", "--release", "--message-format=json", "--example", name]
    messages = map(json.loads, run(command, cwd=REPOSITORY).output.splitlines())
    return next(Path(message["executable"]) for message in messages if message.get("executable"))


class Gate:
    def __init__(self, bench: Bench, driver: Path) -> None:
        self.bench, self.driver = bench, driver
        self.runs: list[Run] = json.loads(RECORDED.read_text(encoding="utf-8"))
        self.code, self.checker = bench.scratch / "features.wasm", bench.scratch / "writes-match.wasm"
        builder = bench.store("builder")
        builder("build", REPOSITORY / "benches/rules/features.rs", "-o", self.code)
        builder("build", FIXTURES / "writes-match.rs", "-o", self.checker)

    def add(self, store: Store, takes: Callable[[Run], bool]) -> None:
        transcript = self.bench.scratch / RECORDED.name
        transcript.write_text(json.dumps([recorded for recorded in self.runs if takes(recorded)]))
        store("import", transcript)

    def store(self, takes: Callable[[Run], bool]) -> Store:
        store = self.bench.store("gate")
        self.add(store, takes)
        store("propose", self.checker)
        return store

    def drive(self, action: str, store: Store, rules: Sequence[Json] = ()) -> tuple[list[Json], Finished]:
        work = self.bench.scratch / "work.json"
        paths = {
            "sprag": self.bench.binary,
            "cache": self.bench.scratch / "native",
            "store": store.folder,
            "code": self.code,
        }
        work.write_text(json.dumps({"action": action, "rules": rules, **paths}, default=str))
        finished = run([self.driver, work])
        return [json.loads(line) for line in finished.output.splitlines()], finished

    def admitted(self, store: Store, rules: list[Json]) -> list[Json]:
        reports, _ = self.drive("replay", store, rules)
        return [rule for rule, report in zip(rules, reports, strict=True) if report["authority"] == "firm"]


def percent(work: str, part: float, whole: int) -> Row:
    return Row(f"{work} ({part:.0f} of {whole})", 100 * part / whole, "%")


def passing_blocked(report: Json) -> list[tuple[int, ...]]:
    """The task and trial of each passing episode in which the rule blocks a call."""
    names = (case["episode"].rpartition("/")[2] for case in report["cases"] if case["label"] == "pass")
    return [tuple(map(int, name.split("."))) for name in names]


def whole_corpus(gate: Gate, rules: list[Json], reports: dict[str, Json]) -> Iterator[Row]:
    passing = sum(recorded["reward"] == 1 for recorded in gate.runs)
    helpful = [reports[rule["name"]] for rule in rules]
    harms = [harm for report in helpful if (harm := len(passing_blocked(report)))]
    yield percent("Generated rules that improve an episode", len(rules), len(reports))
    yield percent("Of those, that also block a call in a passing episode", len(harms), len(helpful))
    missed = sum(comb(passing - harm, 2) / comb(passing, 2) for harm in harms)
    yield percent("Of those, missed by a sample of 2 passing episodes, on average", missed, len(harms))
    store = gate.store(lambda _: True)
    store("config", "set", "promotion", "manual")
    gate.drive("propose", store, rules)
    for point in json.loads(store("sweep", "--margins", "0,0.05,1").output)["points"]:
        # The checker's own admission is among the decisions.
        firm = point["admitted"] - point["provisional"] - 1
        work = f"Firm at margin {point['margin']:g}, max_regressions {point['max_regressions']}"
        yield Row(f"{work}, with {point['regressed']} regressions in all", firm, " rules")


def stages(gate: Gate, rules: list[Json], known: set[int]) -> list[list[Json]]:
    """What the gate leaves on the known tasks, then a shadow on trial 0 of the rest, then guard on 1."""
    store = gate.store(lambda recorded: recorded["task_id"] in known)
    gated = gate.admitted(store, [rule for rule in rules if known & set(rule["tasks"])])
    gate.add(store, lambda recorded: recorded["trial"] == 0)
    shadowed = gate.admitted(store, gated)
    gate.drive("promote", store, shadowed)
    gate.add(store, lambda recorded: recorded["trial"] == 1)
    (mended,), _ = gate.drive("mend", store)
    return [gated, shadowed, [rule for rule in shadowed if rule["name"] not in mended["retired"]]]


def halves(gate: Gate, helpful: list[Json], reports: dict[str, Json]) -> Iterator[Row]:
    tasks = sorted({recorded["task_id"] for recorded in gate.runs})
    splits = [
        stages(gate, helpful, set(random.Random(seed).sample(tasks, len(tasks) // 2)))
        for seed in range(SPLITS)
    ]
    for stage, first_trial, work in [
        (0, 0, "Admitted on half of the tasks, and block a passing episode of the rest"),
        (0, 2, "The same, in trials 2 and 3 only"),
        (1, 2, "The same, after a shadow on trial 0"),
        (2, 2, "The same, after `guard --fix` on trial 1 too"),
    ]:
        left = [passing_blocked(reports[rule["name"]]) for split in splits for rule in split[stage]]
        yield percent(work, sum(any(trial >= first_trial for _, trial in harm) for harm in left), len(left))


def runs_spent(gate: Gate, helpful: list[Json]) -> Iterator[Row]:
    """A scripted agent repeats the recorded label, unless it never recovers and its arm breaks the run."""
    sprag = shlex.quote(str(gate.bench.binary))
    recorded = """grep -q '"label":"pass"' "$SPRAG_CASE\""""
    unbroken = f'{sprag} import "$SPRAG_CASE" && {sprag} guard'
    episode = shlex.quote(json.dumps({"label": "%s", "events": [{"type": "user", "text": "go"}]}))
    write = f'printf {episode} "$label" > "$SPRAG_OUT/run.jsonl"'
    names = ["look-up-first", "basic-economy", "three-at-most", "no-cancel", "deny-all"]
    for agent, passes in [("never recovers", f"{recorded} && {unbroken}"), ("always recovers", recorded)]:
        store = gate.store(lambda _: True)
        store("config", "set", "promotion", "manual")
        store("config", "set", "runner", f"label=fail; {passes} && label=pass; {write}")
        spent = [
            json.loads(store("propose", FIXTURES / f"{name}.rs", "-j1", statuses=DECISIONS).output)["runs"]
            for name in names
        ]
        work = f"Fewer runs than one for each episode, on five rules, if the agent {agent} ({spent})"
        yield Row(work, len(gate.runs) / statistics.mean(spent), at_least=10)
    spent = [report["runs"] for report in gate.drive("propose", store, helpful)[0]]
    work = (
        f"The same, on the {len(spent)} generated rules that improve an episode (at most {max(spent)} runs)"
    )
    yield Row(work, len(gate.runs) / statistics.mean(spent), at_least=10)


def rows(bench: Bench) -> Iterator[Row]:
    opa, gate = peers.opa(), Gate(bench, build_driver("generated"))
    rules, store = generate(gate.runs), gate.store(lambda _: True)
    # One rule first, so that the shared code and the checker are compiled.
    gate.drive("replay", store, rules[:1])
    ours, starts = [], []
    for _ in range(bench.rounds):
        found, finished = gate.drive("replay", store, rules)
        ours.append(finished.seconds / len(rules))
        starts += [run([opa, "eval", "true"]).seconds for _ in range(30)]
    if any(report["counts"]["faulted"] or not report["cases"] for report in found):
        raise SystemExit("a generated rule faults, or misses the call that it came from")
    yield Row("Deciding one generated rule on 200 episodes, one thread", statistics.median(ours) * 1e3, " ms")
    yield Row(
        "Faster than starting `opa eval true`",
        statistics.median(starts) / statistics.median(ours),
        at_least=1,
    )
    reports = {report["name"]: report for report in found}
    helpful = [rule for rule in rules if reports[rule["name"]]["counts"]["improved"]]
    yield from whole_corpus(gate, helpful, reports)
    yield from halves(gate, helpful, reports)
    yield from runs_spent(gate, helpful)
