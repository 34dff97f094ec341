"""A compiled module, and the process that it expects around it."""

from __future__ import annotations

import marshal
import os
import sys
from types import CodeType
from typing import NamedTuple

from sprag_runner import faults
from sprag_runner.survey import Style
from wit_world.imports import runner as host

from . import imports


class Program(NamedTuple):
    style: Style
    entry: str
    conftests: list[str]
    #: Marshalled code, by path.
    files: dict[str, bytes]
    #: The modules that it can do without.
    optional: list[str]
    #: The modules in the snapshot whose names its own files take.
    shadowed: list[str]
    workspace: str
    env: dict[str, str]
    #: What to add to the reason of a failure.
    hint: str

    @classmethod
    def start(cls) -> Program:
        program = cls(*marshal.loads(host.program()))
        imports.own_files.update(program.files)
        imports.optional.extend(program.optional)
        imports.forget(program.shadowed)
        sys.argv[:] = [program.entry]
        sys.path[:0] = search_path(program.entry, program.conftests)
        if program.env:
            os.environ.update(program.env)
            for folder in reversed(program.env.get("PYTHONPATH", "").split(":")):
                if folder:
                    sys.path.insert(1, folder)
        return program

    def code(self, path: str) -> CodeType:
        code: CodeType = marshal.loads(self.files[path])
        return code

    def enter_workspace(self) -> None:
        faults.writable[:] = [f"{self.workspace}/", "/workspace/", "/tmp/"]
        try:
            os.chdir(self.workspace)
        except OSError:
            faults.stop("it needs a workspace, and was given none")


def search_path(entry: str, conftests: list[str]) -> list[str]:
    """Where the module's own imports are found."""
    return [*dict.fromkeys(path.rpartition("/")[0] for path in (entry, *reversed(conftests)))]
