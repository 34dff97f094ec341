"""Compiles a module's files, once, and refuses what is sure to fail in wasm."""

from __future__ import annotations

import ast
import contextlib
import marshal
import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path

from sprag_runner import asserts, faults, suite, survey
from wit_world.imports import runner as host

from . import absent, imports, patterns
from .program import Program, search_path

#: Files that no import statement names are compiled ahead only up to this much source in all.
_MAX_UNNAMED_BYTES = 1 << 19

_MAX_PACKAGE_BYTES = 2 << 20

#: The script's folder within the project, then a line for each module that it imports from the project.
_PLACE = Path("/carried/place")

_FILE_TIMES = re.compile(r"st_[acm]time(_ns)?|get[acm]time")

_USUAL_WORKSPACES = r"/(app|testbed|repo|root|work|workdir|project|output|data|home/\w+)(?=/|$)"

_OTHER_PATHS = r"/(?!(app|workspace|module|tests|logs)(/|$))\w"

#: A handler that calls one of these has not found another way.
_ENDINGS = frozenset(["exit", "_exit", "quit", "fail", "skip", "xfail", "skipTest"])


def compile_module(entry: str, workspace: str, env: dict[str, str]) -> bytes:
    style = survey.style(first := _parse(entry))
    conftests = [path for path in suite.conftests(entry) if style == "tests" and os.path.isfile(path)]
    folders = search_path(entry, conftests)
    files = {entry: first} | {path: _parse(path) for path in conftests}
    pending = list(files.values())
    while pending:
        for package in sorted(_packages(pending.pop().tree)):
            for path in _own_files(package, folders):
                if path not in files:
                    pending.append(files.setdefault(path, _parse(path)))
    extends_path = "PYTHONPATH" in env or any(_extends_path(file.tree) for file in files.values())
    lines = _PLACE.read_text().split("\n") if _PLACE.exists() else []
    place, tested = lines[0] if lines else None, lines[1:]
    names = (path.name.removesuffix(".py") for path in Path(imports.PACKAGES).glob("*"))
    packages = sorted(filter(str.isidentifier, names))
    for file in files.values():
        _check_imports(file, folders, extends_path, {*packages, *tested})
        _check_metadata(file)
    if env.get("TZ", "UTC") != "UTC":
        faults.stop("`TZ` has no effect in wasm, where local time is UTC; use `zoneinfo`")
    optional = sorted({name for file in files.values() for name in _optional(file.tree)})
    named = {name for file in files.values() for name in _packages(file.tree)}
    expected = _expected_workspaces(first) if workspace == "/workspace" else []
    own = list(files.values())
    expressions = patterns.table_of(own)
    compiled = {path: marshal.dumps(asserts.compile_explained(file)) for path, file in files.items()}
    shadowed = [
        name for folder in folders for name in imports.shadowed_in(folder) if name != Path(entry).stem
    ]
    compiled |= _unnamed(faults.root, compiled, _MAX_UNNAMED_BYTES)
    compiled |= _unnamed(imports.PACKAGES, compiled, _MAX_PACKAGE_BYTES)
    program = Program(
        style=style,
        entry=entry,
        conftests=conftests,
        files=compiled,
        optional=optional,
        shadowed=shadowed,
        workspace=workspace,
        env=env,
        arguments=host.arguments(),
        packages=packages,
        required=sorted(named.intersection(packages).difference(optional)),
        place=place,
        tested=tested,
        expected=expected,
        names_other_paths=any(re.match(_OTHER_PATHS, it) for file in own for it in _constants(file)),
        expressions=expressions,
        importable=[*_importable(faults.root[:-1]), *_importable(imports.PACKAGES)],
    )
    return marshal.dumps(tuple(program))


def _parse(path: str) -> survey.Parsed:
    return survey.parse(path, Path(path).read_bytes())


def _packages(node: ast.AST) -> set[str]:
    return {name.partition(".")[0] for it in ast.walk(node) for name in survey.imported(it)}


def _own_files(package: str, folders: list[str]) -> list[str]:
    for folder in folders:
        if os.path.isfile(path := f"{folder}/{package}.py"):
            return [path]
        if os.path.isdir(f"{folder}/{package}"):
            return sorted(map(str, Path(folder, package).rglob("*.py")))
    return []


