"""What wasm cannot do. Each use of it is a fault, since an exception would read as a failed check."""

from __future__ import annotations

import _thread
import hashlib
import os
import shutil
import signal
import socket
import subprocess
import sys
import threading
from collections.abc import Callable
from types import ModuleType
from typing import Any, NoReturn

from sprag_runner import faults

WAY_OUT = (
    "To run a checker outside wasm, put `native = true` under `[tool.sprag]` in its header; "
    "the operator allows that with `sprag config set native_checkers true`."
)

_NAME_IT = 'A package of pure Python can be named in the header, as in `dependencies = ["pyyaml"]`. '

#: Packages that are often installed, so that no agent was meant to write a module of that name.
_COMMON = frozenset(
    """PIL PyPDF2 aiohttp astropy boto3 bs4 chess cryptography cv2 datasets dateutil django docx duckdb
    fastapi fitz flask git grpc h5py httpx hypothesis jax jinja2 jsonschema lxml matplotlib mlflow mock
    networkx nltk numpy openai openpyxl pandas paramiko pdfplumber pexpect pip pkg_resources playwright
    polars pptx psutil psycopg2 pyarrow pydantic pymongo pypdf pytz redis regex requests scipy seaborn
    selenium setuptools skimage sklearn sqlalchemy statsmodels sympy tensorflow toml torch torchvision tqdm
    transformers urllib3 xarray yaml""".split()
)

_OF_USERS = frozenset("chown getegid geteuid getgid getlogin getuid statvfs umask".split())


def is_known(package: str) -> bool:
    return package in _COMMON or package in sys.stdlib_module_names


def cannot_import(package: str) -> str:
    if is_known(package):
        return f"`{package}` cannot be imported in wasm. {_NAME_IT * (package in _COMMON)}{WAY_OUT}"
    return (
        f"`{package}` is neither in the standard library nor beside the script. If it is in the workspace, "
        f"add that folder to `sys.path`. {_NAME_IT}{WAY_OUT}"
    )


def not_shown(what: str, lacks: str) -> str:
    return f"{what} needs {lacks}, which wasm does not show. {WAY_OUT}"


def refusal(what: str, lacks: str) -> Callable[..., NoReturn]:
    def refuse(*args: object, **kwargs: object) -> NoReturn:
        faults.refuse(f"`{what}` needs {lacks}, which wasm does not have. {WAY_OUT}")

    return refuse


def install() -> None:
    refused: list[tuple[Any, str, str, str]] = [
        (subprocess.Popen, "subprocess", "processes", "__init__"),
        (os, "os.{}", "processes", "system popen fork execv execve posix_spawn kill killpg waitpid pipe"),
        (hashlib, "hashlib.{}", "OpenSSL", "pbkdf2_hmac scrypt"),
        (shutil, "shutil.{}", "installed programs", "which"),
        (socket.socket, "socket", "a network", "__init__"),
        (socket, "socket.{}", "a network", "getaddrinfo gethostbyname gethostname socketpair"),
        (threading.Thread, "threading", "threads", "start"),
        (_thread, "_thread.{}", "threads", "start_new_thread"),
        (signal, "signal.{}", "signals", "alarm setitimer"),
    ]
    for owner, what, lacks, names in refused:
        for name in names.split():
            setattr(owner, name, refusal(what.format(name), lacks))
    vars(signal).setdefault("SIGALRM", signal.SIGTERM)
    sys.modules["_multiprocessing"] = processes = ModuleType("_multiprocessing")
    sem_lock = type("SemLock", (), {"__init__": refusal("multiprocessing", "processes"), "SEM_VALUE_MAX": 0})
    vars(processes).update(SemLock=sem_lock, sem_unlink=None)
    real_access, real_expanduser = os.access, os.path.expanduser

    def lacking(name: str) -> NoReturn:
        # The standard library asks whether these exist, and copes.
        if name in _OF_USERS and sys._getframe(1).f_code.co_filename.startswith(faults.root):
            refusal(f"os.{name}", "users and permissions")()
        raise AttributeError(f"module 'os' has no attribute {name!r}")

    def access(path: Any, mode: int, **options: Any) -> bool:
        if mode & os.X_OK and os.path.isfile(path):
            faults.refuse(not_shown("`os.X_OK`", "file permissions"))
        return real_access(path, mode, **options)

    def expanduser(path: Any) -> Any:
        caller = sys._getframe(1).f_code.co_filename
        asked = caller.startswith(faults.root) or "/pathlib/" in caller
        if asked and os.fsdecode(path).partition("/")[0] == "~" and "HOME" not in os.environ:
            faults.refuse(
                'there is no home folder; name one in the header, as in `env = { HOME = "/workspace" }`'
            )
        return real_expanduser(path)

    vars(os).update(__getattr__=lacking, access=access)
    vars(os.path).update(expanduser=expanduser)
