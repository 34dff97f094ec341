"""Times whole processes against each other.

A shared machine drifts, so contenders take turns within one run and only their ratios are reported.
"""

import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Finished:
    seconds: float
    peak_mb: float
    output: str
    errors: str


def run(
    command: Sequence[str | Path],
    *,
    env: Mapping[str, str] | None = None,
    cwd: Path | None = None,
    statuses: Sequence[int] = (0,),
    given: str = "",
) -> Finished:
    """Runs a command to its end. Any exit status outside `statuses` stops the benchmark."""
    with (
        tempfile.TemporaryFile() as output,
        tempfile.TemporaryFile() as errors,
        tempfile.TemporaryFile() as source,
    ):
        source.write(given.encode())
        source.seek(0)
        environment = {**os.environ, **(env or {})}
        started = time.perf_counter()
        child = subprocess.Popen(
            command, env=environment, cwd=cwd, stdin=source, stdout=output, stderr=errors
        )
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - started
        child.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        errors.seek(0)
        if child.returncode not in statuses:
            raise SystemExit(f"`{command[0]}` exited {child.returncode}:\n{errors.read().decode()}")
        return Finished(seconds, usage.ru_maxrss / 1024, output.read().decode(), errors.read().decode())


@dataclass(frozen=True)
class Sample:
    seconds: float
    answer: object = None
    """What the contender concluded. All must agree."""
    peak_mb: float = 0


def timed(finished: Finished, answer: object = None) -> Sample:
    return Sample(finished.seconds, answer, finished.peak_mb)


def race(contenders: Mapping[str, Callable[[], Sample]], rounds: int) -> dict[str, Sample]:
    """Each contender's median time and highest peak of memory."""
    samples: dict[str, list[Sample]] = {name: [] for name in contenders}
    for _ in range(rounds):
        for name, contender in contenders.items():
            samples[name].append(contender())
    first, (expected, *_) = next(iter(samples.items()))
    for name, taken in samples.items():
        if any(sample.answer != expected.answer for sample in taken):
            raise SystemExit(f"{name} and {first} give different answers")
    return {
        name: Sample(
            statistics.median(sample.seconds for sample in taken),
            expected.answer,
            max(sample.peak_mb for sample in taken),
        )
        for name, taken in samples.items()
    }


@dataclass(frozen=True)
class Row:
    """One line of the table of results."""

    work: str
    measured: float
    unit: str = "x"
    at_least: float | None = None
    at_most: float | None = None

    def __str__(self) -> str:
        target, met = "", None
        if self.at_least is not None:
            target, met = f"at least {self.at_least:g}{self.unit}", self.measured >= self.at_least
        if self.at_most is not None:
            target, met = f"at most {self.at_most:g}{self.unit}", self.measured <= self.at_most
        verdict = {None: "", True: "met", False: "MISSED"}[met]
        return f"| {self.work} | {float(format(self.measured, '.3g')):g}{self.unit} | {target} | {verdict} |"
