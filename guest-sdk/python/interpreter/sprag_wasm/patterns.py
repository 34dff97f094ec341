"""Regular expressions that are compiled with the module.

`re` compiles a pattern in Python, which takes longer than most judgements, and its cache starts empty in
each. So the patterns that a module's source spells out are compiled once, and `re` is given the result.
"""

from __future__ import annotations

import ast
import contextlib
import fnmatch
import marshal
import re
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from sprag_runner import survey

_ENGINE: Any = sys.modules["_sre"]
_COMPILER: Any = sys.modules["re._compiler"]
_compile_source, _from_code = _COMPILER.compile, _ENGINE.compile

_MAX_PATTERNS = 100
_MAX_LENGTH = 1_000

#: By a pattern and its flags, the marshalled arguments from which the engine makes it.
Table = dict[tuple[str | bytes, int], bytes]
compiled: Table = {}


def _compile(pattern: Any, flags: int = 0) -> Any:
    ready = compiled.get((pattern, flags)) if type(pattern) in (str, bytes) else None
    return _from_code(pattern, *marshal.loads(ready)) if ready else _compile_source(pattern, flags)


def install() -> None:
    _COMPILER.compile = _compile


def _flags(node: ast.AST) -> int:
    """All those that are named within it, as in `re.I | re.M`."""
    names = {it.attr for it in ast.walk(node) if isinstance(it, ast.Attribute)}
    return sum({int(flag) for name, flag in re.RegexFlag.__members__.items() if name in names})


def _wildcards(text: str) -> None:
    list(Path("/tmp").glob(text.lstrip("/")))
    for part in text, *text.split("/"):
        fnmatch.filter([], part)


def _uses(file: survey.Parsed) -> Iterator[Callable[[], object]]:
    """Calls that compile what the file is likely to. A wrong guess only goes unused."""
    lines, flags, raw = file.text.encode().split(b"\n"), {0}, []
    for node in ast.walk(file.tree):
        if isinstance(node, ast.Constant) and isinstance(node.value, (str, bytes)):
            is_raw = lines[node.lineno - 1][node.col_offset : node.col_offset + 2] in (b'r"', b"r'")
            raw += [node.value] * is_raw
        elif isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute):
            is_of_re = isinstance(node.func.value, ast.Name) and node.func.value.id == "re"
            if is_of_re and not (node.args and isinstance(node.args[0], ast.Constant)):
                flags.add(_flags(node))
            for place, argument in enumerate(node.args[:2]):
                text = argument.value if isinstance(argument, ast.Constant) else None
                if is_of_re and place == 0 and isinstance(text, (str, bytes)):
                    yield partial(re.compile, text, _flags(node))
                elif node.func.attr in ("glob", "rglob", "fnmatch") and isinstance(text, str):
                    yield partial(_wildcards, text)
                elif node.func.attr == "strptime" and place == 1 and isinstance(text, str):
                    yield partial(sys.modules["_strptime"]._TimeRE_cache.compile, text)
    # A pattern that is named, or listed with others, is used with the flags of some call that names none.
    yield from (partial(re.compile, text, each) for text in raw for each in sorted(flags))


def table_of(files: Iterable[survey.Parsed]) -> Table:
    table: Table = {}
    made: list[bytes] = []

    def from_code(pattern: object, flags: int, code: list[int], *groups: object) -> Any:
        made.append(marshal.dumps((int(flags), [*map(int, code)], *groups)))  # type: ignore[arg-type]
        return _from_code(pattern, flags, code, *groups)

    def record(pattern: str | bytes, flags: int = 0) -> Any:
        if len(pattern) > _MAX_LENGTH:
            raise OverflowError
        found = _compile_source(pattern, flags)
        table[pattern, int(flags)] = made.pop()
        return found

    _ENGINE.compile, _COMPILER.compile = from_code, record
    # A pattern that fails or warns is left to do so where it is used.
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        for use in islice((use for file in files for use in _uses(file)), _MAX_PATTERNS):
            with contextlib.suppress(Exception):
                use()
    _ENGINE.compile, _COMPILER.compile = _from_code, _compile
    return table
