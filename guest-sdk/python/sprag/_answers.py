"""What rules and checkers answer."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Verdict:
    """A rule's answer, made by `allow`, `ask` or `deny`."""

    kind: Literal["allow", "ask", "deny"]
    reason: str = ""

    def __post_init__(self) -> None:
        if not isinstance(self.reason, str):
            raise TypeError(f"a reason is a str, not {self.reason!r}")

    def __repr__(self) -> str:
        return "allow()" if self.kind == "allow" else f"{self.kind}({self.reason!r})"


def allow() -> Verdict:
    """No objection, as with returning None. This never grants a permission that the agent lacks."""
    return Verdict("allow")


def ask(reason: str) -> Verdict:
    """A person must approve the call."""
    return Verdict("ask", reason)


def deny(reason: str) -> Verdict:
    """The reason reaches the agent, so say what to do instead."""
    return Verdict("deny", reason)


@dataclass(frozen=True)
class Score:
    """A checker's answer: a number from 0 to 1, or None where it abstains."""

    value: float | None
    reason: str = ""

    def because(self, reason: str) -> Score:
        return Score(self.value, reason)


PASS = Score(1.0)
FAIL = Score(0.0)
#: The checker has no opinion on this episode.
ABSTAIN = Score(None)


def fail(reason: str) -> Score:
    """A score of 0, with the reason."""
    return FAIL.because(reason)
