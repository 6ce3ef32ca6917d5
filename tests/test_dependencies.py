"""The package declares exactly what it imports."""

import ast
import re
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

ROOT = Path(__file__).parent.parent
# pyproject.toml says why each is there.
NEVER_IMPORTED = {"onnxruntime", "scikit-image", "torchvision"}
# Several distributions share the top-level name `google`.
GOOGLE = {"google-auth", "google-genai"}


def imported_packages():
    for file in (ROOT / "src").rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import):
                yield from (alias.name.partition(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                yield node.module.partition(".")[0]


def test_what_is_imported_is_declared_and_what_is_declared_is_imported():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    lists = [project["dependencies"], *project["optional-dependencies"].values()]
    declared = {re.match(r"[\w-]+", requirement)[0] for each in lists for requirement in each}

    distributions = packages_distributions()
    packages = set(imported_packages()) - sys.stdlib_module_names - {"editharness", "google"}
    imported = {distributions[package][0].lower().replace("_", "-") for package in packages}
    assert declared == imported | GOOGLE | NEVER_IMPORTED
