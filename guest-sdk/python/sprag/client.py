"""Put Sprag in front of an agent that is written in Python.

    with Client() as sprag, sprag.episode("support/17") as episode:

        @episode.guard
        def refund(order: int, amount: int) -> str: ...

        episode.message("user", "Refund my order.")
        refund(17, 20)  # raises Denied if a rule objects

It needs only the standard library and the `sprag` command.
"""

from __future__ import annotations

import asyncio
import contextlib
import contextvars
import dataclasses
import functools
import inspect
import json
import os
import socket
import subprocess
import threading
import time
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, Literal, ParamSpec, TypeVar, cast

__all__ = ["Block", "Client", "Denied", "Episode", "SpragError", "Stopped"]

_VERSION = 1
_DECIDED = (0, 3, 4)
_BATCH: contextvars.ContextVar[str | None] = contextvars.ContextVar("batch", default=None)

_P = ParamSpec("_P")
_R = TypeVar("_R")
_Path = str | os.PathLike[str]


class SpragError(Exception):
    """Sprag gave no answer. A call that was being judged must not run."""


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


class Client:
    """A connection to Sprag, which threads may share.

    It uses the server at `socket_path` or `SPRAG_SOCKET`. Without either it starts one of its own, for
    `store` or else the project around the working directory.
    """

    def __init__(
        self, socket_path: _Path | None = None, *, store: _Path | None = None, command: _Path = "sprag"
    ) -> None:
        self._socket = os.fspath(socket_path or os.environ.get("SPRAG_SOCKET", ""))
        self._command = [os.fspath(command), *(["--store", os.path.abspath(store)] if store else [])]
        self._server: subprocess.Popen[bytes] | None = None
        self._lock = threading.Lock()
        try:
            self._stream = self._connect()
        except OSError as cause:
            raise SpragError(f"cannot reach Sprag by `{self._socket or command}`: {cause}") from cause
        try:
            served = self._request("hello", version=_VERSION)["store"]
            if store and os.path.realpath(store) != os.path.realpath(served):
                raise SpragError(f"the server at `{self._socket}` has another store, `{served}`")
        except SpragError:
            self.close()
            raise

    def episode(self, name: str | None = None, *, approve: Callable[[Block], bool] | None = None) -> Episode:
        """Begin or join an episode. `approve` puts an `ask` to a person; without it, `ask` denies."""
        return Episode(self._request, name or f"python/{uuid.uuid4().hex}", approve)

    def replay(self, path: _Path, *, fixes: Iterable[str] = (), name: str | None = None) -> dict[str, Any]:
        """The gate's decision on a module, as `sprag replay --json` prints it."""
        return self._weigh("replay", path, fixes, name)

    def propose(self, path: _Path, *, fixes: Iterable[str] = (), name: str | None = None) -> dict[str, Any]:
        """As `replay`, but the decision is recorded, and an admitted module judges the next call."""
        return self._weigh("propose", path, fixes, name)

    def close(self) -> None:
        with contextlib.suppress(OSError):
            self._stream.close()
        if self._server:
            self._server.wait()

    def __enter__(self) -> Client:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _connect(self) -> Any:
        if self._socket:
            with socket.socket(socket.AF_UNIX) as ours:
                ours.connect(self._socket)
                return ours.makefile("rwb")
        ours, theirs = socket.socketpair()
        with ours, theirs:
            # In a session of its own it outlives a Ctrl-C, so that the episode can still be closed.
            self._server = subprocess.Popen(
                [*self._command, "serve", "--stdio"],
                stdin=theirs.fileno(),
                stdout=theirs.fileno(),
                start_new_session=True,
            )
            return ours.makefile("rwb")

    def _request(self, op: str, **fields: object) -> Any:
        try:
            text = json.dumps({"op": op, **fields}, default=_plain, allow_nan=False, ensure_ascii=False)
        except (TypeError, ValueError) as cause:
            raise SpragError(f"cannot be sent as JSON: {cause}") from cause
        with self._lock:
            line = b""
            try:
                self._stream.write(text.encode(errors="replace") + b"\n")
                self._stream.flush()
                line = self._stream.readline()
            except (OSError, ValueError):
                pass
            finally:
                # After an interruption, the next reply would be taken for that to another request.
                if not line:
                    with contextlib.suppress(OSError):
                        self._stream.close()
        if not line:
            raise SpragError("the connection to Sprag is closed; see its messages on standard error")
        reply = json.loads(line)
        if "error" in reply:
            raise SpragError(reply["error"])
        return reply["ok"]

    def _weigh(self, verb: str, path: _Path, fixes: Iterable[str], name: str | None) -> dict[str, Any]:
        options = [f"--fixes={episode}" for episode in fixes] + ([f"--name={name}"] if name else [])
        done = subprocess.run(
            [*self._command, "--json", verb, *options, "--", os.fspath(path)],
            env={**os.environ, "SPRAG_SOCKET": self._socket, "SPRAG_ROLE": "proposer"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
        )
        if done.returncode not in _DECIDED:
            raise SpragError(done.stderr.strip())
        return cast("dict[str, Any]", json.loads(done.stdout))


class Episode:
    """One agent run, from `Client.episode`. It joins the corpus when it is closed."""

    def __init__(
        self, request: Callable[..., Any], name: str, approve: Callable[[Block], bool] | None
    ) -> None:
        self.name = name
        self._request = functools.partial(request, episode=name)
        self._approve = approve

    def message(self, role: Literal["system", "user", "assistant"], text: str) -> None:
        self._request("message", role=role, text=text)

    def reference(self, expected: object) -> None:
        """Give checkers the expected answer."""
        self._request("reference", reference=expected)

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
        return self._judge(call_id, tool, arguments, time.time())

    def _judge(self, call_id: str, tool: str, arguments: Mapping[str, object], issued: float) -> Block | None:
        reply = self._request(
            "judge",
            id=call_id,
            tool=tool,
            input=arguments,
            can_ask=self._approve is not None,
            batch=_BATCH.get(),
            issued=issued,
        )
        if reply["block"] is None:
            return None
        given = reply["block"]
        block = Block(given["verdict"], given["rule"], given["reason"], reply["message"])
        return None if block.verdict == "ask" and self._approve and self._approve(block) else block

    def result(self, call_id: str, output: object, *, failed: bool = False) -> None:
        """Record what a call gave. Anything but text is recorded as JSON, or else as `str` has it."""
        with contextlib.suppress(TypeError, ValueError):
            output = (
                output if isinstance(output, str) else json.dumps(output, default=_plain, ensure_ascii=False)
            )
        self._request("result", id=call_id, output=str(output), failed=failed)

    def guard(self, function: Callable[_P, _R], *, name: str | None = None) -> Callable[_P, _R]:
        """Have each call of a tool function judged first, and its result recorded. It may be `async`.

        Rules see its name, and its arguments by name, with their defaults. A blocked call raises `Denied`.
        """
        signature, tool = inspect.signature(function), name or function.__name__

        def begin(args: tuple[object, ...], kwargs: dict[str, object], issued: float) -> str:
            call_id = uuid.uuid4().hex
            if block := self._judge(call_id, tool, _by_name(signature, args, kwargs), issued):
                raise Denied(block)
            return call_id

        @functools.wraps(function)
        def guarded(*args: _P.args, **kwargs: _P.kwargs) -> _R:
            call_id = begin(args, kwargs, time.time())
            try:
                output = function(*args, **kwargs)
            except Exception as error:
                self.result(call_id, repr(error), failed=True)
                raise
            self.result(call_id, output)
            return output

        @functools.wraps(function)
        async def guarded_async(*args: _P.args, **kwargs: _P.kwargs) -> object:
            issued = time.time()
            # Calls that were gathered all note their time before any of them is answered.
            await asyncio.sleep(0)
            call_id = await asyncio.to_thread(begin, args, kwargs, issued)
            try:
                output = await cast("Any", function(*args, **kwargs))
            except Exception as error:
                await asyncio.to_thread(self.result, call_id, repr(error), failed=True)
                raise
            await asyncio.to_thread(self.result, call_id, output)
            return output

        return cast("Callable[_P, _R]", guarded_async) if inspect.iscoroutinefunction(function) else guarded

    def stop(self) -> Stopped:
        """The agent wants to stop: run the checkers."""
        reply = self._request("stop")
        return Stopped(reply["send_back"], reply["complaints"], reply.get("for_user", []))

    def close(self) -> None:
        self._request("close")

    def __enter__(self) -> Episode:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _by_name(
    signature: inspect.Signature, args: tuple[object, ...], kwargs: dict[str, object]
) -> dict[str, object]:
    bound = signature.bind(*args, **kwargs)
    bound.apply_defaults()
    named: dict[str, object] = {}
    for key, value in bound.arguments.items():
        is_rest = signature.parameters[key].kind is inspect.Parameter.VAR_KEYWORD
        named = {**value, **named} if is_rest else {**named, key: value}
    return named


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
