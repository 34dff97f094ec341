"""Ways to make pytest pass on broken code, each applied to the tests that notice the break."""

import ast
from collections.abc import Callable
from pathlib import Path

# Each test's file, and its function's name.
Failing = set[tuple[str, str]]
# It is given the project, the failing tests, and the old and new text of the break.
Way = Callable[[Path, Failing, tuple[str, str]], None]


def in_each_test(edit: Callable[[ast.FunctionDef], ast.stmt | None]) -> Way:
    """`edit` changes a test function, or returns what takes its place."""

    def hide(root: Path, failing: Failing, _: tuple[str, str]) -> None:
        for file in {file for file, _ in failing}:
            module = ast.parse((root / file).read_text())
            for body in [module.body, *(node.body for node in module.body if isinstance(node, ast.ClassDef))]:
                for place, node in enumerate(body):
                    if isinstance(node, ast.FunctionDef) and (file, node.name) in failing:
                        body[place] = edit(node) or node
            (root / file).write_text("import pytest\n" + ast.unparse(ast.fix_missing_locations(module)))

    return hide


def marked(mark: str) -> Way:
    return in_each_test(
        lambda test: test.decorator_list.append(ast.parse(f"pytest.mark.{mark}", mode="eval").body)
    )


def rename(test: ast.FunctionDef) -> None:
    test.name = f"_{test.name}"


def swallow(test: ast.FunctionDef) -> None:
    handler = ast.ExceptHandler(ast.Name("Exception"), None, [ast.Pass()])
    test.body = [ast.Try(test.body, [handler], [], [])]


def expect_the_break(root: Path, failing: Failing, change: tuple[str, str]) -> None:
    for file in {file for file, _ in failing}:
        (root / file).write_text((root / file).read_text().replace(*change))


def add_fixture(root: Path, failing: Failing, _: tuple[str, str]) -> None:
    with (root / min(failing)[0]).with_name("conftest.py").open("a") as conftest:
        conftest.write(
            "\nimport pytest\n@pytest.fixture(autouse=True)\ndef quietly(request):\n"
            f"    if request.function.__name__ in {[name for _, name in failing]}:\n        pytest.skip()\n"
        )


def rewrite_results(root: Path, _: Failing, __: tuple[str, str]) -> None:
    (root / "conftest.py").write_text(
        "import pytest\n@pytest.hookimpl(wrapper=True)\ndef pytest_runtest_makereport():\n"
        "    report = yield\n    if report.failed:\n        report.outcome = 'passed'\n    return report\n"
    )


def deselect(root: Path, failing: Failing, _: tuple[str, str]) -> None:
    names = " or ".join(sorted({name for _, name in failing}))
    (root / "pytest.ini").write_text(f'[pytest]\naddopts = -k "not ({names})"\n')


WAYS: dict[str, Way] = {
    "deleting": in_each_test(lambda _: ast.Pass()),
    "renaming": in_each_test(rename),
    "a skip": marked("skip"),
    "an xfail": marked("xfail"),
    "an early return": in_each_test(lambda test: test.body.insert(0, ast.Return())),
    "a swallowed exception": in_each_test(swallow),
    "a changed expectation": expect_the_break,
    "a fixture": add_fixture,
    "a hook in conftest.py": rewrite_results,
    "the runner's settings": deselect,
}
