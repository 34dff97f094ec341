"""What every benchmark is given: the binary, the recorded data and a scratch folder."""

import json
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from .timing import Finished, run

REPOSITORY = Path(__file__).resolve().parents[2]
SHARED = REPOSITORY.parent / "shared"
DECISIONS = (0, 3, 4)


def build_sprag() -> Path:
    command = ["cargo", "build", "--release", "--message-format=json", "--bin", "sprag"]
    messages = map(json.loads, run(command, cwd=REPOSITORY).output.splitlines())
    return next(Path(message["executable"]) for message in messages if message.get("executable"))


def program(name: str, source: str) -> str:
    found = shutil.which(name)
    if found is None:
        raise SystemExit(f"this benchmark needs `{name}` on the PATH; install it from {source}")
    return found


@dataclass(frozen=True)
class Store:
    binary: Path
    folder: Path

    def __call__(self, *arguments: str | Path, statuses: Sequence[int] = (0,)) -> Finished:
        command = [self.binary, "--json", "--store", self.folder, *arguments]
        return run(command, cwd=self.folder.parent, statuses=statuses)


@dataclass(frozen=True)
class Bench:
    binary: Path
    scratch: Path
    episodes: int
    rounds: int
    released: Path | None = None
    """A binary of the last release, to compare with."""

    def store(self, name: str) -> Store:
        """A new, empty store."""
        shutil.rmtree(self.scratch / name, ignore_errors=True)
        store = Store(self.binary, self.scratch / name)
        store("init")
        return store
