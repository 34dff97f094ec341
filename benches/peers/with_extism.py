"""Runs workload W under Extism, with a fresh instance of a compiled plugin for each episode that needs one.

Its Rust crate needs a newer compiler than Sprag does, so this uses the same runtime through Python.
"""

import json
import sys
import time
from pathlib import Path

from extism.extism import CompiledPlugin, Plugin  # type: ignore[import-not-found]

events, plugin = map(Path, sys.argv[1:])
episodes = [
    (number, json.dumps(episode).encode())
    for number, episode in enumerate(json.loads(events.read_bytes()))
    if any(event["tool"] != "get_reservation_details" for event in episode)
]
compiled = CompiledPlugin(plugin.read_bytes())
denied: list[tuple[int, int]] = []
started = time.perf_counter()
for number, episode in episodes:
    with Plugin(compiled) as fresh:
        denied.extend((number, call) for call in json.loads(fresh.call("denied", episode)))
print(json.dumps({"seconds": time.perf_counter() - started, "denied": denied}))
