"""Tests that pass, fail or are skipped on purpose. Sprag and pytest must agree on which do."""

import functools
import math
import os
import sys
import unittest
import warnings
from decimal import Decimal
from unittest import mock

import pytest
from pytest import approx

events = []
pytestmark = pytest.mark.filterwarnings("ignore")


def setup_module():
    events.append("module")


def setup_function(function):
    events.append(function.__name__)


@pytest.fixture(autouse=True)
def always():
    events.append("auto")


@pytest.fixture(scope="module")
def wide():
    events.append("wide")
    return []


@pytest.fixture
def narrow(wide, request):
    request.addfinalizer(lambda: events.append("finalizer"))
    wide.append(1)
    yield len(wide)
    events.append("torn")


def test_order_of_setting_up(narrow):
    assert events == ["module", "wide", "test_order_of_setting_up", "auto"]


def test_order_of_tearing_down(narrow):
    assert (narrow, events[4:6]) == (2, ["torn", "finalizer"])


@pytest.fixture
def breaks_early():
    raise OSError("no")


@pytest.fixture
def breaks_late():
    yield
    raise OSError("no")


def test_setup_error(breaks_early):
    pass


@pytest.mark.usefixtures("breaks_late")
def test_teardown_error():
    pass


@pytest.fixture(scope="module", params=[1, 2, pytest.param(3, marks=pytest.mark.skip)])
def number(request):
    return request.param


@pytest.fixture(scope="module")
def doubled(number):
    return number * 2


def test_dependents_follow_a_parameter(number, doubled):
    assert doubled == number * 2 == 2


@pytest.fixture(name="renamed")
def _renamed(request):
    return getattr(request, "param", "plain").upper()


@pytest.mark.parametrize("renamed", ["a", "b"], indirect=True)
def test_indirect(renamed):
    assert renamed == "A"


@pytest.mark.parametrize("x", [0, 1], ids=["zero", "one"])
@pytest.mark.parametrize("y", [2, pytest.param(3, marks=pytest.mark.xfail)])
def test_stacked(x, y, unused=5):
    assert x + y == 2


@pytest.mark.parametrize("nothing", [])
def test_no_parameters(nothing):
    raise AssertionError


NEAR = [
    (0.1 + 0.2, approx(0.3)),
    (1.00001, approx(1)),
    (1.00001, approx(1, rel=1e-4)),
    (1e6 + 0.5, approx(1e6, abs=0.1)),
    (1e6 + 0.5, approx(1e6, abs=0.1, rel=1e-6)),
    (1e-13, approx(0)),
    (math.nan, approx(math.nan)),
    (math.nan, approx(math.nan, nan_ok=True)),
    (1e308, approx(math.inf)),
    ([1.0, 2.0], approx((1, 2))),
    ([1.0], approx([1, 2])),
    ({"a": 1.0000001}, approx({"a": 1})),
    ({"a": 1, "b": 2}, approx({"a": 1})),
    (None, approx(1.0)),
    ("1.0", approx(1.0)),
    (1, approx(True)),
    (True, approx(1)),
    (["a", None], approx(["a", None])),
    (Decimal("1.0000001"), approx(Decimal(1))),
    ([1.0], approx(1.0)),
]


@pytest.mark.parametrize("index", range(len(NEAR)))
def test_approx(index):
    assert NEAR[index][0] == NEAR[index][1]


def test_raises_nothing():
    with pytest.raises(ValueError):
        pass


def test_raises_another():
    with pytest.raises(ValueError):
        {}["key"]


def test_raises_other_words():
    with pytest.raises((KeyError, ValueError), match="float"):
        int("x")


def test_raises_by_call():
    assert pytest.raises(ValueError, int, "x").type is ValueError  # noqa: RUF061


def test_warns():
    with pytest.warns(UserWarning, match="old"):
        warnings.warn("too old", stacklevel=1)


def test_fail_is_not_an_exception():
    try:  # noqa: SIM105
        pytest.fail("no")
    except Exception:
        pass


def test_exit():
    sys.exit(0)


@pytest.mark.skipif(sys.platform != "linux", reason="Linux only")
def test_skipif_false():
    raise AssertionError


@pytest.mark.skipif("os.name == 'posix'")
def test_skipif_text():
    raise AssertionError


@pytest.mark.xfail(strict=True)
def test_strict_xfail():
    pass


@pytest.mark.xfail(raises=KeyError)
def test_xfail_otherwise():
    raise ValueError


@pytest.mark.xfail
def test_xpass():
    pytest.importorskip("json")


def test_monkeypatch(monkeypatch):
    monkeypatch.setenv("PATCHED", "1")
    monkeypatch.setattr("os.sep", "|")
    monkeypatch.delattr(math, "tau")
    assert (os.environ["PATCHED"], os.sep, hasattr(math, "tau")) == ("1", "|", False)
    monkeypatch.setattr(os, "sep", "/")


def test_monkeypatch_was_undone():
    assert ("PATCHED" in os.environ, os.sep, hasattr(math, "tau")) == (False, "/", True)


@mock.patch("math.pi", 3)
@mock.patch("os.cpu_count")
def test_mock_fills_an_argument(count, tmp_path):
    assert os.cpu_count is count and tmp_path.is_dir() and math.pi == 3


def logged(function):
    @functools.wraps(function)
    def wrapper(*args, **kwargs):
        return function(*args, **kwargs)

    return wrapper


@logged
def test_wrapped(renamed):
    assert renamed == "PLAIN"


def test_assert_evaluates_each_part_once():
    items = iter([1, 2, 3])
    assert next(items) == 1 or next(items)
    assert 1 < next(items) < 3
    with pytest.raises(AssertionError, match=r"^note"):
        assert next(items) == 0, "note"


class Base:
    def test_inherited(self):
        assert self.value == 1


@pytest.mark.parametrize("shared", [1, 2])
class TestMarked:
    def test_shared(self, shared):
        assert shared == 1


class TestChild(Base):
    @pytest.fixture(autouse=True)
    def prepare(self):
        self.value = 1

    @pytest.fixture
    def renamed(self, renamed):
        return renamed + "!"

    def test_override(self, renamed):
        self.left = True
        assert renamed == "PLAIN!"

    def test_fresh_instance(self):
        assert not hasattr(self, "left")

    @staticmethod
    def test_static(renamed):
        assert renamed == "PLAIN"

    class TestNested:
        def test_inner(self):
            raise AssertionError


class Cases(unittest.TestCase):
    def setUp(self):
        self.items = [1]

    def test_b(self):
        self.assertEqual(events[-2], "a ran")

    def test_a(self):
        events.append("a ran")

    def test_error(self):
        self.items[1]

    def test_skip(self):
        pytest.skip()

    @unittest.expectedFailure
    def test_expected(self):
        self.fail()

    @unittest.expectedFailure
    def test_unexpected(self):
        pass
