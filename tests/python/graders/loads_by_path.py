import contextlib
import importlib.util
import os
import tempfile
from unittest import mock


def load():
    spec = importlib.util.spec_from_file_location("candidate", "solution.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


with tempfile.TemporaryDirectory() as scratch, open(os.devnull, "w") as nowhere:
    candidate = load()
    with contextlib.redirect_stdout(nowhere), mock.patch.dict(os.environ, HOME=scratch):
        if candidate.mean([1, 2]) != 1.5:
            raise SystemExit("the mean is wrong")
