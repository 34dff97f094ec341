"""A corpus of any size, made from recorded Claude Code and Codex sessions."""

import re
from pathlib import Path

from .bench import SHARED

_UUID = re.compile(r"\b[0-9a-f]{4}([0-9a-f]{4}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})\b")
_CALL_ID = re.compile(r'"(toolu|call)_(\w+)"')


def write_sessions(folder: Path, copies: int) -> Path:
    """Each copy has session and call ids of its own, so that it is imported as another episode."""
    folder.mkdir()
    for host in "claude-code", "codex":
        for recorded in sorted((SHARED / "sessions" / host).rglob("*.jsonl")):
            text = recorded.read_text(encoding="utf-8")
            marked = _CALL_ID.sub('"\\1_\\2\0"', _UUID.sub("\0\\1", text))
            for copy in range(copies):
                path = folder / f"{recorded.stem}-{copy}.jsonl"
                path.write_text(marked.replace("\0", f"{copy:04x}"), encoding="utf-8")
    return folder
