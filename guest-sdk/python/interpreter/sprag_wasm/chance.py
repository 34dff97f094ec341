"""Seeds `random` when it is first used.

componentize-py calls `random.seed` as a run begins. That takes longer than many rules do, and since the seed
follows from the episode, no two runs of a module could share their loading.
"""

from __future__ import annotations

import random
from collections.abc import Callable
from typing import Any

_GENERATOR: Any = vars(random)["_inst"]

#: Every other function of `random` goes through these methods of its generator. The last two set its state.
_DRAWING, _SETTING = ("random", "getrandbits", "getstate"), ("seed", "setstate")


def _stand_in(name: str) -> Callable[..., Any]:
    real = getattr(_GENERATOR, name)

    def method(*args: object, **options: object) -> Any:
        if name in vars(_GENERATOR):
            for each, stand_in in _stand_ins.items():
                delattr(_GENERATOR, each)
                if getattr(random, each) is stand_in:
                    setattr(random, each, getattr(_GENERATOR, each))
            if name in _DRAWING:
                _GENERATOR.seed()
        return real(*args, **options)

    return method


_stand_ins = {name: _stand_in(name) for name in (*_DRAWING, *_SETTING)}


def _begin_run() -> None:
    vars(random).update(seed=_stand_ins["seed"])


def install() -> None:
    vars(_GENERATOR).update(_stand_ins)
    vars(random).update(_stand_ins, seed=_begin_run)
