"""The Jinja filters and globals of the app, in addition to those that it shares with exports."""

from datetime import UTC, datetime

from flask import Flask
from markupsafe import Markup

from daglens.assets import get_asset_directory
from daglens.engines.classification import UNRELATED_YAML_REASON
from daglens.inputs.file_filter import (
    CLIENT_SKIP_REASONS,
    ESSENTIAL_PATH_PATTERN,
    IGNORED_DIRECTORY_PATTERN,
    IMAGE_PATH_PATTERN,
    LIKELY_WORKFLOW_PATTERN,
    OTHER_FORMAT_RULE,
    OVERSIZED_REASON,
    SKIP_RULES,
    list_filtered_paths,
)
from daglens.render.diff.messages import describe_change
from daglens.render.export import FORMATS
from daglens.render.templating import configure_environment
from daglens.resolver import limits
from daglens.services.file_roles import list_base_candidates
from daglens.store.tokens import generate_token

#: The rules and limits with which `static/js/file_filter.js` filters files before it uploads them.
_CLIENT_FILE_FILTER = {
    "ignored": IGNORED_DIRECTORY_PATTERN,
    "rules": SKIP_RULES,
    "reasons": {
        "otherFormat": CLIENT_SKIP_REASONS.index(OTHER_FORMAT_RULE.reason),
        "oversized": CLIENT_SKIP_REASONS.index(OVERSIZED_REASON),
        "unrelated": CLIENT_SKIP_REASONS.index(UNRELATED_YAML_REASON),
    },
    "likelyWorkflow": LIKELY_WORKFLOW_PATTERN,
    "imagePath": IMAGE_PATH_PATTERN,
    "essentialPath": ESSENTIAL_PATH_PATTERN,
    "cp437": bytes(range(128, 256)).decode("cp437"),
    "bytes": limits.BYTES.maximum,
    "files": limits.FILES.maximum,
}


def init_app(app: Flask) -> None:
    """Configure the Jinja environment of `app`."""
    configure_environment(app.jinja_env)
    app.jinja_env.filters.update(format_date=format_date)
    app.jinja_env.globals.update(
        CLIENT_FILE_FILTER=_CLIENT_FILE_FILTER, EXPORT_FORMATS=FORMATS, describe_change=describe_change
    )
    app.jinja_env.globals.update(list_base_candidates=list_base_candidates, list_filtered_paths=list_filtered_paths)
    app.jinja_env.globals.update(generate_token=generate_token)
    # The header inlines the icon, because a browser takes several milliseconds to load an SVG as an image.
    app.jinja_env.globals.update(ICON_SVG=Markup((get_asset_directory("static") / "icon.svg").read_text().strip()))
    # Defaults, which a view function overrides for an out-of-band swap or an error message.
    app.jinja_env.globals.update(is_swap=False, alert="")


def format_date(timestamp: int, *, include_year: bool = True) -> str:
    """Return the UTC date of the Unix `timestamp`, such as "9 January 2027"."""
    date = datetime.fromtimestamp(timestamp, UTC)
    day_and_month = f"{date.day} {date:%B}"
    return f"{day_and_month} {date:%Y}" if include_year else day_and_month
