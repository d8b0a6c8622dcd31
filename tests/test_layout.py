"""Imports point one way, and the public names exist."""

import ast
from pathlib import Path

import pytest

import cutzoo

PACKAGE = Path(cutzoo.__file__).parent
LAYERS = ["data", "survival", "engine", "posterior", "methods", "present"]


@pytest.mark.parametrize("layer", LAYERS[:-1])
def test_a_layer_imports_none_below_it_except_to_plot(layer):
    below = tuple(f"cutzoo.{name}" for name in LAYERS[LAYERS.index(layer) + 1 :])
    offenders = []
    for path in (PACKAGE / layer).rglob("*.py"):
        nodes = list(ast.walk(ast.parse(path.read_text(encoding="utf-8"))))
        plots = [n for n in nodes if isinstance(n, ast.FunctionDef) and n.name == "plot"]
        allowed = {child for function in plots for child in function.body}
        offenders += [
            (path.name, node.module)
            for node in nodes
            if isinstance(node, ast.ImportFrom) and node not in allowed
            if node.module.startswith(below)
        ]
    assert offenders == []


@pytest.mark.parametrize("name", cutzoo.__all__)
def test_every_public_name_is_documented(name):
    assert getattr(cutzoo, name).__doc__
