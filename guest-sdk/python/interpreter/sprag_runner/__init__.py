"""Runs checker scripts and test files. It needs only CPython 3.10, so it also works outside wasm."""
