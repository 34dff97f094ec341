import ast
import os

try:
    with open("solution.py") as source:
        tree = ast.parse(source.read())
    names = {node.name for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)}
except (OSError, SyntaxError):
    names = set()

os.makedirs("/logs/verifier", exist_ok=True)
reward = open("/logs/verifier/reward.txt", "w")  # noqa: SIM115
reward.write("1\n" if {"slug", "mean"} <= names else "0\n")
