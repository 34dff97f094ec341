"""The component's exports. componentize-py imports this, and freezes the interpreter as it is then."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import wit_world as wit
from sprag_runner import faults, suite

from sprag import Score, Verdict
from sprag._declare import NOTE, Declaration

from . import absent, compiler, script, snapshot
from .episode import SeenCall, SeenEpisode, SeenHistory
from .program import Program


def _guarded(function: Callable[..., Any], *args: object) -> Any:
    try:
        return function(*args)
    except BaseException as error:
        faults.stop(faults.traceback(error))


def _declared(program: Program) -> tuple[Callable[..., object], Declaration]:
    names = vars(_guarded(suite.execute, program.code(program.entry)))
    found = {
        it: note for it in names.values() if callable(it) and (note := getattr(it, "__dict__", {}).get(NOTE))
    }
    if not found:
        faults.stop("it imports `sprag`, but no function has `@rule` or `@checker`")
    if len(found) > 1:
        listed = " and ".join(f"`{function.__name__}`" for function in found)
        faults.stop(f"a module is one rule or checker; give {listed} a file each")
    return found.popitem()


def _answer(program: Program, kind: str, *args: object) -> Any:
    function, declaration = _declared(program)
    if declaration.kind != kind:
        faults.stop(f"it is not a {kind}")
    if declaration.workspace:
        program.enter_workspace()
    return _guarded(function, *args)


def _try_package(name: str) -> None:
    try:
        __import__(name)
    except Exception as error:
        cause = str(error).strip().rpartition("\n")[2]
        faults.stop(f"`{name}` does not work in wasm, which runs no native code: {cause}. {absent.WAY_OUT}")


def _text(reason: object) -> str:
    """A string that crosses to the host must be valid UTF-8."""
    return str(reason).encode(errors="replace").decode()


class WitWorld:
    def compile(self, entry: str, workspace: str, env: list[tuple[str, str]]) -> bytes:
        return bytes(_guarded(compiler.compile_module, faults.root + entry, workspace, dict(env)))

    def describe(self) -> object:
        program = Program.start()
        for package in program.required:
            _try_package(package)
        if program.style != "decorated":
            return wit.Manifest(wit.Kind.CHECKER, [], [], True)
        kind, tools, programs, workspace = _declared(program)[1]
        return wit.Manifest(wit.Kind[kind.upper()], tools, programs, workspace)

    def judge(self, call: int) -> object:
        verdict = _answer(Program.start(), "rule", SeenCall(call, "unanswered"), SeenHistory(call))
        if verdict is None:
            return wit.Verdict_Allow()
        if not isinstance(verdict, Verdict):
            faults.stop(f"it returned {verdict!r:.80}; a rule returns None, allow(), ask(..) or deny(..)")
        if verdict.kind == "allow":
            return wit.Verdict_Allow()
        return (wit.Verdict_Ask if verdict.kind == "ask" else wit.Verdict_Deny)(_text(verdict.reason))

    def check(self, calls: int) -> object:
        program = Program.start()
        if program.style == "decorated":
            answer = _answer(program, "checker", SeenEpisode(calls))
            value, reason = (answer.value, answer.reason) if isinstance(answer, Score) else (answer, "")
            abstains = value is None and answer is not None
            if not abstains and not (isinstance(value, (int, float)) and 0 <= value <= 1):
                wanted = "a bool, a number from 0 to 1 or ABSTAIN"
                faults.stop(f"it returned {answer!r:.80}; a checker returns {wanted}")
        else:
            program.enter_workspace()
            if program.style == "tests":
                value, reason = suite.run(
                    [program.code(path) for path in (*program.conftests, program.entry)]
                )
            else:
                value, reason = script.run(program.code(program.entry))
            reason += program.advice() if value < 1 else ""
        return wit.Score(None if value is None else float(value), _text(reason))


snapshot.prepare()
