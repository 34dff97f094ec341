"""Corpora of any size, made from 200 recorded airline runs.

Each copy gets reservation ids of its own. Otherwise an engine that remembers function results, as
OPA does, would judge only the first.
"""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from .bench import SHARED

RECORDED = SHARED / "data/tau-bench/gpt-4o-airline.json"
RESERVATION_ID = re.compile(r'(reservation_id\\*": ?\\*")(\w+)')
TRIALS = 4
W_TOOLS = ("get_reservation_details", "book_reservation", "cancel_reservation", "update_reservation_")

Run = dict[str, Any]


def runs(count: int) -> Iterator[Run]:
    recorded = [json.dumps(run) for run in json.loads(RECORDED.read_text(encoding="utf-8"))]
    for number in range(count):
        copy, index = divmod(number, len(recorded))
        run = json.loads(RESERVATION_ID.sub(rf"\g<1>\g<2>{copy:x}", recorded[index]))
        yield {**run, "trial": run["trial"] + TRIALS * copy}


def calls(run: Run) -> list[dict[str, str]]:
    """Each call with its arguments and output, as recorded."""
    made: list[dict[str, str]] = []
    unanswered = defaultdict(list)
    for message in run["traj"]:
        for call in message.get("tool_calls") or []:
            made.append(
                {"tool": call["function"]["name"], "args": call["function"]["arguments"], "output": ""}
            )
            unanswered[call["id"]].append(made[-1])
        if message["role"] == "tool":
            unanswered[message["tool_call_id"]].pop(0)["output"] = message["content"]
    return made


class Corpus:
    """The same episodes as a transcript for Sprag, and as events for the other engines.

    The events are extracted and filtered by tool beforehand, which Sprag has to do as it runs.
    """

    def __init__(self, folder: Path, count: int) -> None:
        self.transcript = folder / f"airline-{count}.json"
        self.events = folder / f"events-{count}.json"
        self.places: list[tuple[str, list[int]]] = []
        with self.transcript.open("w") as transcript, self.events.open("w") as events:
            for number, run in enumerate(runs(count)):
                kept = {n: call for n, call in enumerate(calls(run), 1) if call["tool"].startswith(W_TOOLS)}
                self.places.append((f"{self.transcript.stem}/{run['task_id']}.{run['trial']}", list(kept)))
                transcript.write(("," if number else "[") + json.dumps(run))
                events.write(("," if number else "[") + json.dumps(list(kept.values())))
            transcript.write("]")
            events.write("]")

    def denied(self, found: list[list[int]]) -> set[tuple[str, int]]:
        """Turns `[episode, event]` pairs into Sprag's episode names and call numbers."""
        return {(self.places[episode][0], self.places[episode][1][event]) for episode, event, *_ in found}
