"""Structural rules that import-linter and ruff cannot express."""

import ast
import re
from collections import Counter
from pathlib import Path

from daglens.engines.registry import ENGINES

ROOT = Path(__file__).parents[1]
PACKAGE_DIRECTORY = ROOT / "webapp/daglens"
MODULES = {path: ast.parse(path.read_text("utf-8")) for path in PACKAGE_DIRECTORY.rglob("*.py")}
TEMPLATES = {path: path.read_text("utf-8") for path in (ROOT / "templates").rglob("*.html")}


def test_public_class_names_are_unique():
    counts = Counter(
        node.name
        for module in MODULES.values()
        for node in module.body
        if isinstance(node, ast.ClassDef) and not node.name.startswith("_")
    )
    assert counts["Workflow"] == 1
    assert [name for name, count in counts.items() if count > 1] == []


def test_no_template_calls_the_masker():
    assert TEMPLATES
    assert [path for path, text in TEMPLATES.items() if re.search(r"\.secrets\b|\bmask\w*\(", text)] == []


def test_engine_ids_are_written_only_where_the_engines_are_declared():
    paths = {
        path.relative_to(PACKAGE_DIRECTORY).as_posix()
        for path, module in MODULES.items()
        for node in ast.walk(module)
        if isinstance(node, ast.Constant) and node.value in ENGINES and "migrations" not in path.parts
    }
    assert paths == {"engines/dagu/profiles.py", "engines/cannectors/engine.py"}
    assert [path for path, text in TEMPLATES.items() if any(engine_id in text for engine_id in ENGINES)] == []
