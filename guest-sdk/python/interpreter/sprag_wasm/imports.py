"""Imports at run time. Bytecode comes from the host, and a package that wasm lacks is a fault."""

from __future__ import annotations

import marshal
import os
import sys
import zipfile
from collections.abc import Iterable, Sequence
from importlib.abc import Loader
from importlib.machinery import FileFinder, ModuleSpec, SourceFileLoader
from importlib.util import spec_from_file_location
from types import CodeType, FrameType, ModuleType
from typing import Any, SupportsIndex

from sprag_runner import faults
from wit_world.imports import runner as host

from . import absent

#: Where the standard library was when the interpreter was built. Later, the host serves it.
LIBRARY = "/0/library.zip"

#: The packages that the module's header names.
PACKAGES = "/carried/packages"

_PYC_HEADER_BYTES = 16

#: Every module of the standard library, and whether it is a package.
standard: dict[str, bool] = {}
#: The top-level modules that are in the snapshot only for speed.
preloaded: set[str] = set()
#: The running program's marshalled code, by path.
own_files: dict[str, bytes] = {}
#: Its Python files and folders, and those of its packages. A folder ends with a slash.
importable: set[str] = set()
#: The modules that the running program can do without.
optional: list[str] = []


class _Library(Loader):
    """Finds and loads the modules in one folder of the standard library."""

    def __init__(self, path: str) -> None:
        if not f"{path}/".startswith(f"{LIBRARY}/"):
            raise ImportError(path)

    def find_spec(self, name: str, target: object = None) -> ModuleSpec | None:
        if name not in standard:
            return None
        stem = f"{LIBRARY}/{name.replace('.', '/')}"
        spec = ModuleSpec(name, self, origin=f"{stem}/__init__.py" if standard[name] else f"{stem}.py")
        spec.has_location = True
        spec.submodule_search_locations = [stem] if standard[name] else None
        return spec

    def exec_module(self, module: ModuleType) -> None:
        path = f"{str(module.__file__).removeprefix(f'{LIBRARY}/')}c"
        exec(marshal.loads(host.library(path)[_PYC_HEADER_BYTES:]), vars(module))


class _Own(FileFinder):
    """Finds the modules in one of the program's own folders, and opens no file, as that takes a handle.

    An instance that holds a handle after loading cannot be rewound to that point.
    """

    def __init__(self, path: str) -> None:
        if f"{path}/" not in importable:
            raise ImportError(path)
        super().__init__(path)

    def find_spec(self, name: str, target: object = None) -> ModuleSpec | None:
        stem = f"{self.path}/{name.rpartition('.')[2]}"
        for path, folders in (f"{stem}/__init__.py", [stem]), (f"{stem}.py", None):
            if path in importable:
                loader = SourceFileLoader(name, path)
                return spec_from_file_location(name, path, loader=loader, submodule_search_locations=folders)
        if f"{stem}/" not in importable:
            return None
        namespace = ModuleSpec(name, None)
        namespace.submodule_search_locations = [stem]
        return namespace


class _LastResort:
    """Is asked only for what no other finder has."""

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> None:
        if path is not None or name in optional:
            return
        frame: FrameType | None = sys._getframe(1)
        while frame and frame.f_code.co_filename.startswith(("<frozen importlib", f"{LIBRARY}/importlib/")):
            frame = frame.f_back
        importer = frame.f_code.co_filename if frame else ""
        libraries = f"{LIBRARY}/", f"{PACKAGES}/"
        # Libraries cope without their optional parts.
        if importer.startswith((*libraries, "<frozen")):
            return
        # Where the workspace is searched, a missing module may be one that the agent failed to write.
        own = faults.root, *faults.own_aliases, *libraries
        searches_only_itself = all(f"{it}/".startswith(own) for it in sys.path)
        if absent.is_known(name) or (importer.startswith(faults.root) and searches_only_itself):
            faults.refuse(absent.cannot_import(name))

    find_distributions = absent.refusal("importlib.metadata", "installed packages")


class _SearchPath(list[str]):
    """`sys.path`. A folder put before the standard library hides its modules, preloaded or not."""

    def insert(self, index: SupportsIndex, folder: str) -> None:
        if isinstance(folder, str) and LIBRARY in self[index:] and os.path.isdir(folder or "."):
            forget(shadowed_in(folder or "."))
        super().insert(index, folder)


def shadowed_in(folder: str) -> list[str]:
    stems = {name: name.removesuffix(".py") for name in os.listdir(folder)}
    return [
        stem
        for name, stem in stems.items()
        if stem in preloaded and os.path.isfile(f"{folder}/{name}" + "/__init__.py" * (name == stem))
    ]


def forget(packages: Iterable[str]) -> None:
    for package in packages:
        for name in [name for name in sys.modules if name.partition(".")[0] == package]:
            del sys.modules[name]


def _get_code(loader: SourceFileLoader, name: str) -> CodeType:
    """It never looks in `__pycache__`, which snapshots leave out and which need not match the source."""
    path = os.path.normpath(loader.path)
    for alias in filter(None, [*faults.own_aliases, faults.seen_root]):
        if path.startswith(alias):
            path = faults.root + path.removeprefix(alias)
    if compiled := own_files.get(path):
        code: CodeType = marshal.loads(compiled)
        return code
    return compile(loader.get_data(loader.path), loader.path, "exec", dont_inherit=True)


def install() -> None:
    with zipfile.ZipFile(LIBRARY) as archive:
        for path in archive.namelist():
            module = path.removesuffix(".pyc").removesuffix("/__init__").replace("/", ".")
            standard[module] = path.endswith("/__init__.pyc")
    loader: Any = SourceFileLoader
    loader.get_code = _get_code
    sys.dont_write_bytecode = True
    sys.path = _SearchPath([LIBRARY])
    sys.path_hooks[:0] = _Library, _Own
    sys.path_importer_cache.clear()
    sys.meta_path.append(_LastResort())
