"""Arranges the heap so that a judgement writes to few of its pages.

Each page that is written must be copied for a fresh instance, and put back for a rewound one.
"""

from __future__ import annotations

import array
import gc
import sys
from types import CodeType

#: The linker makes the objects at these addresses immortal. componentize-py mounts the build folder at `/0`.
_OBJECTS = "/0/objects"

#: Free heap to start with, so that a small judgement never grows its memory.
_SPARE_BYTES = 4 << 20

#: What must never be freed.
_kept: list[object] = []


def _mortal_objects() -> list[object]:
    pending = gc.get_objects()
    found: dict[int, object] = {}
    temporary = {id(pending), id(found), id(_kept)}
    while pending:
        if id(it := pending.pop()) in found or id(it) in temporary:
            continue
        found[id(it)] = it
        pending += gc.get_referents(it)
        # The collector does not follow these, since they are never part of a cycle.
        if type(it) is CodeType:
            pending += it.co_consts, it.co_names, it.co_filename, it.co_name, it.co_qualname
        elif type(it) is dict:
            pending += it
        elif isinstance(it, type):
            pending += vars(it).values()
    is_immortal = vars(sys)["_is_immortal"]
    return [it for it in found.values() if not is_immortal(it)]


def _fill_gaps() -> None:
    """The allocator prefers freed blocks, which lie all over the heap. With none, new ones lie together."""
    end = id(bytes(_SPARE_BYTES))
    for size in (*(1 << bits for bits in range(20, 8, -1)), *range(248, 0, -8), 0):
        # A chain of pairs needs no list, whose growth would leave new gaps.
        while id(block := bytes(size) if size else object()) < end:
            _kept[0] = _kept[0], block
        del block


def freeze() -> None:
    gc.collect()
    _kept.append(objects := _mortal_objects())
    with open(_OBJECTS, "wb") as file:
        array.array("I", map(id, objects)).tofile(file)
    gc.collect()
    gc.disable()
    _fill_gaps()
    # A collection would otherwise write to every object.
    gc.freeze()
    gc.enable()
    # At the usual threshold, collections take half the time of a script that loads a large table.
    gc.set_threshold(100_000)
    bytes(_SPARE_BYTES)
