"""Runs Sprag's replays and agent re-runs on a Ray cluster. Call `ray.init` first.

Ray places the work and repeats what a lost worker held. Every node needs this release of
`sprag-gate`, and none needs the store or a shared disk.
"""

from ._program import SpragError
from ._rerun import rerun
from ._spread import spread

__all__ = ["SpragError", "rerun", "spread"]
