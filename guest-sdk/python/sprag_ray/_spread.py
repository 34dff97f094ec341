"""Streams shards from `sprag shard split`, through Ray, into `sprag shard merge`."""

from __future__ import annotations

import json
import os
import subprocess
from collections.abc import Iterator
from contextlib import suppress
from typing import IO, Any

import ray

from ._program import SpragError, failure, program

#: A parcel starts with a tag of 8 bytes, the length of its body in 8, and a checksum of 32.
HEAD_BYTES = 48
MOST_EPISODES = 1024
#: With this many shards for each core, the cores finish close together.
SHARDS_PER_CORE = 24
RETRIES = 5


class Killed(RuntimeError):
    """A signal ended `sprag`, which says nothing about the shard."""


def work(shard: bytes) -> bytes:
    done = subprocess.run([program(), "shard", "work", "--jobs=1"], input=shard, capture_output=True)
    if done.returncode < 0:
        raise Killed(f"signal {-done.returncode} ended `sprag shard work`")
    if done.returncode:
        raise failure(done.stderr)
    return done.stdout


def cores() -> int:
    return max(1, int(ray.cluster_resources().get("CPU", 0)))


def parcels(stream: IO[bytes]) -> Iterator[bytes]:
    while head := stream.read(HEAD_BYTES):
        yield head + stream.read(int.from_bytes(head[8:16], "little"))


def answers(shards: Iterator[bytes]) -> Iterator[bytes]:
    """Only a few shards for each core are out at once, so memory does not grow with the corpus."""
    task = ray.remote(num_cpus=1, max_retries=RETRIES, retry_exceptions=[Killed])(work)
    out: list[Any] = []
    try:
        while True:
            wanted = 2 * cores() + 1
            while len(out) < wanted and (shard := next(shards, None)):
                out.append(task.remote(shard))
            if not out:
                return
            ready, out = ray.wait(out)
            more, out = ray.wait(out, num_returns=len(out), timeout=0) if out else ([], [])
            yield from ray.get(ready + more)
    except ray.exceptions.RayError as error:
        raise SpragError(f"a worker failed: {getattr(error, 'cause', error)}") from error
    finally:
        for pending in out:
            ray.cancel(pending)


def spread(
    path: str | os.PathLike[str],
    *,
    name: str | None = None,
    starter: bool = False,
    store: str | os.PathLike[str] | None = None,
    episodes: int | None = None,
) -> int:
    """Has the cluster replay a module, so that the next `replay` or `propose` of it only decides.

    `episodes` is the size of a shard. Returns how many episodes the workers answered for. After a
    failure their answers are kept, and another call goes on from there.
    """
    sprag = [program(), *([f"--store={os.fspath(store)}"] if store else [])]
    if episodes is None:
        status = subprocess.run([*sprag, "status", "--json"], capture_output=True)
        if status.returncode:
            raise failure(status.stderr)
        total = json.loads(status.stdout)["episodes"]["total"]
        episodes = max(1, min(MOST_EPISODES, total // (SHARDS_PER_CORE * cores())))
    options = [f"--episodes={episodes}", *([f"--name={name}"] if name else []), *(["--starter"] * starter)]
    pipe = subprocess.PIPE
    with (
        subprocess.Popen([*sprag, "shard", "split", *options, "--", path], stdout=pipe) as split,
        subprocess.Popen([*sprag, "shard", "merge", "--json"], stdin=pipe, stdout=pipe) as merge,
    ):
        assert split.stdout and merge.stdin
        try:
            # A merge that stops has said why.
            with suppress(BrokenPipeError):
                for answer in answers(parcels(split.stdout)):
                    merge.stdin.write(answer)
                    merge.stdin.flush()
                split.wait()
        finally:
            split.kill()
            merged, _ = merge.communicate()
    if merge.returncode or split.returncode:
        raise SpragError(f"`sprag shard {'merge' if merge.returncode else 'split'}` failed")
    return int(json.loads(merged)["episodes"])
