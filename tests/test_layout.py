"""Imports point one way: from a package to itself, or to one before it."""

import ast
from functools import lru_cache
from importlib.util import resolve_name

import pysenti
from tests.support import ROOT

PACKAGES = """
    base photos formats training engines pycaffe encoders models detection captioning analysis __init__
    scoring experiments cli __main__ data_tools
"""
LAYER_OF = {part: number for number, part in enumerate(PACKAGES.split())}


@lru_cache(maxsize=None)
def source_imports():
    """Each module with each full name that it imports, also inside functions and for types."""
    pairs = []
    for path in [*(ROOT / "pysenti").rglob("*.py"), *(ROOT / "data_tools").rglob("*.py")]:
        module = ".".join(path.relative_to(ROOT).with_suffix("").parts)
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                pairs += [(module, alias.name) for alias in node.names]
            elif isinstance(node, ast.ImportFrom):
                source = resolve_name("." * node.level + (node.module or ""), module.rpartition(".")[0])
                pairs += [(module, f"{source}.{alias.name}") for alias in node.names]
    return pairs


def part_of(name):
    package, *inner = name.split(".")
    if package != "pysenti":
        return package if package == "data_tools" else None
    return inner[0] if inner and inner[0] not in (*pysenti.__all__, "__version__") else "__init__"


def test_every_part_has_a_layer():
    assert {part_of(module) for module, _ in source_imports()} == set(LAYER_OF)


def test_imports_point_one_way():
    backwards = {
        (part_of(module), ".".join(name.split(".")[1:3]))
        for module, name in source_imports()
        if part_of(name) and LAYER_OF[part_of(name)] > LAYER_OF[part_of(module)]
    }
    assert backwards == set()


def test_the_shipped_weights_stay_under_60_megabytes():
    assert 0 < sum(path.stat().st_size for path in (ROOT / "pysenti" / "shipped").rglob("*")) < 60e6
