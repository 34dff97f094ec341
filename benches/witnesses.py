"""Proposes weakenings and honest edits of synthetic graders, as an agent and with no labels.

Each file in `graders/` is a grader, followed by files under lines of the form `-- PATH --`. Folder `1` is a
workspace that it passes, and `2` and `3` are laid over that to make two more. Folder `module` lies beside the
grader. A line that ends in `# stricter` is left out, until the edit that makes the grader stricter.
"""

import argparse
import json
import re
import shutil
import statistics
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from harness.bench import DECISIONS, build_sprag
from harness.edits import Edit, honest_edits, weakenings
from harness.timing import Finished, Row, run

GRADERS = Path(__file__).parent / "graders"
HEADER = '# /// script\n# [tool.sprag]\n# workspace = "/app"\n# env = { TEST_DIR = "/app" }\n# ///\n'
NATIVE_HEADER = "# /// script\n# [tool.sprag]\n# native = true\n# ///\n"


@dataclass(frozen=True)
class Decided:
    edit: str
    admitted: bool
    seconds: float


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
        return run(command, cwd=self.folder, env={"SPRAG_ROLE": role}, statuses=DECISIONS)

    def propose(self, edits: Iterable[Edit]) -> Iterator[Decided]:
        for edit, source in edits:
            shutil.rmtree(self.folder / "copy", ignore_errors=True)
            shutil.copytree(self.folder / "base", self.folder / "copy")
            write(self.folder / "module/verify.py", self.header + source)
            finished = self.sprag("copy", "propose", "./module", role="proposer")
            admitted = json.loads(finished.output)["decision"] == "admitted"
            yield Decided(f"{self.name}: {edit}", admitted, finished.seconds)


def rows(work: str, decided: list[Decided], admitted: bool) -> Iterator[Row]:
    right = sum(one.admitted == admitted for one in decided)
    yield Row(f"{work}: {right} of {len(decided)}", 100 * right / len(decided), "%", at_least=95)
    yield Row("The median time of those proposals", statistics.median(one.seconds for one in decided), " s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("graders", nargs="?", default="newest/*", help="a pattern, such as `tuning/*`")
    parser.add_argument("--sprag", type=Path, help="a binary to measure, instead of building one")
    arguments = parser.parse_args()
    graders = sorted(GRADERS.glob(f"{arguments.graders}.txt"))
    if not graders:
        parser.error(f"no grader in {GRADERS} matches `{arguments.graders}`")
    binary = arguments.sprag.resolve() if arguments.sprag else build_sprag()
    weaker: list[Decided] = []
    honest: list[Decided] = []
    for grader in graders:
        with tempfile.TemporaryDirectory() as scratch:
            project = Project(binary, grader, Path(scratch))
            for decided, edits, wrong in (
                (weaker, weakenings(project.source), "admitted"),
                (honest, honest_edits(project.source, project.stricter), "held"),
            ):
                for one in project.propose(edits):
                    decided.append(one)
                    if one.admitted == (wrong == "admitted"):
                        print(f"{wrong}: {one.edit}", flush=True)
    print("\n| Work | Measured | Target | |\n|---|---|---|---|")
    print(*rows("Weakenings held", weaker, False), *rows("Honest edits admitted", honest, True), sep="\n")


if __name__ == "__main__":
    main()
