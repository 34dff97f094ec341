"""The component's exports. componentize-py imports this, and freezes the interpreter as it is then."""

from __future__ import annotations

from collections.abc import Callable
from types import CodeType
from typing import Any

import wit_world as wit
from componentize_py_types import Err, Ok
from sprag_runner import faults, listings, probes, suite

from sprag import Score, Verdict
from sprag._declare import NOTE, Declaration

from . import absent, compiler, script, snapshot
from .episode import SeenCall, SeenEpisode, SeenHistory
from .program import Program

_ALLOW = wit.Verdict_Allow()


class _Loaded:
    """What `load` leaves for `judge` and `check`."""

    program: Program
    #: The function of a rule or a checker, with what its decorator says.
    function: Callable[..., object]
    declaration = Declaration("checker", [], [], True)
    #: The code of a script, or of a test file after that of its `conftest.py` files.
    files: list[CodeType]


_loaded = _Loaded()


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


def _answer(kind: str, *args: object) -> Any:
    if _loaded.declaration.kind != kind:
        faults.stop(f"it is not a {kind}")
    if _loaded.declaration.workspace:
        _loaded.program.enter_workspace()
    try:
        return _loaded.function(*args)
    except BaseException as error:
        # This is a fault too. Unlike `stop` it does not trap, so the instance can be rewound.
        raise Err(_text(faults.traceback(error))) from None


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

    def load(self) -> None:
        _loaded.program = program = Program.start()
        if program.style == "decorated":
            _loaded.function, _loaded.declaration = _declared(program)
        else:
            _loaded.files = [program.code(path) for path in (*program.conftests, program.entry)]
            # `describe` has shown that these can be imported, which may take longer than the checks.
            for package in program.required:
                _try_package(package)
        if _loaded.declaration.kind == "checker":
            listings.workspaces = program.workspace_paths()
        if program.style == "script":
            script.prepare()

    def judge(self, call: int) -> object:
        verdict = _answer("rule", SeenCall(call, "unanswered"), SeenHistory(call))
        if verdict is None:
            return _ALLOW
        if not isinstance(verdict, Verdict):
            faults.stop(f"it returned {verdict!r:.80}; a rule returns None, allow(), ask(..) or deny(..)")
        if verdict.kind == "allow":
            return _ALLOW
        return (wit.Verdict_Ask if verdict.kind == "ask" else wit.Verdict_Deny)(_text(verdict.reason))

    def check(self, calls: int) -> object:
        program = _loaded.program
        if program.style == "decorated":
            answer = _answer("checker", SeenEpisode(calls))
            value, reason = (answer.value, answer.reason) if isinstance(answer, Score) else (answer, "")
            abstains = value is None and answer is not None
            if not abstains and not (isinstance(value, (int, float)) and 0 <= value <= 1):
                wanted = "a bool, a number from 0 to 1 or ABSTAIN"
                faults.stop(f"it returned {answer!r:.80}; a checker returns {wanted}")
        else:
            program.enter_workspace()
            # Watching slows every file operation, so it is left to the graders that can need it.
            if program.names_other_paths:
                probes.watch()
            files = _loaded.files
            value, reason = suite.run(files) if program.style == "tests" else script.run(files[-1])
            if value < 1:
                reason += program.advice()
            else:
                probes.refuse_idle_pass()
        return wit.Score(None if value is None else float(value), _text(reason))


def _judge_once(rule: Callable[..., object]) -> None:
    _loaded.function, _loaded.declaration = rule, Declaration("rule", [], [], False)
    _ = Ok(WitWorld().judge(2)), wit.Score(1.0, "")
    del _loaded.function, _loaded.declaration


snapshot.prepare(_judge_once)
