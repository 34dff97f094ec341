"""The least that a hook written in Python does: read the event, check one thing, answer."""

import json
import sys

words = json.load(sys.stdin)["tool_input"]["command"].split()
denial = {"hookSpecificOutput": {"permissionDecision": "deny"}}
print(json.dumps(denial if words[:2] == ["git", "push"] and "--force" in words else {}))
