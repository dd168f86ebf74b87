"""`daglens push`."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from daglens.resolver.text_format import escape_controls

from ..options import with_base_option, with_engine_option, with_paths_argument
from ..output import CommandError, print_text, translate_input_errors

if TYPE_CHECKING:
    from daglens.inputs.bundle import Bundle

_LINK_LABELS = {"commenter": "Commenter link:", "viewer": "Viewer link:", "owner": "Owner link:"}


@click.command(short_help="Create a review, or add a revision to one.")
@with_paths_argument
@click.option("--review", envvar="DAGLENS_REVIEW", show_envvar=True, metavar="LINK", help="The review's owner link.")
@click.option("--title", help="Start a new review with this title.")
@click.option(
    "--server",
    envvar="DAGLENS_SERVER",
    show_envvar=True,
    default="http://127.0.0.1:8000",
    show_default=True,
    metavar="URL",
    help="The server on which a new review is started.",
)
@click.option(
    "--git",
    "revision_range",
    metavar="REV",
    help="Review the working tree against its merge base with REV, or the commits A..B or A...B.",
)
@click.option("--note", default="", help="A description of this revision.")
@click.option("--author", default="", help="The revision's author, on a server without sign-in.")
@with_base_option
@with_engine_option
def push(
    paths: tuple[Path, ...],
    review: str | None,
    title: str | None,
    server: str,
    revision_range: str | None,
    note: str,
    author: str,
    base: Path | None,
    engine: str | None,
) -> None:
    """Add files to a review as its next revision, or start a review of them.

    With --git, a new review has the old version as revision 1 and the new version as revision 2, and its default title
    is the branch's name. On a server with sign-in, put a personal token in DAGLENS_TOKEN.
    """
    from daglens.inputs.filesystem import FileSystemSource
    from daglens.services.jobs import run_job

    old_bundle = None
    with translate_input_errors():
        if revision_range is None:
            source = FileSystemSource(paths, Path(), base, engine)
            bundle = source.attach_images(source.read(run_job))
        else:
            old_bundle, bundle, branch_name = _read_branch(revision_range, paths, base, engine)
            title = title or (None if review else branch_name)
    url, target_fields = _select_endpoint(server, title, review)
    fields = {"note": note, "author": author, "engine": engine or ""}
    if title and old_bundle and (old_bundle.workflow_files or old_bundle.page_paths):
        old_fields = {**target_fields, **fields, "note": f"The base of {branch_name}"}
        response = _push_bundle(url, old_bundle, old_fields, is_new_review=True)
        url, target_fields = f"{url}/revisions", {"link": response["links"]["owner"]}
        title = None
    _push_bundle(url, bundle, {**target_fields, **fields}, is_new_review=bool(title))


def _read_branch(
    revision_range: str, paths: tuple[Path, ...], base: Path | None, engine: str | None
) -> tuple["Bundle", "Bundle", str]:
    """Return the old and new versions of the one path in `paths`, and the name of the new version."""
    from daglens.inputs.git_repository import GitRepository
    from daglens.services.diff import read_git_versions

    if len(paths) > 1:
        raise click.UsageError("Give one path with --git.")
    old, new, _ = read_git_versions(revision_range, paths[0], base, engine, use_merge_base=True)
    if not (new.workflow_files or new.page_paths):
        raise CommandError("The new version has no workflow to review.")
    return old, new, GitRepository.from_path(paths[0].resolve()).describe_range_end(revision_range)


def _push_bundle(url: str, bundle: "Bundle", fields: Mapping[str, str], *, is_new_review: bool) -> dict[str, Any]:
    """Post `bundle` with the form `fields`, print the outcome, and return the JSON response."""
    from ..client import post_files

    if not bundle.is_whole_project:
        fields = {**fields, "partial": "true"}
    response = post_files(url, bundle, fields, os.environ.get("DAGLENS_TOKEN"))
    print_text(escape_controls("\n".join(_format_response_lines(response, is_new_review=is_new_review))))
    return response


def _select_endpoint(server: str, title: str | None, owner_link: str | None) -> tuple[str, dict[str, str]]:
    """Return the API URL and form fields. `title` overrides an `owner_link` that comes from the environment."""
    link_source = click.get_current_context().get_parameter_source("review")
    if title and link_source is not click.core.ParameterSource.COMMANDLINE:
        return f"{server.rstrip('/')}/api/v1/reviews", {"title": title}
    if title or not owner_link:
        raise click.UsageError("Give --review LINK to add a revision, or --title to start a review.")
    if "/r/" not in owner_link:
        raise click.UsageError("`--review` is not a review's link. Copy the owner link from its Share page.")
    return f"{owner_link.rpartition('/r/')[0]}/api/v1/reviews/revisions", {"link": owner_link}


def _format_response_lines(response: dict[str, Any], *, is_new_review: bool) -> Iterator[str]:
    """Yield the outcome of a push, with the role links for a new review or else the page URL."""
    revision = f"revision {response['revision']} of “{response['title']}”"
    if is_new_review:
        yield f"Started {revision}."
        for role, label in _LINK_LABELS.items():
            yield f"  {label:<16}{response['links'][role]}"
        yield "Save the owner link: it is needed to add revisions and to delete the review."
    else:
        yield f"Added {revision}." if response["added"] else f"Nothing has changed since {revision}."
        yield response["page"]
