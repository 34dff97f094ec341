"""Guards the tools of a LangGraph graph.

graph.add_node("tools", guard([refund], sprag))
"""

from __future__ import annotations

import contextvars
import functools
import threading
import uuid
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from langchain_core.messages import ToolMessage
from langgraph.errors import GraphBubbleUp
from langgraph.prebuilt import ToolNode

from ._client import Client
from ._episode import Episode, Role, entered
from ._values import Block, SpragError, as_received

__all__ = ["guard"]

_ROLES: dict[object, Role] = {"system": "system", "human": "user", "ai": "assistant"}
_LOCK = threading.Lock()
# A tool may run an agent of its own, whose "user" is the outer model. No rule may take that for a person.
_CALLER: contextvars.ContextVar[Episode | None] = contextvars.ContextVar("caller", default=None)


def guard(tools: Sequence[Any], client: Client | None = None, **options: Any) -> ToolNode:
    """A `ToolNode` whose calls Sprag judges. A denial becomes the tool's message, with its reason.

    Each call belongs to the episode whose `with` block the graph runs in. Outside any, it belongs to
    `client`'s episode `langgraph/THREAD_ID`. `options` are those of `ToolNode`.
    """
    wrapper = Wrapper(client, options.get("messages_key", "messages"))
    return ToolNode(
        tools, wrap_tool_call=wrapper.wrap_tool_call, awrap_tool_call=wrapper.awrap_tool_call, **options
    )


class Wrapper:
    """What LangGraph calls around each tool call."""

    def __init__(self, client: Client | None = None, messages_key: str = "messages") -> None:
        self._messages_key = messages_key
        self._client = client

    def wrap_tool_call(self, request: Any, handler: Callable[[Any], Any]) -> Any:
        episode, call_id = self._episode(request), uuid.uuid4().hex
        batch = self._record_turn(episode, request)
        if block := episode._judge(call_id, request.tool_call["name"], _arguments(request), batch):
            return _denial(request, block)
        try:
            with _called_by(episode):
                returned = handler(request)
        except GraphBubbleUp:
            raise
        except Exception as error:
            episode.result(call_id, repr(error), failed=True)
            raise
        output, failed = _outcome(request, returned)
        episode.result(call_id, output, failed=failed)
        return returned

    async def awrap_tool_call(self, request: Any, handler: Callable[[Any], Awaitable[Any]]) -> Any:
        episode, call_id = self._episode(request), uuid.uuid4().hex
        batch = await episode._pool.in_thread(lambda: self._record_turn(episode, request))
        if block := await episode._ajudge(call_id, request.tool_call["name"], _arguments(request), batch):
            return _denial(request, block)
        try:
            with _called_by(episode):
                returned = await handler(request)
        except GraphBubbleUp:
            # The tool has paused the graph, or left it. That is no failure, and it has no result yet.
            raise
        except Exception as error:
            await episode.aresult(call_id, repr(error), failed=True)
            raise
        output, failed = _outcome(request, returned)
        await episode.aresult(call_id, output, failed=failed)
        return returned

    def _episode(self, request: Any) -> Episode:
        if episode := entered():
            return episode
        thread = request.runtime.config.get("configurable", {}).get("thread_id")
        if self._client is None or thread is None:
            raise SpragError(
                "the call is in no episode; run the graph inside `with client.episode(NAME):`, "
                "or give the guard a client and the graph a `thread_id`"
            )
        with _LOCK:
            return _of_thread(self._client, str(thread))

    def _record_turn(self, episode: Episode, request: Any) -> str | None:
        """Record the messages since the last tool's, and name the model's response that holds the call."""
        state, key = request.state, self._messages_key
        held: Any = state.get(key) if isinstance(state, Mapping) else getattr(state, key, state)
        found = held if isinstance(held, list) else []
        response = next((it for it in reversed(found) if getattr(it, "tool_calls", None)), None)
        if response is None:
            return None
        batch = f"{len(found)}/{response.id}/{response.tool_calls[0]['id']}"
        messages: list[tuple[Role, str]] = []
        for message in reversed(found):
            if isinstance(message, ToolMessage):
                break
            if role := _ROLES.get(getattr(message, "type", None)):
                messages.append((role, str(message.text)))
        if _CALLER.get() is not episode:
            episode._record_turn(batch, reversed(messages))
        return batch


@functools.lru_cache(maxsize=1024)
def _of_thread(client: Client, thread: str) -> Episode:
    """Calls that run at once must share one `Episode`, which knows whether their turn is recorded."""
    return client.episode(f"langgraph/{thread}")


@contextmanager
def _called_by(episode: Episode) -> Iterator[None]:
    token = _CALLER.set(episode)
    try:
        yield
    finally:
        _CALLER.reset(token)


def _arguments(request: Any) -> Any:
    return as_received(request.tool and request.tool.tool_call_schema, request.tool_call["args"])


def _denial(request: Any, block: Block) -> ToolMessage:
    call = request.tool_call
    return ToolMessage(block.message, name=call["name"], tool_call_id=call["id"], status="error")


def _outcome(request: Any, returned: Any) -> tuple[object, bool]:
    """A tool gives its message alone, or within the update of a `Command`, or a list of those."""
    for item in returned if isinstance(returned, list) else [returned]:
        update = getattr(item, "update", None) or [item]
        for value in update.values() if isinstance(update, Mapping) else [update]:
            for message in value if isinstance(value, list) else [value]:
                if isinstance(message, ToolMessage) and message.tool_call_id == request.tool_call["id"]:
                    return str(message.text), message.status == "error"
    return "", False