def _unnamed(folder: str, compiled: dict[str, bytes], room: int) -> dict[str, bytes]:
    """The other Python files, which may be imported by a computed name or may be only data."""
    found = {}
    for path in sorted(Path(folder).rglob("*.py")):
        if str(path) not in compiled and path.is_file() and (room := room - path.stat().st_size) >= 0:
            with contextlib.suppress(SyntaxError, ValueError):
                found[str(path)] = marshal.dumps(compile(path.read_bytes(), path, "exec", dont_inherit=True))
    return found


def _importable(top: str) -> list[str]:
    """None is listed where there is bytecode with no source, which only the usual search finds."""
    found = []
    for folder, _, names in os.walk(top):
        if any(name.endswith(".pyc") for name in names) and not folder.endswith("/__pycache__"):
            return []
        found += [f"{folder}/", *(f"{folder}/{name}" for name in names if name.endswith(".py"))]
    return found


def _extends_path(tree: ast.Module) -> bool:
    return any(
        (
            isinstance(node, ast.Attribute)
            and (node.attr in ("syspath_prepend", "addsitedir") or _is_of_sys(node))
        )
        or (isinstance(node, ast.ImportFrom) and node.module == "sys")
        for node in ast.walk(tree)
    )


def _is_of_sys(node: ast.Attribute) -> bool:
    owner = node.value.id if isinstance(node.value, ast.Name) else ""
    return "sys" in owner and node.attr in ("path", "modules", "meta_path")


def _unconditional(node: ast.AST) -> Iterator[ast.AST]:
    for child in ast.iter_child_nodes(node):
        if not isinstance(child, (ast.If, ast.Try, ast.With, ast.expr)):
            yield child
            yield from _unconditional(child)


def _check_imports(file: survey.Parsed, folders: list[str], extends_path: bool, others: set[str]) -> None:
    for node in _unconditional(file.tree):
        for package in (name.partition(".")[0] for name in survey.imported(node)):
            there = any(
                package in it for it in (sys.modules, imports.standard, sys.builtin_module_names, others)
            )
            if there or _own_files(package, folders) or (extends_path and not absent.is_known(package)):
                continue
            faults.stop(
                f"{faults.place(file.path, getattr(node, 'lineno', 1))}: {absent.cannot_import(package)}"
            )


def _check_metadata(file: survey.Parsed) -> None:
    """`st_mode` holds a file's kind here, but not its permissions, and all files have the same times."""
    nodes = list(ast.walk(file.tree)) if "st_mode" in file.text or _FILE_TIMES.search(file.text) else []
    kinds = ("S_ISDIR", "S_ISREG", "S_ISLNK", "S_IFMT", "chmod", "utime")
    calls = [node for node in nodes if isinstance(node, ast.Call) and _called(node) in kinds]
    harmless = {inner for call in calls for inner in ast.walk(call)}
    for node in nodes:
        if not isinstance(node, ast.Attribute) or node in harmless:
            continue
        if node.attr == "st_mode" or _FILE_TIMES.fullmatch(node.attr):
            lacks = "file permissions" if node.attr == "st_mode" else "the times of files"
            faults.stop(
                f"{faults.place(file.path, node.lineno)}: {absent.not_shown(f'`{node.attr}`', lacks)}"
            )


def _constants(file: survey.Parsed) -> Iterator[str]:
    return (str(node.value) for node in ast.walk(file.tree) if isinstance(node, ast.Constant))


def _expected_workspaces(file: survey.Parsed) -> list[str]:
    matches = (re.match(_USUAL_WORKSPACES, text) for text in _constants(file))
    return [*dict.fromkeys(found[0] for found in matches if found)]


def _called(call: ast.Call) -> str:
    return str(getattr(call.func, "attr", getattr(call.func, "id", "")))


def _optional(tree: ast.Module) -> Iterator[str]:
    """The packages that are imported under `except ImportError`, by code that then carries on."""

    def carries_on(handler: ast.ExceptHandler) -> bool:
        caught = ast.unparse(handler.type) if handler.type else ""
        return ("ImportError" in caught or "ModuleNotFoundError" in caught) and not any(
            isinstance(node, (ast.Raise, ast.Return, ast.Assert))
            or (isinstance(node, ast.Call) and _called(node) in _ENDINGS)
            for node in ast.walk(handler)
        )

    for node in ast.walk(tree):
        if isinstance(node, ast.Try) and any(map(carries_on, node.handlers)):
            for statement in node.body:
                yield from _packages(statement)
