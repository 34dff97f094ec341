"""Stand-ins for the C halves of `bz2` and `lzma`. They must exist before `shutil` looks for them."""

from __future__ import annotations

import sys
from types import ModuleType
from typing import NoReturn


def _compression(name: str, prefix: str, magic: bytes) -> ModuleType:
    """`tarfile` tries each format on a damaged file, so only real data of this one is refused."""

    def refuse(*args: object, **kwargs: object) -> NoReturn:
        from .absent import refusal

        refusal(name, "a C library")()

    class Decompressor:
        eof, needs_input = False, True

        def __init__(self, *args: object, **kwargs: object) -> None:
            pass

        def decompress(self, data: bytes, max_length: int = -1) -> NoReturn:
            if data.startswith(magic):
                refuse()
            raise (module.LZMAError if name == "lzma" else OSError)("Invalid data stream")

    module = ModuleType(f"_{name}")
    vars(module).update({f"{prefix}Compressor": refuse, f"{prefix}Decompressor": Decompressor})
    if name == "lzma":
        vars(module).update(FORMAT_AUTO=0, FORMAT_XZ=1, FORMAT_ALONE=2, FORMAT_RAW=3)
        vars(module).update(
            FILTER_LZMA1=0, _encode_filter_properties=refuse, _decode_filter_properties=refuse
        )
        vars(module).update(LZMAError=type("LZMAError", (Exception,), {}))
    return module


def install() -> None:
    sys.modules["_bz2"] = _compression("bz2", "BZ2", b"BZh")
    sys.modules["_lzma"] = _compression("lzma", "LZMA", b"\xfd7zXZ")
