"""The manual agrees with the code."""

import importlib
import inspect
import pkgutil
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest
from click.testing import CliRunner
from markdown_it import MarkdownIt

import daglens
from daglens import settings
from daglens.cli import main
from daglens.inputs.config import _KEYS as CONFIG_KEYS
from daglens.inputs.config import parse_project_config
from daglens.resolver.limits import Limit

ROOT = Path(__file__).parent.parent
DOCS = ROOT / "docs"
PAGES = {path: path.read_text("utf-8") for path in [ROOT / "README.md", ROOT / "CHANGELOG.md", *DOCS.glob("*.md")]}
#: The pages whose `console` code blocks run in a directory that has only `examples/`.
TRANSCRIPT_PAGES = ["tutorial.md", "checks.md", "fix.md", "rules.md", "schedule.md"]


def list_tokens(page, token_type):
    return [token for token in MarkdownIt("js-default").parse(PAGES[page]) if token.type == token_type]


def list_link_targets(page):
    """Return the path and the fragment of each link and image in `page` that refers to a local file."""
    children = [child for token in list_tokens(page, "inline") for child in token.children]
    urls = [child.attrs.get("href") or child.attrs.get("src") for child in children]
    targets = [url.partition("#") for url in urls if url and ":" not in url]
    return [((page.parent / (path or page.name)).resolve(), fragment) for path, _, fragment in targets]


def list_heading_anchors(page):
    """Return the anchors that GitHub gives to the headings of `page`."""
    headings = re.findall(r"(?m)^#+ (.*)", PAGES[page])
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def run_command(command):
    """Run a shell command, or `daglens` in this process, and return its output."""
    program, *arguments = shlex.split(command)
    if program == "daglens":
        return CliRunner().invoke(main, arguments, env={"COLUMNS": "120"}, catch_exceptions=False).output
    return subprocess.check_output(command, shell=True, text=True)


def assert_output_matches(output, expected):
    """Assert that `output` equals `expected`, in which a line with only `…` stands for one or more lines."""
    pattern = r"(?:.*\n)+".join(map(re.escape, re.split(r"(?m)^…\n", expected)))
    assert re.fullmatch(pattern, output), f"Expected:\n{expected}\nActual:\n{output}"


@pytest.mark.parametrize("page_name", TRANSCRIPT_PAGES)
def test_transcript_matches_the_command_output(page_name, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    command_count = 0
    for block in list_tokens(DOCS / page_name, "fence"):
        if title := re.search(r'title="(.+)"', block.info):
            Path(title[1]).write_text(block.content, "utf-8")
        elif block.info == "console":
            for entry in re.split(r"(?m)^\$ ", block.content)[1:]:
                command, _, expected = entry.partition("\n")
                assert_output_matches(run_command(command), expected)
                command_count += 1
    assert command_count > 0


def test_documented_settings_match_the_code():
    pattern = r"DAGLENS_[A-Z_]+\b(?!\*)"
    assert set(re.findall(pattern, PAGES[DOCS / "server.md"])) == set(re.findall(pattern, inspect.getsource(settings)))


def test_configuration_example_is_valid():
    [block] = list_tokens(DOCS / "configuration.md", "fence")
    assert parse_project_config("daglens.toml", block.content.encode()).rule_ids == ("needs-timeout",)


def test_documented_configuration_keys_match_the_code():
    key_table = PAGES[DOCS / "configuration.md"].partition("\n## ")[0]
    assert set(re.findall(r"(?m)^\| `(\w+)` \|", key_table)) == set(CONFIG_KEYS)


@pytest.mark.parametrize("name", main.list_commands(None))
def test_usage_line_lists_every_option(name):
    [usage] = re.findall(rf"(?m)^daglens {name} .*\[--.*", "".join(PAGES.values()))
    parameters = main.get_command(None, name).params
    options = {option for parameter in parameters for option in parameter.opts if option[:2] == "--"}
    assert set(re.findall(r"--[a-z-]+", usage)) == options


def test_documented_limits_match_the_code():
    names = [module.name for module in pkgutil.walk_packages(daglens.__path__, "daglens.")]
    constants = (value for name in names for value in vars(importlib.import_module(name)).values())
    maximums = {f"{value.maximum:,}" for value in constants if isinstance(value, Limit)}
    assert set(re.findall(r"\d[\d,]*", PAGES[DOCS / "limits.md"])) == maximums


def test_links_resolve_to_files_and_headings():
    broken_links = [
        f"{page.name}: {path.name}#{fragment}"
        for page in PAGES
        for path, fragment in list_link_targets(page)
        if not path.exists() or (fragment and fragment not in list_heading_anchors(path))
    ]
    assert broken_links == []


def test_index_lists_every_page():
    index = DOCS / "README.md"
    assert {path for path, _ in list_link_targets(index)} == set(DOCS.glob("*.md")) - {index}
