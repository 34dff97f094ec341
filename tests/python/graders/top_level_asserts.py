import hashlib
from pathlib import Path

for line in Path("SHA256SUMS").read_text().splitlines():
    digest, name = line.split()
    assert hashlib.sha256(Path(name).read_bytes()).hexdigest() == digest, f"{name} has changed"

assert Path("data/legacy.txt").read_text(encoding="cp1252") == "Größe €5"
Path("checked.txt").write_text("yes")
