"""What the client hands to its caller, and how the caller's values become JSON."""

from __future__ import annotations

import dataclasses
import inspect
import json
import os
from collections.abc import Mapping
from typing import Any, Literal

# Frameworks pass these to a tool beside the model's arguments. They hold the application's own state.
_CONTEXTS = {("agents", "RunContextWrapper"), ("langgraph", "ToolRuntime")}


class SpragError(Exception):
    """Sprag gave no answer. A call that was being judged must not run."""


class Unreachable(SpragError):
    """The request or its answer was lost on the way, so the same request may succeed later."""


@dataclasses.dataclass(frozen=True)
class Block:
    """Why a call does not go ahead on its own. `message` has the words for the model."""

    verdict: Literal["ask", "deny"]
    rule: str
    reason: str
    message: str


class Denied(Exception):
    """A guarded function was not run. Its text is meant for the model."""

    def __init__(self, block: Block) -> None:
        super().__init__(block)
        self.block = block

    def __str__(self) -> str:
        return self.block.message


@dataclasses.dataclass(frozen=True)
class Stopped:
    """What the checkers say. With `send_back`, give the agent the complaints and let it go on.

    `for_user` has what only a person can act on, such as a checker that could not read a file.
    """

    send_back: bool
    complaints: list[str]
    for_user: list[str] = dataclasses.field(default_factory=list)


def encoded(request: Mapping[str, object]) -> bytes:
    try:
        return _STRICT.encode(request).encode(errors="replace")
    except (TypeError, ValueError, RecursionError) as cause:
        raise SpragError(f"cannot be sent as JSON: {cause}") from cause


def as_text(output: object) -> str:
    try:
        return output if isinstance(output, str) else json.dumps(output, default=_plain, ensure_ascii=False)
    except (TypeError, ValueError):
        return str(output)


def by_name(
    signature: inspect.Signature, args: tuple[object, ...], kwargs: dict[str, object]
) -> dict[str, object]:
    """The arguments of a call by name, with their defaults, and without a framework's context."""
    bound = signature.bind(*args, **kwargs)
    bound.apply_defaults()
    named: dict[str, object] = {}
    for key, value in bound.arguments.items():
        if signature.parameters[key].kind is inspect.Parameter.VAR_KEYWORD:
            named = {**value, **named}
        elif not any(
            (it.__module__.partition(".")[0], it.__name__) in _CONTEXTS for it in type(value).__mro__
        ):
            named[key] = value
    return named


def as_received(schema: Any, arguments: Any) -> Any:
    """A model's arguments as the tool will get them from its Pydantic `schema`, if it has one.

    Pydantic turns `"500"` into 500 and fills in defaults. A rule that saw only what the model wrote would
    miss both. Arguments that do not fit stay as they are, and the framework refuses them afterwards.
    """
    if not hasattr(schema, "model_validate"):
        return arguments
    try:
        return {**arguments, **schema.model_validate(arguments).model_dump(mode="json", by_alias=True)}
    except (TypeError, ValueError):
        return arguments


def _plain(value: Any) -> object:
    """The JSON form of a value that `json` does not know."""
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, Mapping):
        return dict(value)
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return dataclasses.asdict(value)
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json")
    raise TypeError(f"a `{type(value).__name__}` has no JSON form")


_STRICT = json.JSONEncoder(default=_plain, allow_nan=False, ensure_ascii=False, separators=(",", ":"))
