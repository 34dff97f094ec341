"""Finds the server, and offers what is not about one episode."""

from __future__ import annotations

import functools
import json
import os
import subprocess
import uuid
from collections.abc import Callable, Iterable
from typing import Any, Literal, cast

from ._connections import VERSION, Connection, Http, Lines
from ._episode import Approve, Episode
from ._pool import Pool
from ._values import SpragError

_Path = str | os.PathLike[str]
_DECIDED = (0, 3, 4)
_CONNECTIONS = 64
# A body may hold 16 MiB, and JSON takes up to six bytes for a character.
_LONGEST_HTTP_OUTPUT = 2 << 20


class Client:
    """A way to Sprag, which threads, coroutines and forked processes may share.

    It uses the server at `url` or `socket_path`, or else the one that `SPRAG_SOCKET` or `SPRAG_URL` names.
    Without any it starts one of its own, for `store` or else the project around the working directory.
    HTTP needs `token`, or `SPRAG_TOKEN`.

    A request waits `timeout` seconds for its answer. If the server is away, as in a restart, the request is
    sent again for up to `reconnect` seconds.
    """

    def __init__(
        self,
        socket_path: _Path | None = None,
        *,
        url: str | None = None,
        token: str | None = None,
        store: _Path | None = None,
        command: _Path = "sprag",
        timeout: float = 90,
        reconnect: float = 10,
    ) -> None:
        if socket_path and url:
            raise SpragError("give either `socket_path` or `url`")
        if isinstance(socket_path, str) and socket_path.startswith(("http://", "https://")):
            socket_path, url = None, socket_path
        self._socket = "" if url else os.fspath(socket_path or os.environ.get("SPRAG_SOCKET", ""))
        self._url = "" if self._socket else url or os.environ.get("SPRAG_URL", "")
        self._command = [os.fspath(command), *(["--store", os.path.abspath(store)] if store else [])]
        connect: Callable[[], Connection]
        if self._url:
            token = os.environ.get("SPRAG_TOKEN", "") if token is None else token
            connect = functools.partial(Http, self._url, token.strip(), timeout)
        elif self._socket:
            connect = functools.partial(Lines.to_socket, self._socket, timeout)
        else:
            connect = functools.partial(Lines.to_own_server, self._command, os.getcwd(), timeout)
        server = self._url or self._socket
        size = _CONNECTIONS if server else 1
        self._pool = Pool(
            server or self._command[0], connect, size=size, timeout=timeout, reconnect=reconnect
        )
        try:
            # A server in another container may start a moment after its client.
            self._store = self._pool.request("hello", {"version": VERSION}, patient=bool(self._url))["store"]
            if store and os.path.realpath(store) != os.path.realpath(self._store):
                raise SpragError(f"the server at `{server}` has another store, `{self._store}`")
        except SpragError:
            self.close()
            raise

    def episode(
        self,
        name: str | None = None,
        *,
        approve: Approve | None = None,
        history: list[Any] | bool = False,
    ) -> Episode:
        """Begin or join an episode. `approve` puts an `ask` to a person; without it, `ask` denies.

        With `history`, each request carries all of the episode's events, so that any replica can answer.
        Give `True` to begin, or the `Episode.history` of an earlier turn to go on. That list grows in place.
        """
        events = history if isinstance(history, list) else [] if history else None
        longest = _LONGEST_HTTP_OUTPUT if self._url else None
        return Episode(self._pool, name or f"python/{uuid.uuid4().hex}", approve, events, longest)

    def label(
        self,
        episode: str,
        label: Literal["pass", "fail"] | None = None,
        *,
        bad: Iterable[int] = (),
        good: Iterable[int] = (),
        clear: bool = False,
    ) -> None:
        """Say how an episode went, as `sprag label` does. Over HTTP it takes the operator's token."""
        if self._url:
            change = {"label": label, "bad": list(bad), "good": list(good), "clear": clear}
            self._pool.request("label", {"episode": episode, **change})
        else:
            options = [*(f"--bad={n}" for n in bad), *(f"--good={n}" for n in good), *["--clear"] * clear]
            line = [self._command[0], "--store", self._store, "label", *options, "--", episode]
            _run([*line, label] if label else line, {})

    def replay(self, path: _Path, *, fixes: Iterable[str] = (), name: str | None = None) -> dict[str, Any]:
        """The gate's decision on a module, as `sprag replay --json` prints it."""
        return self._decide("replay", path, fixes, name)

    def propose(self, path: _Path, *, fixes: Iterable[str] = (), name: str | None = None) -> dict[str, Any]:
        """As `replay`, but the decision is recorded, and an admitted module judges the next call."""
        return self._decide("propose", path, fixes, name)

    def close(self) -> None:
        self._pool.close()

    def __enter__(self) -> Client:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _decide(self, verb: str, path: _Path, fixes: Iterable[str], name: str | None) -> dict[str, Any]:
        if self._url:
            raise SpragError(f"`{verb}` is not offered over HTTP; use the server's socket, or `sprag {verb}`")
        options = [f"--fixes={episode}" for episode in fixes] + ([f"--name={name}"] if name else [])
        line = [*self._command, "--json", verb, *options, "--", os.fspath(path)]
        printed = _run(line, {"SPRAG_SOCKET": self._socket, "SPRAG_ROLE": "proposer"})
        return cast("dict[str, Any]", json.loads(printed))


def _run(line: list[str], variables: dict[str, str]) -> str:
    done = subprocess.run(
        line, env={**os.environ, **variables}, stdin=subprocess.DEVNULL, capture_output=True, encoding="utf-8"
    )
    if done.returncode not in _DECIDED:
        raise SpragError(done.stderr.strip())
    return done.stdout
