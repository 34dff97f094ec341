"""One agent run, and the guard around its tools."""

from __future__ import annotations

import asyncio
import contextlib
import contextvars
import functools
import inspect
import json
import logging
import threading
import time
import uuid
from collections.abc import Awaitable, Callable, Hashable, Iterable, Iterator, Mapping
from typing import Any, Literal, ParamSpec, TypeVar, cast

from ._pool import Pool
from ._values import Block, Denied, SpragError, Stopped, Unreachable, as_text, by_name, encoded

Approve = Callable[[Block], bool | Awaitable[bool]]
Role = Literal["system", "user", "assistant"]

_P = ParamSpec("_P")
_R = TypeVar("_R")
_BATCH: contextvars.ContextVar[str | None] = contextvars.ContextVar("batch", default=None)
# The episodes whose `with` blocks enclose the running code, innermost last.
_ENTERED: contextvars.ContextVar[tuple[Episode, ...]] = contextvars.ContextVar("episodes", default=())


class Episode:
    """One agent run, from `Client.episode`. It joins the corpus when it is closed.

    Each operation has a twin for coroutines, with an `a` before its name.
    """

    def __init__(
        self,
        pool: Pool,
        name: str,
        approve: Approve | None,
        history: list[Any] | None,
        longest_output: int | None,
    ) -> None:
        self.name = name
        self.history = history
        self._pool, self._approve, self._longest_output = pool, approve, longest_output
        self._lock = threading.RLock()
        self._was_given_prompts = False
        self._turns_recorded: set[Hashable] = set()

    def message(self, role: Role, text: str) -> None:
        self._was_given_prompts |= role == "user"
        self._message(role, text)

    def reference(self, expected: object) -> None:
        """Give checkers the expected answer."""
        self._request("reference", {"reference": expected}, {"type": "reference", "reference": expected})

    @contextlib.contextmanager
    def turn(self) -> Iterator[Episode]:
        """As `with episode:`, but it stays open, since closing takes time in proportion to its length."""
        try:
            yield self.__enter__()
        finally:
            self._leave()

    @contextlib.contextmanager
    def batch(self) -> Iterator[None]:
        """Mark the calls within as those of one response of the model.

        A call that repeats one which met an objection insists on it, and goes ahead. Within a batch it does
        not, since the model had not seen the objection. Calls that run concurrently need no batch.
        """
        token = _BATCH.set(uuid.uuid4().hex)
        try:
            yield
        finally:
            _BATCH.reset(token)

    def judge(self, call_id: str, tool: str, arguments: Mapping[str, object]) -> Block | None:
        """Judge and record a call that is about to run. None lets it run, and `result` must then follow."""
        return self._judge(call_id, tool, arguments, _BATCH.get())

    def result(self, call_id: str, output: object, *, failed: bool = False) -> None:
        """Record what a call gave. Anything but text is recorded as JSON, or else as `str` has it.

        The call has run by now, and an error would make the agent run it again. So if the server is away,
        the result is kept, and no further call of the episode is judged before it has been delivered.
        """
        fields = {"id": call_id, "output": as_text(output)[: self._longest_output], "failed": failed}
        with self._lock if self.history is not None else contextlib.nullcontext():
            try:
                self._request("result", fields, {"type": "result", **fields})
            except Unreachable as cause:
                logging.getLogger("sprag").warning("a result of `%s` is sent later: %s", self.name, cause)
                if self.history is None:
                    self._pool.defer(self.name, {"episode": self.name, **fields})
                else:
                    self.history.append({"type": "result", **fields})

    def guard(self, function: Callable[_P, _R], *, name: str | None = None) -> Callable[_P, _R]:
        """Have each call of a tool function judged first, and its result recorded. It may be `async`.

        Rules see its name, and its arguments by name, with their defaults. A blocked call raises `Denied`.
        """
        return _guarded(function, name, lambda: self)

    def stop(self) -> Stopped:
        """The agent wants to stop: run the checkers."""
        reply = self._request("stop", {})
        return Stopped(reply["send_back"], reply["complaints"], reply.get("for_user", []))

    def close(self) -> None:
        self._request("close", {})

    async def amessage(self, role: Role, text: str) -> None:
        await self._pool.in_thread(lambda: self.message(role, text))

    async def areference(self, expected: object) -> None:
        await self._pool.in_thread(lambda: self.reference(expected))

    async def ajudge(self, call_id: str, tool: str, arguments: Mapping[str, object]) -> Block | None:
        return await self._ajudge(call_id, tool, arguments, _BATCH.get())

    async def aresult(self, call_id: str, output: object, *, failed: bool = False) -> None:
        await self._pool.in_thread(lambda: self.result(call_id, output, failed=failed))

    async def astop(self) -> Stopped:
        return await self._pool.in_thread(self.stop)

    async def aclose(self) -> None:
        await self._pool.in_thread(self.close)

    def __enter__(self) -> Episode:
        _ENTERED.set((*_ENTERED.get(), self))
        return self

    def __exit__(self, *_: object) -> None:
        self._leave()
        self.close()

    async def __aenter__(self) -> Episode:
        return self.__enter__()

    async def __aexit__(self, *_: object) -> None:
        self._leave()
        await self.aclose()

    def _leave(self) -> None:
        # Web frameworks may leave a block in another context than they entered it in, where a token is void.
        entered = _ENTERED.get()
        if self in entered:
            last = len(entered) - 1 - entered[::-1].index(self)
            _ENTERED.set(entered[:last] + entered[last + 1 :])

    def _message(self, role: Role, text: str) -> None:
        self._request("message", {"role": role, "text": text}, {"type": role, "text": text})

    def _record_turn(self, turn: Hashable, messages: Iterable[tuple[Role, str]]) -> None:
        """Record once the messages that a framework shows to each call of a turn, unless the caller does."""
        with self._lock:
            if not self._was_given_prompts and turn not in self._turns_recorded:
                for role, text in messages:
                    if text:
                        self._message(role, text)
                self._turns_recorded.add(turn)

    def _judge(self, call_id: str, tool: str, arguments: object, batch: str | None) -> Block | None:
        block = self._verdict(call_id, tool, arguments, batch, time.time())
        if not (block and block.verdict == "ask" and self._approve):
            return block
        answer = self._approve(block)
        if inspect.isawaitable(answer):
            if inspect.iscoroutine(answer):
                answer.close()
            raise SpragError("`approve` is asynchronous, and this call is not; give a plain function")
        return None if answer else block

    async def _ajudge(self, call_id: str, tool: str, arguments: object, batch: str | None) -> Block | None:
        issued = time.time()
        # Calls that were gathered all note their time before any of them is answered.
        await asyncio.sleep(0)
        block = await self._pool.in_thread(lambda: self._verdict(call_id, tool, arguments, batch, issued))
        if not (block and block.verdict == "ask" and self._approve):
            return block
        answer = await asyncio.to_thread(self._approve, block)
        return None if (await answer if inspect.isawaitable(answer) else answer) else block

    def _verdict(
        self, call_id: str, tool: str, arguments: object, batch: str | None, issued: float
    ) -> Block | None:
        call = {"id": call_id, "tool": tool, "input": arguments, "batch": batch, "issued": issued}
        reply = self._request("judge", {**call, "can_ask": self._approve is not None})
        try:
            if (block := reply["block"]) is None:
                return None
            return Block(block["verdict"], block["rule"], block["reason"], reply["message"])
        except (TypeError, KeyError):
            raise SpragError(f"the answer holds no verdict: {reply!r}") from None

    def _request(
        self, op: str, fields: Mapping[str, object], event: Mapping[str, object] | None = None
    ) -> Any:
        """`event` is what the request adds to the history, where the server does not say."""
        if self.history is None:
            self._pool.deliver(self.name)
            return self._pool.request(op, {"episode": self.name, **fields})
        with self._lock:
            reply = self._pool.request(op, {"episode": self.name, **fields, "history": self.history})
            if op in ("judge", "stop"):
                if not isinstance(reply, dict) or "event" not in reply:
                    raise SpragError("this server does not take `history`; upgrade it")
                self.history.append(reply["event"])
            elif event is not None:
                self.history.append(json.loads(encoded(event)))
            return reply


