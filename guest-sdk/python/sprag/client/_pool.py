"""Sends requests from any thread, and sends again those that were lost."""

from __future__ import annotations

import asyncio
import contextlib
import contextvars
import os
import threading
import time
import weakref
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from ._connections import Connection, value
from ._values import SpragError, Unreachable, encoded

_R = TypeVar("_R")
_THREADS = 64
_POOLS: weakref.WeakSet[Pool] = weakref.WeakSet()


class Pool:
    """Up to `size` connections to one server, so that a slow request holds up no other."""

    def __init__(
        self, name: str, connect: Callable[[], Connection], *, size: int, timeout: float, reconnect: float
    ) -> None:
        self._name, self._connect, self._size = name, connect, size
        self._timeout, self._reconnect = timeout, reconnect
        self._is_closed = False
        self._empty()
        _POOLS.add(self)

    def _empty(self) -> None:
        self._idle: list[Connection] = []
        self._room = threading.Semaphore(self._size)
        # Waiting for a server that is away must not use up the threads that asyncio shares out.
        self._threads = ThreadPoolExecutor(_THREADS, "sprag")
        self._undelivered: dict[str, list[Mapping[str, object]]] = {}
        self._lock = threading.Lock()

    def request(self, op: str, fields: Mapping[str, object], *, patient: bool = True) -> Any:
        """Unless `patient`, a server that is away is an error at once."""
        deadline, pause = time.monotonic() + (self._reconnect if patient else 0), 0.01
        # Checkers may run for minutes, and the server limits them itself.
        timeout = None if op == "stop" else self._timeout
        request = encoded({"op": op, **fields})
        while True:
            with self._room:
                if self._is_closed:
                    raise SpragError("the client is closed")
                with self._lock:
                    connection = self._idle.pop() if self._idle else None
                was_idle = connection is not None
                try:
                    connection = connection or self._connect()
                    return value(self._exchange(connection, op, request, timeout))
                except (OSError, Unreachable) as cause:
                    if connection:
                        request = encoded({"op": op, **fields, "retry": True})
                    # The server may have closed it long ago, which says nothing of the server now.
                    if was_idle and not isinstance(cause, TimeoutError):
                        continue
                    if time.monotonic() + pause > deadline:
                        raise Unreachable(f"cannot reach Sprag at `{self._name}`: {cause}") from cause
            time.sleep(pause)
            pause = min(2 * pause, 0.5)

    def _exchange(self, connection: Connection, op: str, request: bytes, timeout: float | None) -> bytes:
        try:
            reply = connection.exchange(op, request, timeout)
        except BaseException:
            # After an interruption, the next reply would be taken for that to another request.
            connection.close()
            raise
        with self._lock:
            self._idle.append(connection)
        if self._is_closed:
            self.close()
        return reply

    def defer(self, episode: str, result: Mapping[str, object]) -> None:
        """Keep a result that could not be sent."""
        with self._lock:
            self._undelivered.setdefault(episode, []).append(result)

    def deliver(self, episode: str) -> None:
        """Send the results that were kept. Until that works, the episode's rules would judge without them."""
        for result in tuple(self._undelivered.get(episode, ())):
            try:
                self.request("result", {**result, "retry": True})
            except Unreachable:
                raise
            except SpragError:
                self._forget(episode, result)
                raise
            self._forget(episode, result)

    def _forget(self, episode: str, result: Mapping[str, object]) -> None:
        with self._lock, contextlib.suppress(KeyError, ValueError):
            self._undelivered[episode].remove(result)
            if not self._undelivered[episode]:
                del self._undelivered[episode]

    async def in_thread(self, work: Callable[[], _R]) -> _R:
        context = contextvars.copy_context()
        return await asyncio.get_running_loop().run_in_executor(self._threads, context.run, work)

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
            idle, self._idle = self._idle, []
        for connection in idle:
            connection.close()


def _after_fork() -> None:
    """Two processes that shared a connection would read each other's verdicts."""
    for pool in _POOLS:
        pool._empty()


os.register_at_fork(after_in_child=_after_fork)
