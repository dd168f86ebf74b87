"""The HTTP client of `daglens push`."""

import glob
import json
import posixpath
import tomllib
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import requests

from daglens.inputs.bundle import Bundle
from daglens.inputs.config import POLICY_KEYS
from daglens.inputs.file_filter import CONFIG_FILE_NAME
from daglens.render.archive import build_zip_archive

from .output import CommandError

_CONNECT_AND_READ_TIMEOUTS = (10, 180)


def post_files(url: str, bundle: Bundle, fields: Mapping[str, str], token: str | None) -> dict[str, Any]:
    """Post `bundle` as a zip with the form `fields`, and return the JSON response. Raise `CommandError` on failure.

    No message quotes `url` or `fields`, which may contain a review's owner link.
    """
    host = urlsplit(url).netloc.rpartition("@")[2] or "That URL"
    try:
        response = requests.post(
            url,
            data=fields,
            files={"files": ("project.zip", _pack_bundle(_make_paths_relative(bundle)))},
            headers={"Authorization": f"Bearer {token.strip()}"} if token else {},
            allow_redirects=False,
            timeout=_CONNECT_AND_READ_TIMEOUTS,
        )
        body: dict[str, Any] = response.json()
    except requests.JSONDecodeError:
        raise CommandError(f"{host} returned status {response.status_code}, and not a DAG Lens response.") from None
    except requests.exceptions.SSLError:
        raise CommandError(f"The certificate of {host} is not trusted. Add its CA to REQUESTS_CA_BUNDLE.") from None
    except requests.RequestException:
        raise CommandError(f"{host} cannot be reached.") from None
    if not response.ok:
        raise CommandError(body.get("error", f"{host} returned status {response.status_code}."))
    return body


def _make_paths_relative(bundle: Bundle) -> Bundle:
    """Name the files relative to their common directory, so that the names do not depend on the working directory."""
    bundle = bundle.rename_paths(_to_absolute_path)
    while prefix := bundle.root_prefix:
        contents = {path: data for path, data in bundle.skipped_contents.items() if path.startswith(prefix)}
        bundle = replace(bundle, skipped_contents=contents).strip_root_directory()
    return bundle


def _to_absolute_path(path: str) -> str:
    """Return the absolute form of `path`, without its leading slash."""
    return posixpath.normpath(Path(path).absolute().as_posix()).lstrip("/")


def _pack_bundle(bundle: Bundle) -> bytes:
    """Return a zip of the files, with the bundle's settings as its `daglens.toml`.

    It includes `skipped_contents`, in case the review already has one of those files, as its base or as a workflow.
    """
    settings = {
        "base": None if bundle.bases_by_file else bundle.base,
        "engine": bundle.engine,
        "timezone": bundle.time_zone,
        "silence": bundle.suppressed_ids,
        "include": [glob.escape(path) for path in bundle.detection_notes],
    }
    if bundle.config:
        document = tomllib.loads(bundle.config.text)
        settings |= {key: document.get(key) for key in POLICY_KEYS}
        settings["path_prefix"] = posixpath.dirname(bundle.config.get_pattern_path("_"))
    lines = (f"{key} = {_format_toml(value)}\n" for key, value in settings.items() if value)
    return build_zip_archive({**bundle.all_contents, CONFIG_FILE_NAME: "".join(lines).encode()})


def _format_toml(value: object) -> str:
    """Return `value` as a TOML value on one line."""
    if isinstance(value, dict):
        return "{" + ",".join(f"{_format_toml(key)}={_format_toml(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list | tuple):
        return "[" + ",".join(map(_format_toml, value)) + "]"
    return json.dumps(value, ensure_ascii=False) if isinstance(value, str | bool) else str(value)
