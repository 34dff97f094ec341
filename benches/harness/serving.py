"""The time that the server and the MCP proxy add to a call, beside one Python hook."""

import json
import os
import socket
import statistics
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import urlsplit

from . import peers
from .bench import Bench
from .hooks import EARLIER_CALLS, RULES, event, with_rust_rules
from .timing import Row, run

TIMED_CALLS = 1_000
TOKEN = "for-the-benchmark"
OUTPUT = "line\n" * 400
ECHO_SERVER = f"""
import json, sys
for line in sys.stdin:
    result = {{"content": [{{"type": "text", "text": {OUTPUT!r}}}]}}
    print(json.dumps({{"jsonrpc": "2.0", "id": json.loads(line)["id"], "result": result}}), flush=True)
"""


class Peer:
    """A process that answers each line of JSON with one."""

    def __init__(self, command: list[str | Path], folder: Path) -> None:
        self.process = subprocess.Popen(command, cwd=folder, stdin=subprocess.PIPE, stdout=subprocess.PIPE)

    def __enter__(self) -> "Peer":
        return self

    def __exit__(self, *_: object) -> None:
        self.process.communicate()

    def ask(self, message: object) -> float:
        """The seconds until it answered, with no objection."""
        assert self.process.stdin and self.process.stdout
        line, started = f"{json.dumps(message)}\n".encode(), time.perf_counter()
        self.process.stdin.write(line)
        self.process.stdin.flush()
        reply = self.process.stdout.readline()
        seconds = time.perf_counter() - started
        expect_no_objection(line, reply)
        return seconds


def expect_no_objection(request: bytes, reply: bytes) -> None:
    if not reply or any(sign in reply for sign in (b'"error"', b"isError", b'"verdict"')):
        raise SystemExit(f"the answer to {request!r} is {reply!r}")


class WebPeer:
    """`sprag serve --http` on loopback, and one connection to it that is kept open."""

    def __init__(self, sprag: list[str | Path], folder: Path) -> None:
        command = [*sprag, "serve", "--json", "--http", "127.0.0.1:0"]
        environment = {**os.environ, "SPRAG_TOKEN": TOKEN}
        self.process = subprocess.Popen(command, cwd=folder, env=environment, stdout=subprocess.PIPE)
        assert self.process.stdout
        url = urlsplit(json.loads(self.process.stdout.readline())["url"])
        self.connection = socket.create_connection((url.hostname, url.port))
        self.replies = self.connection.makefile("rb")

    def __enter__(self) -> "WebPeer":
        return self

    def __exit__(self, *_: object) -> None:
        self.process.terminate()
        self.process.communicate()

    def ask(self, message: dict[str, object]) -> float:
        """As `Peer.ask`. It writes HTTP itself, so that no client library's time is counted."""
        body = json.dumps(message)
        head = f"POST /v1/{message['op']} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {TOKEN}"
        request = f"{head}\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode()
        started, length = time.perf_counter(), 0
        self.connection.sendall(request)
        while line := self.replies.readline().strip():
            if line.startswith(b"content-length:"):
                length = int(line.split()[1])
        reply = self.replies.read(length)
        seconds = time.perf_counter() - started
        expect_no_objection(request, reply)
        return seconds


def rows(bench: Bench) -> Iterator[Row]:
    project, store = bench.scratch / "project", with_rust_rules(bench)
    project.mkdir()
    sprag: list[str | Path] = [bench.binary, "--store", store.folder]
    echo: list[str | Path] = [peers.SYSTEM_PYTHON, "-c", ECHO_SERVER]
    served, by_http, proxied, direct, hooks = [], [], [], [], []
    with (
        Peer([*sprag, "serve", "--stdio"], project) as server,
        WebPeer(sprag, project) as web,
        Peer([*sprag, "mcp", "proxy", "--", *echo], project) as proxy,
        Peer(echo, project) as bare,
    ):
        server.ask({"op": "hello", "version": 1})
        for number in range(EARLIER_CALLS + TIMED_CALLS):
            call, command = (
                {"episode": "long", "id": str(number)},
                f"git commit -m 'step {number}' && git push",
            )
            served.append(server.ask({"op": "judge", **call, "tool": "Bash", "input": {"command": command}}))
            server.ask({"op": "result", **call, "output": OUTPUT})
            call["episode"] = "long-by-http"
            by_http.append(web.ask({"op": "judge", **call, "tool": "Bash", "input": {"command": command}}))
            web.ask({"op": "result", **call, "output": OUTPUT})
            params = {"name": "Bash", "arguments": {"command": command}}
            request = {"jsonrpc": "2.0", "id": number, "method": "tools/call", "params": params}
            proxied.append(proxy.ask(request))
            direct.append(bare.ask(request))
            if number >= EARLIER_CALLS and number % 20 == 0:
                given = json.dumps(event(project, "long", command))
                hooks.append(run([peers.SYSTEM_PYTHON, peers.SOURCE / "plain_hook.py"], given=given).seconds)

    def p99(seconds: list[float]) -> float:
        return statistics.quantiles(seconds[EARLIER_CALLS:], n=100)[-1]

    hook, added = statistics.median(hooks), p99(proxied) - statistics.median(direct)
    yield Row(f"`sprag serve` with {RULES} rules, calls 1,000 to 2,000: p99", p99(served) * 1e3, " ms")
    yield Row("One Python hook over that", hook / p99(served), at_least=10)
    yield Row("The same by HTTP: p99", p99(by_http) * 1e3, " ms")
    yield Row("One Python hook over the p99 by HTTP", hook / p99(by_http), at_least=10)
    yield Row("One Python hook over the p99 that the MCP proxy adds", hook / added, at_least=10)
