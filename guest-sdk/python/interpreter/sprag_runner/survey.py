"""What can be told of a file without running it."""

from __future__ import annotations

import ast
import importlib.util
from collections.abc import Iterator
from typing import Literal, NamedTuple

from . import faults

Style = Literal["decorated", "tests", "script"]

_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_DEFINITIONS = (*_FUNCTIONS, ast.ClassDef)


class Parsed(NamedTuple):
    path: str
    text: str
    tree: ast.Module


def parse(path: str, source: bytes) -> Parsed:
    """Faults on a syntax error."""
    try:
        tree = ast.parse(source, path)
        return Parsed(path, importlib.util.decode_source(source), tree)
    except (SyntaxError, ValueError) as error:
        faults.stop(syntax_error(path, error))


def syntax_error(path: str, error: Exception) -> str:
    if not isinstance(error, SyntaxError):
        return f"{faults.place(path, 1)}: {error}"
    quoted = f"\n    {error.text.strip()}" if error.text else ""
    return f"{faults.place(path, error.lineno or 1)}: {type(error).__name__}: {error.msg}{quoted}"


def top_level(node: ast.AST) -> Iterator[ast.AST]:
    """The statements outside any function or class, those under `if` and `try` among them."""
    for child in ast.iter_child_nodes(node):
        if not isinstance(child, ast.expr):
            yield child
            if not isinstance(child, _DEFINITIONS):
                yield from top_level(child)


def imported(node: ast.AST) -> list[str]:
    """The absolute names that an import statement gives."""
    if isinstance(node, ast.Import):
        return [alias.name for alias in node.names]
    if isinstance(node, ast.ImportFrom) and node.module and not node.level:
        return [node.module]
    return []


def style(file: Parsed) -> Style:
    statements = list(top_level(file.tree))
    packages = {name.partition(".")[0] for node in statements for name in imported(node)}
    if "sprag" in packages:
        return "decorated"
    tests = list(filter(_is_test, statements))
    if tests and ("pytest" in packages or not _are_helpers(tests, file.tree)):
        return "tests"
    if _only_defines(file.tree, "pytest" in packages):
        faults.stop(
            f"{file.path.removeprefix(faults.root)} has no tests and never calls its functions, so it would "
            "pass everything; name them `test_...`, call them, or use `@rule` or `@checker` from `sprag`"
        )
    return "script"


def _is_test(node: ast.AST) -> bool:
    if isinstance(node, ast.ClassDef):
        return node.name.startswith("Test") or any(ast.unparse(it).endswith("TestCase") for it in node.bases)
    if isinstance(node, ast.ImportFrom):
        return any((alias.asname or alias.name).startswith("test_") for alias in node.names)
    return isinstance(node, _FUNCTIONS) and node.name.startswith("test_")


def _are_helpers(tests: list[ast.AST], tree: ast.Module) -> bool:
    """Whether the script calls these functions itself, and reads answers that pytest would ignore."""
    named = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}
    if not all(isinstance(test, _FUNCTIONS) and test.name in named for test in tests):
        return False
    return any(isinstance(node, ast.Return) and node.value for test in tests for node in top_level(test))


def _only_defines(tree: ast.Module, uses_pytest: bool) -> bool:
    defined = {node.name for node in tree.body if isinstance(node, _DEFINITIONS)}

    def idle(node: ast.stmt) -> bool:
        if isinstance(node, (ast.Assign, ast.AnnAssign)):
            return not any(isinstance(it, ast.Name) and it.id in defined for it in ast.walk(node))
        if isinstance(node, ast.Expr):
            return isinstance(node.value, ast.Constant)
        return isinstance(node, (*_DEFINITIONS, ast.Import, ast.ImportFrom, ast.Pass))

    return (bool(defined) or uses_pytest) and all(map(idle, tree.body))
