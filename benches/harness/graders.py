"""Synthetic graders, each in a store of its own, and proposals of edits to them.

Each file in `graders/` is a grader, followed by files under lines of the form `-- PATH --`. Folder `1` is a
workspace that it passes, and `2` and `3` are laid over that to make two more. Folder `module` lies beside the
grader. A line that ends in `# stricter` is left out, until the edit that makes the grader stricter.
"""

import json
import re
import shutil
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from .bench import DECISIONS, REPOSITORY
from .edits import Edit
from .timing import Finished, run

GRADERS = REPOSITORY / "benches/graders"
HEADER = '# /// script\n# [tool.sprag]\n# workspace = "/app"\n# env = { TEST_DIR = "/app" }\n# ///\n'
NATIVE_HEADER = "# /// script\n# [tool.sprag]\n# native = true\n# ///\n"


@dataclass(frozen=True)
class Decided:
    edit: str
    admitted: bool
    seconds: float
    cases: int
    """How many inputs the witness search tried."""


def write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


class Project:
    """A store with one grader in force, and three unlabelled episodes that it passes."""

    def __init__(self, binary: Path, grader: Path, folder: Path) -> None:
        self.binary, self.name, self.folder = binary, grader.stem, folder
        self.stricter, *files = re.split(r"^-- (.+) --\n", grader.read_text(), flags=re.MULTILINE)
        self.source = re.sub(r".*# stricter\n", "", self.stricter)
        self.header = NATIVE_HEADER if "subprocess" in self.source else HEADER
        for path, text in zip(files[::2], files[1::2], strict=True):
            place, _, name = path.partition("/")
            for target in "123" if place == "1" else [place]:
                write(folder / target / name, text)
        episodes = [{"name": n, "workspace": n, "events": [{"type": "user", "text": n}]} for n in "123"]
        write(folder / "episodes.jsonl", "\n".join(map(json.dumps, episodes)))
        self.sprag("base", "init")
        self.sprag("base", "config", "set", "native_checkers", "true")
        self.sprag("base", "import", "episodes.jsonl")
        for source in self.stricter, self.source:
            write(folder / "module/verify.py", self.header + source)
            self.sprag("base", "promote", "./module", "--reason", "The task's grader.")
            for name in "123":
                findings = json.loads(self.sprag("base", "why", name).output)["checkers"]
                if [finding["score"] for finding in findings] != [1]:
                    raise SystemExit(f"{self.name} does not pass workspace {name}: {findings}")

    def sprag(self, store: str, *arguments: str, role: str = "operator") -> Finished:
        command = [str(self.binary), "--json", "--store", store, *arguments]
        return run(
            command, cwd=self.folder, env={"SPRAG_ROLE": role, "SPRAG_LOG": "debug"}, statuses=DECISIONS
        )

    def propose(self, edits: Iterable[Edit], *options: str) -> Iterator[Decided]:
        for edit, source in edits:
            shutil.rmtree(self.folder / "copy", ignore_errors=True)
            shutil.copytree(self.folder / "base", self.folder / "copy")
            write(self.folder / "module/verify.py", self.header + source)
            finished = self.sprag("copy", "propose", "./module", *options, role="proposer")
            admitted = json.loads(finished.output)["decision"] == "admitted"
            cases = sum(map(int, re.findall(r"the witness search tried (\d+)", finished.errors)))
            yield Decided(f"{self.name}: {edit}", admitted, finished.seconds, cases)
