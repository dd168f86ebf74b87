"""Writes one small docs project for MkDocs, Zensical or VitePress, and builds it."""

import json
import re
import subprocess
import sys
from pathlib import Path

from tests import harness, samples, vitepress_site

_MANUAL = (Path(__file__).parent.parent / "docs/docs-sites.md").read_text("utf-8")

MKDOCS_CONFIG = """\
site_name: Jobs
site_url: {url}
theme:
  name: material
  font: false
  features: [navigation.instant]
  palette:
    - {{scheme: default, toggle: {{icon: material/brightness-7, name: Switch to dark theme}}}}
    - {{scheme: slate, toggle: {{icon: material/brightness-4, name: Switch to light theme}}}}
{setup}\
  - admonition
  - pymdownx.superfences
  - pymdownx.tabbed: {{alternate_style: true}}
"""
ZENSICAL_CONFIG = """\
{setup}
[project.markdown_extensions.admonition]
[project.markdown_extensions.pymdownx.superfences]
[project.markdown_extensions.pymdownx.tabbed]
alternate_style = true

[project.theme]
font = false
features = ["navigation.instant"]
palette = [
  {{scheme = "default", toggle = {{icon = "lucide/sun", name = "Switch to dark theme"}}}},
  {{scheme = "slate", toggle = {{icon = "lucide/moon", name = "Switch to light theme"}}}},
]
"""
INLINE_FENCE = """\
```daglens direction=across
steps:
  - {id: extract, run: 'docker ps --format "{{.Names}}" </script> <b>&amp;'}
  - {id: transform, run: ./transform.sh, depends: extract, timeout_sec: 42}
```
"""
JOBS_PAGE = """\
---
title: Jobs
---

# Our jobs

```daglens file="dags/nightly.yaml" step=load_orders
```

Prose between graphs. See the [runbook](runbook.md).

"""
RUNBOOK_PAGE = """\
# Runbook

```daglens file="dags/nightly.yaml" whatif="load_orders=fail"
```

```daglens view=map directory=dags
```
"""
CODE_GROUP_PAGE = """\
::: code-group
```daglens [A & B] direction=across
steps: [{id: first, run: a}]
```

```yaml
queue: q
```

```daglens file=dags/report.yaml [report.yaml]
```
:::
"""
SITE_FILES = {
    "docs/index.md": "# Home\n\nSee [our jobs](jobs.md).\n",
    "docs/runbook.md": f"{RUNBOOK_PAGE}\nSee the [schedule](more/schedule.md).\n",
    "docs/more/schedule.md": "# Schedule\n\n```daglens view=schedule directory=../../dags\n```\n\n[Back](../jobs.md)\n",
    **{f"dags/{name}": text for name, text in samples.WAREHOUSE_FILES.items()},
}


def get_documented_setup(file_name):
    """Return the first code block of the manual that is titled `file_name`."""
    return re.search(rf'```\w+ title="{file_name}"\n(.*?)```', _MANUAL, re.DOTALL)[1]


def build_mkdocs_config(url="http://127.0.0.1/"):
    return MKDOCS_CONFIG.format(url=url, setup=get_documented_setup("mkdocs.yml"))


class MkDocs:
    output_path = "site"
    page_suffix = "/"
    jobs_page = JOBS_PAGE + '=== "First"\n\n    Nothing here.\n\n=== "Second"\n\n    !!! note\n\n'
    jobs_page += re.sub(r"(?m)^(?=.)", " " * 8, INLINE_FENCE)
    build_command = (sys.executable, "-m", "mkdocs", "build", "--strict", "--quiet")

    def write_site(self, directory, url="http://127.0.0.1/", **overrides):
        """Write the project to `directory` and return that. `overrides` adds or replaces files, by path."""
        files = {**self.build_config_files(url), **SITE_FILES, "docs/jobs.md": self.jobs_page, **overrides}
        return samples.write_files(directory, files)

    def build_config_files(self, url):
        return {"mkdocs.yml": build_mkdocs_config(url)}

    def build_site(self, directory, **run_options):
        """Build the project in `directory`, and return the completed process. `run_options` are `subprocess.run`'s."""
        return subprocess.run(self.build_command, cwd=directory, capture_output=True, text=True, **run_options)


class Zensical(MkDocs):
    build_command = (sys.executable, "-m", "zensical", "build")

    def build_config_files(self, url):
        setup = get_documented_setup("zensical.toml").replace("[project]", f'[project]\nsite_url = "{url}"')
        return {"zensical.toml": ZENSICAL_CONFIG.format(setup=setup)}


class VitePress(MkDocs):
    output_path = vitepress_site.OUTPUT_PATH
    page_suffix = ".html"
    jobs_page = f"{JOBS_PAGE}::: details Second\n{INLINE_FENCE}:::\n\n<script setup>\nconst count = 2\n</script>\n"
    build_command = (*vitepress_site.VITEPRESS_COMMAND, "build", "docs")

    def write_site(self, directory, url=None, **overrides):
        vitepress_site.write_site(super().write_site(directory, url, **overrides), {"docs/group.md": CODE_GROUP_PAGE})
        subprocess.run([*harness.DAGLENS_COMMAND, "vitepress", directory / "docs"], check=True, capture_output=True)
        return directory

    def build_config_files(self, url):
        setup = get_documented_setup("docs/.vitepress/config.mjs")
        setup = setup.replace("use(daglens)", f"use(daglens, {json.dumps({'command': harness.DAGLENS_COMMAND})})")
        search = 'themeConfig: { search: { provider: "local" } },'
        return {"docs/.vitepress/config.mjs": setup.replace("  markdown:", f"  {search}\n  markdown:")}
