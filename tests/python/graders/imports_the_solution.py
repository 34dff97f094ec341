# /// script
# [tool.sprag]
# workspace = "/app"
# ///
import sys

import pytest

sys.path.insert(0, "/app")
from solution import mean, slug


def test_slug():
    assert slug("Hello  World") == "hello-world"


def test_empty_title():
    with pytest.raises(ValueError, match="empty") as caught:
        slug(" ")
    assert "title" in str(caught.value)


def test_mean(capsys):
    assert mean([1, 2]) == pytest.approx(1.5, abs=1e-9)
    assert capsys.readouterr().out == "averaging 2\n"
