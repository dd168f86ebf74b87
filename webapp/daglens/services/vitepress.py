"""Installs the VitePress plugin, `static/js/vitepress_plugin.mjs`, and answers its requests.

A request and its response are each one line of JSON. A response has either the result of the method, or `error`.
"""

import json
import shutil
from pathlib import Path
from typing import Any

from daglens.assets import get_asset_directory
from daglens.inputs.errors import InputError
from daglens.inputs.markdown_pages import build_fence
from daglens.markdown.site_build import SiteBuildError, read_site_page, render_site_fence
from daglens.markdown.site_page import SiteSettings
from daglens.render.widget import get_inline_script, get_inline_styles
from daglens.resolver.problems import format_list, quote_code

from .jobs import run_job

#: A site keeps its copy of the plugin when DAG Lens is upgraded, so a change to the messages must increment this.
_PROTOCOL_VERSION = 1
#: None of these changes a value, because the preview and `check` cannot read a configuration in JavaScript.
_PLUGIN_SETTINGS = ("root", "direction")


def install_plugin(site_directory: Path) -> Path:
    """Write the plugin into the `.vitepress` directory of a site, and return its path. Raise `InputError`."""
    config_directory = site_directory / ".vitepress"
    if not config_directory.is_dir():
        raise InputError(f"There is no {quote_code(config_directory)}. Pass the directory that contains `.vitepress`.")
    path = config_directory / "daglens.mjs"
    try:
        shutil.copyfile(get_asset_directory("static") / "js/vitepress_plugin.mjs", path)
    except OSError as error:
        raise InputError(f"{quote_code(path)} cannot be written: {error.strerror}.") from None
    return path


def answer_request(request_line: bytes) -> str:
    """Return the response to the plugin's request, as one line of ASCII."""
    request = json.loads(request_line)
    try:
        if request["version"] != _PROTOCOL_VERSION:
            raise SiteBuildError("`daglens.mjs` is from another version of DAG Lens. Run `daglens vitepress` again.")
        response = _render_page(request) if request["method"] == "page" else {"source": _build_client_module()}
    except SiteBuildError as error:
        response = {"error": error.message}
    return json.dumps(response)


def _render_page(request: dict[str, Any]) -> dict[str, Any]:
    """Return the HTML of each of the request's `fences`, and the paths of the files that it depends on."""
    fences = [build_fence(fence["line"], fence["info"], fence["text"]) for fence in request["fences"]]
    page = read_site_page(Path(request["path"]), request["text"], fences, _parse_settings(request["settings"]), run_job)
    return {
        "widgets": [render_site_fence(page, fence.line) for fence in fences],
        "dependencies": [path.as_posix() for path in page.list_dependencies()],
    }


def _parse_settings(settings: dict[str, Any]) -> SiteSettings:
    for name, value in settings.items():
        if name not in _PLUGIN_SETTINGS or not isinstance(value, str):
            raise SiteBuildError(
                f"Invalid plugin option {quote_code(name)}; expected `command`, or strings in "
                f"{format_list(_PLUGIN_SETTINGS, 'and')}. Set `base` and `engine` in `daglens.toml`."
            )
    return SiteSettings(Path(settings.pop("root", "")).resolve(), **settings)


def _build_client_module() -> str:
    """Return the JavaScript module that defines the widgets' elements. It does nothing in server-side rendering."""
    template = json.dumps(f'<template id="daglens-styles"><style>{get_inline_styles()}</style></template>')
    return (
        'if (typeof document !== "undefined") {\n'
        f'document.head.insertAdjacentHTML("beforeend", {template});\n{get_inline_script()}}}\n'
    )
