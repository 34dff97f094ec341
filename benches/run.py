"""Measures Sprag beside its peers, checks that all give the same answers, and prints the ratios."""

import argparse
import tempfile
from pathlib import Path

from harness import clients, closed_loop, generated, hooks, importing, large, python, replay, scale, serving
from harness.bench import SHARED, Bench, build_sprag

BENCHMARKS = {
    "replay": replay.rows,
    "python": python.rows,
    "hooks": hooks.rows,
    "serve": serving.rows,
    "clients": clients.rows,
    "import": importing.rows,
    "scale": scale.rows,
    "large": large.rows,
    "generated": generated.rows,
    "closed-loop": closed_loop.rows,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="*", metavar="BENCHMARK", help=f"any of: {', '.join(BENCHMARKS)}")
    parser.add_argument("--episodes", type=int, default=100_000, help="the size of the replayed corpus")
    parser.add_argument("--rounds", type=int, default=3, help="how often each contender runs")
    parser.add_argument("--sprag", type=Path, help="a binary to measure, instead of building one")
    parser.add_argument("--released", type=Path, help="a binary of release 0.1, to compare with")
    arguments = parser.parse_args()
    if unknown := set(arguments.only) - set(BENCHMARKS):
        parser.error(f"there is no benchmark `{unknown.pop()}`")
    if not SHARED.exists():
        raise SystemExit("the benchmarks need the recorded episodes in ../shared")
    binary = arguments.sprag.resolve() if arguments.sprag else build_sprag()
    released = arguments.released.resolve() if arguments.released else None
    print("| Work | Measured | Target | |\n|---|---|---|---|")
    for name in arguments.only or BENCHMARKS:
        with tempfile.TemporaryDirectory() as scratch:
            bench = Bench(binary, Path(scratch), arguments.episodes, arguments.rounds, released)
            for row in BENCHMARKS[name](bench):
                print(row, flush=True)


if __name__ == "__main__":
    main()
