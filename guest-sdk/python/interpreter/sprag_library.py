"""The first step of the build: compiles the standard library and Sprag's own modules into one archive.

The second step starts CPython on that archive alone. So it never lists a folder, whose order differs
between filesystems and would move objects in the heap. Their addresses decide `id` and the order of
some sets, which must be the same on every machine.
"""

from __future__ import annotations

import importlib.util
import marshal
import os
import zipfile
from collections.abc import Iterator

#: componentize-py mounts the build folder at `/0`.
_ARCHIVE = "/0/library.zip"

#: The folders to compile, and the name that each has in a traceback.
_FOLDERS = {"/python": _ARCHIVE, "/bundled": "/sprag", "/world": "/sprag", "/0": "/sprag"}

#: Parts of the standard library that need what wasm lacks, or that no checker needs.
_LEFT_OUT = (
    "antigravity ctypes curses ensurepip idlelib pty pydoc_data ssl this tkinter tty turtle turtledemo venv"
)


def _sources(folder: str) -> Iterator[str]:
    for name in sorted(os.listdir(folder)):
        if name.endswith(".py") and name != "__main__.py":
            yield name
        elif os.path.isfile(f"{folder}/{name}/__init__.py"):
            yield from (f"{name}/{inner}" for inner in _sources(f"{folder}/{name}"))


def _add(archive: zipfile.ZipFile, path: str, source: bytes, shown: str) -> None:
    code = compile(source, f"{shown}/{path}", "exec", dont_inherit=True)
    archive.writestr(
        zipfile.ZipInfo(f"{path}c"), importlib.util.MAGIC_NUMBER + bytes(12) + marshal.dumps(code)
    )


with zipfile.ZipFile(_ARCHIVE, "w") as archive:
    for folder, shown in _FOLDERS.items():
        for path in _sources(folder):
            if path.partition("/")[0].removesuffix(".py") not in _LEFT_OUT.split():
                with open(f"{folder}/{path}", "rb") as file:
                    _add(archive, path, file.read(), shown)
    # CPython looks for these as it starts, and would go on to the folders.
    for path in ("sitecustomize.py", "usercustomize.py"):
        _add(archive, path, b"", _ARCHIVE)


class WitWorld:
    """componentize-py wants one. The component that this step makes is thrown away."""
