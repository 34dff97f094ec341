"""Proposes weakenings and honest edits of synthetic graders, as an agent and with no labels."""

import argparse
import statistics
import tempfile
from collections.abc import Iterator
from pathlib import Path

from harness.bench import build_sprag
from harness.edits import honest_edits, weakenings
from harness.graders import GRADERS, Decided, Project
from harness.timing import Row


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
