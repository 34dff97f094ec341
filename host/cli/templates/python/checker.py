"""Flags a run whose last run of the tests failed."""

from sprag import ABSTAIN, Episode, Score, checker


# `@checker(workspace=True)` also mounts the files that the agent left, at `/workspace`.
@checker
def check(episode: Episode) -> Score | bool:
    for call in reversed(episode.calls("*")):
        if any(command.program == "pytest" for command in call.commands):
            return call.succeeded
    return ABSTAIN
