"""A compiled module, and the process that it expects around it."""

from __future__ import annotations

import marshal
import os
import sys
from types import CodeType
from typing import NamedTuple

from sprag_runner import faults, origin
from sprag_runner.survey import Style
from wit_world.imports import runner as host

from . import imports, patterns

#: Harbor's graders have their own folder here.
_TESTS = "/tests/"
#: The workspace once more, with the module's own files in their place.
_CHECKOUT = "/checkout"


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
    arguments: list[str]
    #: The top-level modules of the packages that it carries, and those of them that it cannot do without.
    packages: list[str]
    required: list[str]
    #: The folder of the project in which the script lies, if it uses the files around it.
    place: str | None
    #: The modules that it imports from there.
    tested: list[str]
    #: The places at which it seems to expect the workspace.
    expected: list[str]
    #: Whether its source has an absolute path that may not be mounted.
    names_other_paths: bool
    #: Its Python files and folders, and those of its packages.
    importable: list[str]
    expressions: patterns.Table

    @classmethod
    def start(cls) -> Program:
        program = cls(*marshal.loads(host.program()))
        imports.own_files.update(program.files)
        imports.importable.update(program.importable)
        patterns.compiled.update(program.expressions)
        imports.optional.extend(program.optional)
        imports.forget(program.shadowed)
        sys.argv[:] = [program.entry, *program.arguments]
        sys.path[:0] = search_path(program.entry, program.conftests)
        if program.packages:
            sys.path.append(imports.PACKAGES)
            faults.packages = program.packages
        if not f"{program.workspace}/".startswith(_TESTS):
            faults.own_aliases.append(_TESTS)
            origin.trusted.append(_TESTS)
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
        faults.is_writable = _is_writable
        try:
            os.chdir(self.workspace)
        except OSError:
            faults.stop("it needs a workspace, and was given none")
        if self.place is not None:
            faults.seen_root = f"{os.path.normpath(f'{_CHECKOUT}/{self.place}')}/"
            origin.search_workspace(self.workspace, self.place)
            folder = f"{self.workspace}/{self.place}"
            # The code under test may have the name of a module of the standard library.
            if any(it in imports.standard and os.path.isfile(f"{folder}/{it}.py") for it in self.tested):
                sys.path.insert(1, folder)

    def workspace_paths(self) -> list[str]:
        return [self.workspace, _CHECKOUT]

    def advice(self) -> str:
        """What to add to the reason of a failure."""
        for path in self.expected:
            if not os.path.isdir(path):
                setting = f'workspace = "{path}"'
                return f"\n`{path}` is not mounted. If it is the workspace, put `{setting}` in the header."
        return ""


def _is_writable(path: str) -> bool:
    return path.startswith(tuple(f"{top}/" for top in ("/tmp", _CHECKOUT, *host.workspace_paths())))


def search_path(entry: str, conftests: list[str]) -> list[str]:
    """Where the module's own imports are found."""
    return [*dict.fromkeys(path.rpartition("/")[0] for path in (entry, *reversed(conftests)))]
