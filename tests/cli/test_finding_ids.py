"""The problem ids that `--silence` accepts, compared with the source code and the manual."""

import ast
import re
from importlib import import_module
from pathlib import Path

from daglens.engines.finding_ids import get_problem_descriptions

REPOSITORY_ROOT = Path(__file__).parents[2]
SOURCE_ROOT = REPOSITORY_ROOT / "webapp"
#: The packages that report problems. The ids of lint findings come from their rules.
REPORTING_PACKAGES = ("resolver", "analysis", "engines", "markdown", "services")
#: Matches the callables whose first argument is a problem id.
REPORTING_CALLABLE_PATTERN = re.compile(r"Problem|.+\.add_error|.+\.add_warning|.*collector\.add")
#: An exceeded limit cannot be silenced, so its id is not listed.
LIMIT_ID = "limit"


def iter_reported_ids(path):
    """Yield each problem id that the module at `path` reports as a literal or through a module-level constant."""
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if not isinstance(node, ast.Call) or not REPORTING_CALLABLE_PATTERN.fullmatch(ast.unparse(node.func)):
            continue
        id_argument = node.args[0]
        if isinstance(id_argument, ast.Constant):
            yield id_argument.value
        elif isinstance(id_argument, ast.Name) and id_argument.id.isupper():
            module_name = ".".join(path.relative_to(SOURCE_ROOT).with_suffix("").parts).removesuffix(".__init__")
            yield getattr(import_module(module_name), id_argument.id)


def test_registered_ids_equal_ids_reported_in_source():
    reported_ids = set()
    for package in REPORTING_PACKAGES:
        for path in (SOURCE_ROOT / "daglens" / package).rglob("*.py"):
            reported_ids.update(iter_reported_ids(path))
    assert reported_ids - {LIMIT_ID} == set(get_problem_descriptions())


def test_manual_lists_every_id_with_its_description():
    ids_section = (REPOSITORY_ROOT / "docs/checks.md").read_text("utf-8").partition("## Ids")[2]
    table_rows = re.findall(r"(?m)^\| `([a-z-]+)` \| (.*) \|$", ids_section)
    assert dict(table_rows) == get_problem_descriptions()
