"""The client against servers that restart, refuse, lose answers and share no store."""

import contextlib
import json
import os
import shutil
import socket
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from conftest import recorded, shown
from sprag.client import Client, Denied, SpragError

TOKEN, OPERATOR = "token-of-the-agent-under-test", "token-of-the-operator-under-test"
INSTALL = {"command": "pip install left-pad"}


class Server:
    def __init__(self, kind, address, *options):
        self.line = ["sprag", *options, "serve", "--json", f"--{kind}", address]
        self.start()

    def start(self):
        variables = {**os.environ, "SPRAG_TOKEN": TOKEN, "SPRAG_OPERATOR_TOKEN": OPERATOR}
        self.process = subprocess.Popen(self.line, stdout=subprocess.PIPE, env=variables)
        said = json.loads(self.process.stdout.readline())
        self.address = said.get("url") or said["socket"]
        self.line[-1] = self.address.removeprefix("http://")

    def close(self):
        self.process.kill()
        self.process.communicate()

    def client(self, token=TOKEN, **options):
        return Client(self.address, token=token, **options)


@pytest.fixture(params=["socket", "http"])
def server(request, tmp_path):
    address = "127.0.0.1:0" if request.param == "http" else str(tmp_path / "s")
    with contextlib.closing(Server(request.param, address)) as server:
        yield server


@pytest.fixture
def http():
    with contextlib.closing(Server("http", "127.0.0.1:0")) as server:
        yield server


def refund(order):
    return "done"


def test_a_call_waits_for_a_restart_and_the_history_outlasts_it(server):
    guarded = server.client().episode().guard(refund)
    guarded(1)
    server.close()
    threading.Timer(0.1, server.start).start()
    with pytest.raises(Denied, match="refunded already"):
        guarded(1)


def test_nothing_runs_while_the_server_is_away_and_no_result_is_lost(server):
    ran = []

    def refund(order):
        ran.append(order)
        server.close()
        return "done"

    client = server.client(reconnect=0.05)
    episode = client.episode()
    assert episode.guard(refund)(1) == "done"
    with pytest.raises(SpragError, match="cannot reach"):
        episode.guard(refund)(2)
    server.start()
    with pytest.raises(Denied, match="refunded already"):
        client.episode(episode.name).guard(refund)(1)
    assert ran == [1]


def test_a_server_of_its_own_is_started_again(sprag):
    guarded = sprag.episode().guard(refund)
    guarded(1)
    sprag._pool._idle[0]._server.kill()
    with pytest.raises(Denied, match="refunded already"):
        guarded(1)


def test_a_lost_answer_neither_doubles_a_call_nor_insists(tmp_path):
    def relay(listener, to):
        for loses in (True, False):
            with listener.accept()[0] as near, socket.socket(socket.AF_UNIX) as far:
                far.connect(to)
                answers = far.makefile("rb")
                for request in near.makefile("rb"):
                    far.sendall(request)
                    answer = answers.readline()
                    if loses and b"judge" in request:
                        near.shutdown(socket.SHUT_RDWR)
                        break
                    near.sendall(answer)

    with contextlib.closing(Server("socket", str(tmp_path / "s"))) as server:
        listener = socket.create_server(str(tmp_path / "r"), family=socket.AF_UNIX)
        threading.Thread(target=relay, args=(listener, server.address), daemon=True).start()
        with Client(tmp_path / "r") as client, client.episode() as episode:
            assert "Use uv." in episode.judge("1", "Bash", INSTALL).reason
        assert len(recorded(episode, "call")) == 1


def test_replicas_that_are_given_the_history_answer_as_one(http, tmp_path):
    store = shutil.copytree(http.client()._store, tmp_path / "store")
    with contextlib.closing(Server("http", "127.0.0.1:0", "--store", store)) as other:
        first = http.client().episode(history=True)
        first.message("user", "Refund it.")
        first.guard(refund)(1)
        assert first.judge("a", "Bash", INSTALL)
        with other.client().episode(first.name, history=json.loads(json.dumps(first.history))) as second:
            with pytest.raises(Denied, match="refunded already"):
                second.guard(refund)(1)
            assert second.judge("b", "Bash", INSTALL) is None
            assert not second.stop().send_back
    kinds = [event["type"] for event in shown(first.name, "--store", store)["events"]]
    assert (kinds[0], kinds.count("call")) == ("user", 4)


def test_only_the_operator_labels(http, monkeypatch):
    monkeypatch.setenv("SPRAG_URL", http.address)
    monkeypatch.setenv("SPRAG_TOKEN", TOKEN)
    with Client().episode() as episode:
        episode.guard(refund)(1)
    with pytest.raises(SpragError, match="403"):
        Client().label(episode.name, "pass")
    Client(token=OPERATOR).label(episode.name, "fail", bad=[1])
    assert recorded(episode, "call")[0]["mark"] == "bad"


def test_refusals_name_their_cause(http):
    for token, cause in [("wrong", "401"), ("", "SPRAG_TOKEN"), ("a\nb", "SPRAG_TOKEN")]:
        with pytest.raises(SpragError, match=cause):
            http.client(token)
    with pytest.raises(SpragError, match="http://HOST:PORT"):
        Client(url="localhost:8080", token=TOKEN)
    with pytest.raises(SpragError, match="16 MiB"):
        http.client().episode().guard(refund)("x" * (17 << 20))


@pytest.mark.parametrize(
    "answer", [b"<html>", b"null", b'{"ok": null}', b'{"ok": {}}', b'{"ok": {"block": 0}}']
)
def test_an_answer_that_is_no_verdict_lets_nothing_run(answer):
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            self.send_response(200)
            self.end_headers()
            self.wfile.write(b'{"ok": {"store": "."}}' if self.path.endswith("hello") else answer)

    with HTTPServer(("127.0.0.1", 0), Handler) as mock:
        threading.Thread(target=lambda: [mock.handle_request() for _ in range(2)], daemon=True).start()
        episode = Client(url=f"http://127.0.0.1:{mock.server_port}", token=TOKEN).episode()
        with pytest.raises(SpragError, match="answer"):
            episode.guard(lambda: pytest.fail("it ran"), name="refund")()


def test_a_server_that_never_answers_is_given_up():
    with socket.create_server(("127.0.0.1", 0)) as silent, pytest.raises(SpragError, match="timed out"):
        Client(url=f"http://127.0.0.1:{silent.getsockname()[1]}", token=TOKEN, timeout=0.05, reconnect=0)
