"""The three ways to a server: its socket, HTTP, and the standard streams of one that is started here."""

from __future__ import annotations

import contextlib
import http.client
import json
import re
import socket
import subprocess
import urllib.parse
from typing import Any, Protocol

from ._values import SpragError, Unreachable, encoded

VERSION = 1
# The server stops reading a larger body, which would look like a lost connection.
_MAX_BODY_BYTES = 16 << 20
# The server, or a proxy before it, was busy or away.
_PASSING_STATUSES = (408, 429, 502, 503, 504)


class Connection(Protocol):
    """It carries one request at a time. A lost one raises `OSError` or `Unreachable`."""

    def exchange(self, op: str, request: bytes, timeout: float | None) -> bytes: ...

    def close(self) -> None: ...


def value(reply: bytes) -> Any:
    """What a reply says, or its error."""
    try:
        parsed = json.loads(reply)
        if "error" in parsed:
            raise SpragError(str(parsed["error"]))
        return parsed["ok"]
    except (ValueError, TypeError, KeyError):
        raise SpragError(f"the answer is not one of Sprag's: {reply[:200]!r}") from None


class Lines:
    """One line of JSON each way."""

    def __init__(self, stream: socket.socket, server: subprocess.Popen[bytes] | None = None) -> None:
        self._socket, self._input, self._server = stream, stream.makefile("rb"), server

    @classmethod
    def to_socket(cls, path: str, timeout: float) -> Lines:
        lines = cls(socket.socket(socket.AF_UNIX))
        try:
            lines._socket.connect(path)
            lines._greet(timeout)
        except BaseException:
            lines.close()
            raise
        return lines

    @classmethod
    def to_own_server(cls, command: list[str], folder: str, timeout: float) -> Lines:
        ours, theirs = socket.socketpair()
        lines = cls(ours)
        try:
            with theirs:
                # In a session of its own it outlives a Ctrl-C, so that the episode can still be closed.
                lines._server = subprocess.Popen(
                    [*command, "serve", "--stdio"],
                    cwd=folder,
                    stdin=theirs.fileno(),
                    stdout=theirs.fileno(),
                    start_new_session=True,
                )
            lines._greet(timeout)
        except (OSError, SpragError) as cause:
            lines.close()
            why = "it ended; see its messages on standard error" if lines._server else cause
            raise SpragError(f"cannot reach Sprag by `{command[0]}`: {why}") from cause
        return lines

    def _greet(self, timeout: float) -> None:
        value(self.exchange("hello", encoded({"op": "hello", "version": VERSION}), timeout))

    def exchange(self, op: str, request: bytes, timeout: float | None) -> bytes:
        self._socket.settimeout(timeout)
        self._socket.sendall(request + b"\n")
        reply = self._input.readline()
        if not reply.endswith(b"\n"):
            raise Unreachable("the connection is closed; see the server's messages on standard error")
        return reply

    def close(self) -> None:
        self._input.close()
        self._socket.close()
        if self._server:
            # It ends once nobody holds the other end of its streams, and a forked process may.
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._server.wait(2)


class Http:
    """It follows no redirect and uses no proxy, so the token goes to `url` alone."""

    def __init__(self, url: str, token: str, timeout: float) -> None:
        parts = urllib.parse.urlsplit(url)
        if not re.fullmatch("[!-~]+", token):
            raise SpragError(
                "HTTP needs the server's token, in visible ASCII; set `SPRAG_TOKEN` or give `token`"
            )
        kind = http.client.HTTPSConnection if parts.scheme == "https" else http.client.HTTPConnection
        try:
            if parts.scheme not in ("http", "https") or not parts.hostname:
                raise ValueError
            self._http = kind(parts.hostname, parts.port or kind.default_port, timeout=timeout)
        except (ValueError, http.client.InvalidURL):
            raise SpragError(f"`{url}` is no URL of a server; write it as `http://HOST:PORT`") from None
        self._prefix = parts.path.rstrip("/")
        self._headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}

    def exchange(self, op: str, request: bytes, timeout: float | None) -> bytes:
        if len(request) > _MAX_BODY_BYTES:
            raise SpragError("the request is over the 16 MiB that HTTP may carry; use the server's socket")
        try:
            if self._http.sock is None:
                self._http.connect()
            self._http.sock.settimeout(timeout)
            self._http.request("POST", f"{self._prefix}/v1/{op}", request, self._headers)
            response = self._http.getresponse()
            reply = response.read()
        except http.client.HTTPException as cause:
            raise Unreachable(f"the connection broke: {cause!r}") from cause
        if response.status == 200:
            return reply
        failure = Unreachable if response.status in _PASSING_STATUSES else SpragError
        try:
            reason = json.loads(reply)["error"]
        except (ValueError, TypeError, KeyError):
            reason = response.reason
        raise failure(f"{reason} (HTTP {response.status})")

    def close(self) -> None:
        self._http.close()
