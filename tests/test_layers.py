"""Imports follow the order of the architecture page, and form no cycle. Type-only imports count too."""

import ast
import re
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
SOURCE = ROOT / "src"
LAYER_ROWS = re.findall(r"^\| \d\. .*", (ROOT / "docs" / "architecture.md").read_text("utf-8"), flags=re.M)
PACKAGE_ORDER = [name for row in LAYER_ROWS for name in re.findall(r"`(\w+)(?:/|\.py)`", row)]
IO_MODULES = {"asyncio", "time", "socket", "sqlite3", "subprocess", "http", "openai", "anthropic", "google"}
MODULE_PATHS = {
    ".".join(path.relative_to(SOURCE).with_suffix("").parts).removesuffix(".__init__"): path
    for path in SOURCE.rglob("*.py")
    if path.parent.name != "truecast" or not path.stem.startswith("__")
}


def iter_imported_modules(path):
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            submodules = (f"{node.module}.{alias.name}" for alias in node.names)
            yield from (name if name in MODULE_PATHS else node.module for name in submodules)


IMPORTS = {module: set(iter_imported_modules(path)) for module, path in MODULE_PATHS.items()}


def get_package(module):
    return module.split(".")[1]


def test_architecture_page_lists_every_package():
    assert sorted(PACKAGE_ORDER) == sorted(set(map(get_package, MODULE_PATHS)))


@pytest.mark.parametrize("package", PACKAGE_ORDER)
def test_package_imports_only_lower_packages(package):
    imported = {name for module, names in IMPORTS.items() if get_package(module) == package for name in names}
    allowed = set(PACKAGE_ORDER[PACKAGE_ORDER.index(package) :])
    assert {get_package(name) for name in imported if name.startswith("truecast.")} <= allowed
    if PACKAGE_ORDER.index(package) >= PACKAGE_ORDER.index("extraction"):
        assert not IO_MODULES & {name.split(".")[0] for name in imported}


def test_modules_form_no_import_cycle():
    assert set(TopologicalSorter(IMPORTS).static_order()) >= MODULE_PATHS.keys()
