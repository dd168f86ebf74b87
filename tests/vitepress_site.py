"""Writes and builds a VitePress project, whose pages are in `docs/`."""

import subprocess
from pathlib import Path

from tests import harness, samples

_PACKAGE_DIRECTORY = Path(__file__).parent / "vitepress"

VITEPRESS_COMMAND = ["node", "node_modules/vitepress/bin/vitepress.js"]
#: Where `build_site` writes the site, relative to the project.
OUTPUT_PATH = "docs/.vitepress/dist"


def write_site(directory, files):
    """Write `files`, by path, to `directory`, make VitePress available there, and return `directory`."""
    samples.write_files(directory, {"package.json": '{"type": "module"}', **files})
    (directory / "node_modules").symlink_to(harness.install_node_packages(_PACKAGE_DIRECTORY))
    return directory


def build_site(directory):
    """Run `vitepress build docs` on the project in `directory`, and return the completed process."""
    return subprocess.run([*VITEPRESS_COMMAND, "build", "docs"], cwd=directory, capture_output=True, text=True)