def entered() -> Episode | None:
    """The episode of the innermost `with` block around the running code."""
    return next(reversed(_ENTERED.get()), None)


def current() -> Episode:
    if episode := entered():
        return episode
    raise SpragError("the call is in no episode; make it inside `with client.episode(NAME):`")


def guard(function: Callable[_P, _R], *, name: str | None = None) -> Callable[_P, _R]:
    """As `Episode.guard`, for a function that many conversations share.

    Each call belongs to the episode whose `with` block it is made in. Outside any, it does not run.
    """
    return _guarded(function, name, current)


def _guarded(function: Callable[_P, _R], name: str | None, find: Callable[[], Episode]) -> Callable[_P, _R]:
    signature, tool = inspect.signature(function), name or function.__name__

    @functools.wraps(function)
    def guarded(*args: _P.args, **kwargs: _P.kwargs) -> _R:
        episode, call_id = find(), uuid.uuid4().hex
        if block := episode.judge(call_id, tool, by_name(signature, args, kwargs)):
            raise Denied(block)
        try:
            output = function(*args, **kwargs)
        except Exception as error:
            episode.result(call_id, repr(error), failed=True)
            raise
        episode.result(call_id, output)
        return output

    @functools.wraps(function)
    async def guarded_async(*args: _P.args, **kwargs: _P.kwargs) -> object:
        episode, call_id = find(), uuid.uuid4().hex
        if block := await episode.ajudge(call_id, tool, by_name(signature, args, kwargs)):
            raise Denied(block)
        return await recording(episode, call_id, cast("Any", function)(*args, **kwargs))

    return cast("Callable[_P, _R]", guarded_async) if inspect.iscoroutinefunction(function) else guarded


async def recording(
    episode: Episode,
    call_id: str,
    running: Awaitable[_R],
    outcome: Callable[[_R], tuple[object, bool]] = lambda output: (output, False),
) -> _R:
    """Await a call that was allowed, and record how it ends. `outcome` gives its output, and if it failed."""
    try:
        returned = await running
    except Exception as error:
        await episode.aresult(call_id, repr(error), failed=True)
        raise
    output, failed = outcome(returned)
    await episode.aresult(call_id, output, failed=failed)
    return returned
