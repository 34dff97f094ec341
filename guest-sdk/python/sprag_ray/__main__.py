"""`python -m sprag_ray`: replay or propose on a Ray cluster, or send a re-run to it."""

from __future__ import annotations

import argparse
import logging
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout

import ray

from . import SpragError, rerun, spread
from ._program import program


def parser() -> argparse.ArgumentParser:
    top = argparse.ArgumentParser(prog="python -m sprag_ray", description="Do Sprag's work on a Ray cluster.")
    actions = top.add_subparsers(dest="action", required=True)
    for action in ("replay", "propose"):
        weigh = actions.add_parser(
            action,
            help=f"`sprag {action}`, with the modules run on the cluster",
            epilog=f"Other options, after the path, go to `sprag {action}`.",
            allow_abbrev=False,
        )
        weigh.add_argument("path", help="a rule or checker")
        weigh.add_argument("--name", help="the module's name")
        weigh.add_argument("--starter", action="store_true", help="take a starter's name for the path")
        weigh.add_argument("--store", metavar="DIR", help="the store's folder")
        weigh.add_argument("--episodes", type=int, metavar="N", help="the most episodes in one shard")
    run = actions.add_parser("run", help="as Sprag's runner, run the real one on a worker")
    run.add_argument("--cpus", type=float, default=1, help="the cores that one run takes (default: 1)")
    run.add_argument("command", nargs="+", help="the runner, after `--`")
    return top


@contextmanager
def cluster() -> Iterator[None]:
    """Joins a cluster and never starts one. Ray's news, of a lost node say, stays off standard output."""
    address = os.environ.get("RAY_ADDRESS") or "auto"
    with redirect_stdout(sys.stderr):
        try:
            ray.init(address=address, log_to_driver=False, logging_level=logging.ERROR)
        except ConnectionError as error:
            raise SpragError("no Ray cluster was found; start one, or set RAY_ADDRESS") from error
        try:
            yield
        finally:
            ray.shutdown()


def main() -> int:
    args, others = parser().parse_known_args()
    if args.action == "run":
        args = parser().parse_args()
        with cluster():
            done = rerun(args.command, cpus=args.cpus)
        sys.stdout.buffer.write(done.stdout)
        sys.stderr.buffer.write(done.stderr)
        return done.returncode
    with cluster():
        spread(args.path, name=args.name, starter=args.starter, store=args.store, episodes=args.episodes)
    named = [f"--{option}={value}" for option in ("name", "store") if (value := getattr(args, option))]
    options = [*named, *(["--starter"] * args.starter), *others]
    return subprocess.call([program(), args.action, *options, "--", args.path])


if __name__ == "__main__":
    try:
        sys.exit(main())
    except SpragError as error:
        sys.exit(f"error: {error}")
