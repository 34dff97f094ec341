"""The writes that succeeded are the writes that the task expects."""

import json

from sprag import PASS, checker, fail

READS = ("get_", "search_", "list_", "calculate", "think", "transfer_")


def writes(calls):
    for tool, input in calls:
        if "flights" in input:
            input = {
                **input,
                "flights": [[it.get("flight_number"), it.get("date")] for it in input["flights"]],
            }
        if not tool.startswith(READS):
            yield f"{tool} {json.dumps(input, sort_keys=True, separators=(',', ':'), ensure_ascii=False)}"


@checker
def check(episode):
    made = set(writes((call.tool, call.input) for call in episode.calls("*") if call.succeeded))
    wanted = set(writes((action["name"], action["kwargs"]) for action in episode.reference["actions"]))
    if made - wanted:
        return fail(f"Not asked for: {min(made - wanted)}")
    return fail(f"Not done: {min(wanted - made)}") if wanted - made else PASS
