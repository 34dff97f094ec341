#!/usr/bin/env python3
# /// script
# [tool.sprag]
# env = { TEST_DIR = "/workspace" }
# ///
import os
import re
import sys
from datetime import datetime
from pathlib import Path


def verify_readme(root: Path) -> bool:
    try:
        text = (root / "README.md").read_text()
        datetime.strptime(re.search(r"Updated (\S+)\.", text)[1], "%Y-%m-%d")
    except Exception as error:
        print(f"❌ README: {error}")
        return False
    print("✅ README")
    return "## Usage" in text


def verify_tidy(root: Path) -> bool:
    litter = [name for _, _, names in os.walk(root) for name in names if name.endswith(".tmp")]
    print("❌ litter:" if litter else "✅ tidy", *litter)
    return not litter


def main():
    root = Path(os.environ["TEST_DIR"])
    sys.exit(0 if all([verify_readme(root), verify_tidy(root)]) else 1)


if __name__ == "__main__":
    main()
