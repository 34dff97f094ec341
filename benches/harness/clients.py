"""The time that a guarded call takes through each client: its verdict and its result, server included."""

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from .bench import REPOSITORY, Bench, program
from .hooks import with_rust_rules
from .serving import TOKEN
from .timing import Row, run

# The calls in an episode, the size of each one's argument, and whether the history is sent.
EPISODES = [(500, 100, False), (500, 100, False), (5_000, 100, False), (20, 1 << 20, False), (500, 100, True)]

# Each is given the server's address, its token and the episodes, and prints the seconds that each took.
PYTHON = """
import json, sys, time
sdk, address, token, episodes = sys.argv[1:]
sys.path.insert(0, sdk)
from sprag.client import Client
client = Client(address, token=token)
for calls, size, history in json.loads(episodes):
    guarded = client.episode(history=history).guard(lambda command, description: "ok", name="Bash")
    description, started = "some words " * (size // 11), time.perf_counter()
    for number in range(calls):
        guarded(f"git commit -m 'step {number}' && git push", description)
    print(time.perf_counter() - started)
"""
TYPESCRIPT = """
const [sdk, address, token, episodes] = process.argv.slice(1);
const { Client } = await import(sdk);
const client = new Client(address.startsWith("http") ? { url: address, token } : { socketPath: address });
for (const [calls, size, history] of JSON.parse(episodes)) {
  const guarded = client.episode(undefined, { history }).guard("Bash", () => "ok");
  const [description, started] = ["some words ".repeat(size / 11), performance.now()];
  for (let number = 0; number < calls; number++) {
    await guarded({ command: `git commit -m 'step ${number}' && git push`, description });
  }
  console.log((performance.now() - started) / 1000);
}
"""


def built_typescript(bench: Bench) -> Path:
    folder = shutil.copytree(REPOSITORY / "guest-sdk/typescript", bench.scratch / "typescript")
    npm = program("npm", "nodejs.org")
    run([npm, "install", "--no-audit", "--no-fund"], cwd=folder)
    run([npm, "pack"], cwd=folder)
    return folder / "dist/index.js"


def rows(bench: Bench) -> Iterator[Row]:
    project, store = bench.scratch / "clients", with_rust_rules(bench)
    project.mkdir()
    clients: dict[str, list[str | Path]] = {
        "Python": [sys.executable, "-B", "-c", PYTHON, REPOSITORY / "guest-sdk/python"],
        "TypeScript": ["node", "--input-type=module", "--eval", TYPESCRIPT, built_typescript(bench)],
    }
    serve = ["serve", "--json", "--http", "127.0.0.1:0", "--socket", str(bench.scratch / "socket")]
    with subprocess.Popen(
        [bench.binary, "--store", store.folder, *serve],
        cwd=project,
        env={**os.environ, "SPRAG_TOKEN": TOKEN},
        stdout=subprocess.PIPE,
    ) as server:
        try:
            assert server.stdout
            said = json.loads(server.stdout.readline())
            for name, command in clients.items():
                for way, address in [("socket", said["socket"]), ("HTTP", said["url"])]:
                    printed = run([*command, address, TOKEN, json.dumps(EPISODES)]).output
                    # The first episode only warms both sides.
                    _, usual, long, large, with_history = map(float, printed.split())
                    yield Row(f"{name} by {way}: a call, of 500", usual / 500 * 1e3, " ms")
                    yield Row(f"{name} by {way}: ten times the calls", long / usual, at_most=11)
                    yield Row(f"{name} by {way}: a call with 1 MiB of arguments", large / 20 * 1e3, " ms")
                    yield Row(
                        f"{name} by {way}: a call with `history`, of 500", with_history / 500 * 1e3, " ms"
                    )
        finally:
            server.terminate()
