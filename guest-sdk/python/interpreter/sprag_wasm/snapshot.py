"""Runs once, when the interpreter is built, and leaves it as every judgement will find it."""

from __future__ import annotations

import importlib
import linecache
import sys
from collections.abc import Callable
from typing import Any, NoReturn

from sprag_runner import faults, origin, pytest
from wit_world.imports import runner as host

from . import absent, clock, imports, linux, patterns

#: Imported now, since that costs a judgement nothing. The rest of the library is loaded on demand.
_PRELOADED = """
    argparse array base64 binascii bisect bz2 calendar cmath codecs concurrent.futures configparser copy csv
    dataclasses datetime decimal difflib email.parser email.utils encodings.ascii encodings.cp1252
    encodings.cp437 encodings.idna encodings.latin_1 encodings.unicode_escape encodings.utf_16
    encodings.utf_8_sig filecmp fnmatch fractions glob gzip hashlib heapq hmac html html.parser
    importlib.util ipaddress itertools json logging lzma math mimetypes operator pickle pprint queue
    random runpy secrets shlex sqlite3 statistics string struct sysconfig tarfile textwrap time tomllib
    traceback unicodedata unittest.mock urllib.request
    uuid xml.dom.minidom xml.etree.ElementTree zipfile zlib _strptime
""".split()


def _stop(cause: str) -> NoReturn:
    host.fault(cause.encode(errors="replace").decode())
    raise AssertionError("the host does not return from a fault")


def prepare(judge: Callable[[Any], object]) -> None:
    """`judge` makes a judgement with the rule that it is given."""
    needed = set(sys.modules)
    for name in _PRELOADED:
        importlib.import_module(name)
    imports.preloaded.update(name for name in sys.modules.keys() - needed if "." not in name)
    # Only now, so that a module's own files may take the names of what these import.
    from . import chance, heap, warm

    sys.modules["sysconfig"].get_config_vars()
    sys.modules["pytest"] = pytest
    faults.stop = _stop
    absent.install()
    imports.install()
    linux.install()
    clock.install()
    chance.install()
    patterns.install()
    origin.trusted += [f"{imports.LIBRARY}/", f"{imports.PACKAGES}/", "/sprag/sprag_wasm/"]
    warm.run(judge)
    linecache.clearcache()
    heap.freeze()
