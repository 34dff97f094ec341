"""The fixtures that every test can ask for."""

from __future__ import annotations

import importlib
import io
import os
import pkgutil
import sys
import tempfile
from collections.abc import Callable, Iterator, MutableMapping
from contextlib import ExitStack, contextmanager, redirect_stderr, redirect_stdout
from pathlib import Path
from typing import Any, NamedTuple

from .marks import Fixture

_ABSENT: Any = object()


class TempPathFactory:
    def __init__(self) -> None:
        self._base = Path(tempfile.mkdtemp(prefix="pytest-"))
        self._made: dict[str, int] = {}

    def getbasetemp(self) -> Path:
        return self._base

    def mktemp(self, basename: str, numbered: bool = True) -> Path:
        number = self._made[basename] = self._made.get(basename, -1) + 1
        path = self._base / (f"{basename}{number}" if numbered else basename)
        path.mkdir()
        return path


class MonkeyPatch:
    def __init__(self) -> None:
        self._undo: list[Callable[[], object]] = []

    @classmethod
    @contextmanager
    def context(cls) -> Iterator[MonkeyPatch]:
        patch = cls()
        try:
            yield patch
        finally:
            patch.undo()

    def setattr(self, target: Any, name: Any, value: Any = _ABSENT, raising: bool = True) -> None:
        if value is _ABSENT:
            value = name
            target, name = _owner(target)
        self._change_attribute(target, name, value, raising)

    def delattr(self, target: Any, name: str = _ABSENT, raising: bool = True) -> None:
        if name is _ABSENT:
            target, name = _owner(target)
        self._change_attribute(target, name, _ABSENT, raising)

    def _change_attribute(self, target: object, name: str, value: object, raising: bool) -> None:
        def put(value: object) -> None:
            if value is not _ABSENT:
                setattr(target, name, value)
            elif hasattr(target, name):
                delattr(target, name)

        old = getattr(target, name) if raising else getattr(target, name, _ABSENT)
        if isinstance(target, type):
            old = target.__dict__.get(name, _ABSENT)
        put(value)
        self._undo.append(lambda: put(old))

    def setitem(self, mapping: MutableMapping[Any, Any], name: object, value: object) -> None:
        def put(value: object) -> None:
            if value is _ABSENT:
                mapping.pop(name, None)
            else:
                mapping[name] = value

        old = mapping.get(name, _ABSENT)
        put(value)
        self._undo.append(lambda: put(old))

    def delitem(self, mapping: MutableMapping[Any, Any], name: object, raising: bool = True) -> None:
        if raising and name not in mapping:
            raise KeyError(name)
        self.setitem(mapping, name, _ABSENT)

    def setenv(self, name: str, value: object, prepend: str | None = None) -> None:
        rest = prepend + os.environ[name] if prepend and name in os.environ else ""
        self.setitem(os.environ, name, f"{value}{rest}")

    def delenv(self, name: str, raising: bool = True) -> None:
        self.delitem(os.environ, name, raising)

    def syspath_prepend(self, path: object) -> None:
        old = list(sys.path)
        sys.path.insert(0, str(path))
        importlib.invalidate_caches()
        self._undo.append(lambda: sys.path.__setitem__(slice(None), old))

    def chdir(self, path: str | os.PathLike[str]) -> None:
        old = os.getcwd()
        os.chdir(path)
        self._undo.append(lambda: os.chdir(old))

    def undo(self) -> None:
        while self._undo:
            self._undo.pop()()


def _owner(dotted: str) -> tuple[object, str]:
    path, _, name = dotted.rpartition(".")
    return pkgutil.resolve_name(path), name


class CaptureResult(NamedTuple):
    out: str
    err: str


class CaptureFixture:
    def __init__(self) -> None:
        self._buffers = io.BytesIO(), io.BytesIO()
        self._out, self._err = (
            io.TextIOWrapper(buffer, encoding="utf-8", newline="", write_through=True)
            for buffer in self._buffers
        )

    def __class_getitem__(cls, item: object) -> type[CaptureFixture]:
        return cls

    def readouterr(self) -> CaptureResult:
        result = CaptureResult(*(buffer.getvalue().decode(errors="replace") for buffer in self._buffers))
        for buffer in self._buffers:
            buffer.seek(0)
            buffer.truncate()
        return result

    @contextmanager
    def disabled(self) -> Iterator[None]:
        with redirect_stdout(sys.__stdout__), redirect_stderr(sys.__stderr__):
            yield


def _capsys() -> Iterator[CaptureFixture]:
    capture = CaptureFixture()
    with ExitStack() as stack:
        stack.enter_context(redirect_stdout(capture._out))
        stack.enter_context(redirect_stderr(capture._err))
        yield capture


def _monkeypatch() -> Iterator[MonkeyPatch]:
    with MonkeyPatch.context() as patch:
        yield patch


FIXTURES = {
    "tmp_path_factory": Fixture(lambda: TempPathFactory(), "session"),
    "tmp_path": Fixture(lambda tmp_path_factory: tmp_path_factory.mktemp("test")),
    "monkeypatch": Fixture(_monkeypatch),
    "capsys": Fixture(_capsys),
}
