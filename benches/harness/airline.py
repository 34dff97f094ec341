"""Corpora of any size, made from 200 recorded airline runs.

Each copy gets reservation ids of its own. Otherwise an engine that remembers function results, as
OPA does, would judge only the first.
"""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from .bench import SHARED

RECORDED = SHARED / "data/tau-bench/gpt-4o-airline.json"
RESERVATION_ID = re.compile(r'(reservation_id\\*": ?\\*")(\w+)')
TRIALS = 4
W_TOOLS = ("get_reservation_details", "book_reservation", "cancel_reservation", "update_reservation_")

Run = dict[str, Any]


def copier(value: object) -> Callable[[int], str]:
    """Gives `value` as JSON, with the number of a copy after each reservation id."""
    pieces = RESERVATION_ID.sub("\\g<0>\0", json.dumps(value)).split("\0")
    return lambda copy: f"{copy:x}".join(pieces)


def run_texts(count: int) -> Iterator[str]:
    recorded = json.loads(RECORDED.read_text(encoding="utf-8"))
    copiers = [copier({key: value for key, value in run.items() if key != "trial"}) for run in recorded]
    for number in range(count):
        copy, index = divmod(number, len(recorded))
        yield f'{{"trial": {recorded[index]["trial"] + TRIALS * copy}, {copiers[index](copy)[1:]}'


def runs(count: int) -> Iterator[Run]:
    return map(json.loads, run_texts(count))


def write_list(path: Path, items: Iterable[str]) -> Path:
    with path.open("w") as file:
        for number, item in enumerate(items):
            file.write(("," if number else "[") + item)
        file.write("]")
    return path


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
        self.transcript = write_list(folder / f"airline-{count}.json", run_texts(count))
        self.originals = json.loads(RECORDED.read_text(encoding="utf-8"))
        self.kept = [
            {number: call for number, call in enumerate(calls(run), 1) if call["tool"].startswith(W_TOOLS)}
            for run in self.originals
        ]
        self.events = self.first_events(count)

    def first_events(self, count: int) -> Path:
        copiers = [copier(list(kept.values())) for kept in self.kept]
        texts = (copiers[number % len(copiers)](number // len(copiers)) for number in range(count))
        return write_list(self.transcript.with_name(f"events-{count}.json"), texts)

    def name(self, episode: int) -> str:
        copy, index = divmod(episode, len(self.originals))
        run = self.originals[index]
        return f"{self.transcript.stem}/{run['task_id']}.{run['trial'] + TRIALS * copy}"

    def denied(self, found: list[list[int]]) -> set[tuple[str, int]]:
        """Turns `[episode, event]` pairs into Sprag's episode names and call numbers."""
        return {
            (self.name(episode), list(self.kept[episode % len(self.kept)])[event])
            for episode, event, *_ in found
        }
