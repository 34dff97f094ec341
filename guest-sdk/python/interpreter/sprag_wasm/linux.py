"""Makes things that differ in wasm behave as a script written for Linux expects."""

from __future__ import annotations

import asyncio
import os
import platform
import sqlite3
import sys
import tempfile
import time
import urllib.parse
from collections.abc import Callable
from typing import Any

from sprag_runner import faults, listings

from .absent import refusal

#: Where the header of an SQLite file says which kind of journal it has.
_JOURNAL_OFFSET = 18
_WRITE_AHEAD, _ROLLBACK = b"\2\2", b"\1\1"

_real_connect = sqlite3.connect


def _connect(database: Any, *args: Any, **options: Any) -> Any:
    """This SQLite has no write-ahead log, and would call a file that once used one "not a database"."""
    path = os.fsdecode(database)
    if options.get("uri") and path.startswith("file:"):
        path = urllib.parse.unquote(urllib.parse.urlsplit(path).path)
    if os.path.isfile(path):
        with open(path, "rb") as file:
            header = file.read(_JOURNAL_OFFSET + 2)
        if header.startswith(b"SQLite format 3") and header.endswith(_WRITE_AHEAD):
            if os.path.isfile(f"{path}-wal") and os.path.getsize(f"{path}-wal"):
                refusal(f"{path}-wal", "SQLite's shared memory")()
            with open(path, "r+b") as changed:
                changed.seek(_JOURNAL_OFFSET)
                changed.write(_ROLLBACK)
    return _real_connect(database, *args, **options)


class _Timers:
    """A selector with nothing to wait for but time."""

    def select(self, timeout: float | None) -> list[object]:
        if timeout is None:
            faults.refuse("every `asyncio` task is waiting for another")
        time.sleep(timeout)
        return []


class _EventLoop(asyncio.BaseEventLoop):
    """The usual loop needs a pair of sockets."""

    _selector = _Timers()

    def _process_events(self, events: object) -> None:
        pass

    def _write_to_self(self) -> None:
        pass

    _make_subprocess_transport = refusal("asyncio.subprocess", "processes")


def _chmod(path: Any, *args: object, **options: object) -> None:
    os.stat(path)


def _listing(real: Callable[[Any], Any]) -> Callable[..., Any]:
    def listing(path: Any = None) -> Any:
        try:
            return real(path)
        except FileNotFoundError:
            listings.refuse_unmounted(path)
            raise

    return listing


def install() -> None:
    # Some scripts skip their checks on any other system.
    vars(sys).update(platform="linux")
    vars(platform).update(system=lambda: "Linux", platform=lambda *_, **__: "Linux-wasm32")
    vars(os).update(chmod=_chmod, _exit=sys.exit)
    # An audit hook would do, but is called for much else too.
    vars(os).update(listdir=_listing(os.listdir), scandir=_listing(os.scandir))
    # The C library counts processor time from a moment of the build.
    vars(time).update(process_time=time.monotonic, process_time_ns=time.monotonic_ns)
    vars(os).update(times=lambda: os.times_result((now := time.monotonic(), 0.0, 0.0, 0.0, now)))
    vars(sys.modules["logging"]).update(_startTime=0)
    vars(sqlite3).update(connect=_connect)
    policy: Any = vars(asyncio.events)["_get_event_loop_policy"]()
    policy._loop_factory = _EventLoop
    tempfile.tempdir = "/tmp"
