"""Compiles `assert` so that a failure can show its source and the values in it.

`assert len(rows) == 3, note` becomes, in effect:

    @0 = unset
    if not (@0 := len(rows)) == 3:
        raise failed("assert len(rows) == 3", ("len(rows)",), (@0,), note)

Each part is still evaluated once, in order, and the exception has the arguments that it would have had.
"""

from __future__ import annotations

import ast
import builtins
from types import CodeType, ModuleType

from . import faults, survey

_MAX_SOURCE = 200
_MAX_VALUE = 120

#: The value of a part that was never reached.
_UNSET = ...
_FAILED = "@failed"


def _clip(text: str, limit: int) -> str:
    return text if len(text) <= limit else f"{text[: limit - 23]}...{text[-20:]}"


def _show(value: object) -> str:
    try:
        if isinstance(value, (str, bytes, list, tuple)) and len(value) > _MAX_VALUE:
            return f"{_clip(repr(value[:_MAX_VALUE]), _MAX_VALUE)} (the start; length {len(value)})"
        return _clip(repr(value), _MAX_VALUE)
    except Exception:
        return f"<{type(value).__name__}>"


def _is_telling(value: object) -> bool:
    return value is not _UNSET and not isinstance(value, (ModuleType, type))


def _failed(source: str, names: tuple[str, ...], values: tuple[object, ...], *args: object) -> AssertionError:
    def explain() -> str:
        known = dict(zip(names, values, strict=True))
        shown = [f"{name} = {_show(value)}" for name, value in known.items() if _is_telling(value)]
        return f"{source}, where {', '.join(shown)}" if shown else source

    error = AssertionError(*args)
    error.__dict__["sprag_explain"] = explain
    return error


setattr(builtins, _FAILED, _failed)


class _Rewriter(ast.NodeTransformer):
    def __init__(self, file: survey.Parsed) -> None:
        self.lines = file.text.encode().split(b"\n")
        self.parts: list[str] = []

    def source(self, node: ast.expr) -> str:
        if node.lineno != node.end_lineno:
            return _clip(ast.unparse(node), _MAX_SOURCE)
        text = self.lines[node.lineno - 1][node.col_offset : node.end_col_offset]
        return _clip(text.decode(errors="replace"), _MAX_SOURCE)

    def generic_visit(self, node: ast.AST) -> ast.AST:
        return node if isinstance(node, ast.expr) else super().generic_visit(node)

    def visit_Assert(self, node: ast.Assert) -> list[ast.stmt]:
        self.parts = []
        source = ast.Constant(f"assert {self.source(node.test)}")
        test = self.condition(node.test)
        slots = [f"@{index}" for index in range(len(self.parts))]
        names = ast.Tuple([ast.Constant(part) for part in self.parts], ast.Load())
        values = ast.Tuple([ast.Name(slot, ast.Load()) for slot in slots], ast.Load())
        arguments = [source, names, values, *([node.msg] if node.msg else [])]
        error = ast.Call(ast.Name(_FAILED, ast.Load()), arguments, [])
        statements: list[ast.stmt] = [ast.If(ast.UnaryOp(ast.Not(), test), [ast.Raise(error, None)], [])]
        if slots:
            targets: list[ast.expr] = [ast.Name(slot, ast.Store()) for slot in slots]
            statements.insert(0, ast.Assign(targets, ast.Constant(_UNSET)))
        return [ast.fix_missing_locations(ast.copy_location(it, node)) for it in statements]

    def condition(self, node: ast.expr) -> ast.expr:
        if isinstance(node, ast.BoolOp):
            node.values = [self.condition(value) for value in node.values]
        elif isinstance(node, ast.UnaryOp):
            node.operand = self.condition(node.operand)
        elif isinstance(node, ast.Compare):
            node.left, *node.comparators = [self.kept(it) for it in (node.left, *node.comparators)]
        elif isinstance(node, ast.Call):
            # Of `path.exists()` and `is_valid(row)`, the path and the row are what the reader wants.
            # A file that was kept would stay open for longer than it should.
            if isinstance(node.func, ast.Attribute) and "open(" not in self.source(node.func.value):
                node.func.value = self.kept(node.func.value)
            node.args = [self.kept(it) for it in node.args]
        else:
            return self.kept(node)
        return node

    def kept(self, node: ast.expr) -> ast.expr:
        if not isinstance(node, (ast.Name, ast.Attribute, ast.Subscript, ast.Call, ast.BinOp)):
            return node
        self.parts.append(self.source(node))
        return ast.NamedExpr(ast.Name(f"@{len(self.parts) - 1}", ast.Store()), node)


def compile_explained(file: survey.Parsed) -> CodeType:
    """Faults on a syntax error. The file's tree is changed."""
    try:
        return compile(_Rewriter(file).visit(file.tree), file.path, "exec", dont_inherit=True)
    except SyntaxError as error:
        faults.stop(survey.syntax_error(file.path, error))
