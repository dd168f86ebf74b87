"""Helpers that resolve and diff two inline versions of a project."""

from textwrap import dedent

from daglens.analysis.diff import diff_projects
from daglens.engines.loading import resolve_project
from daglens.render.diff import DiffView


def resolve_version(files, engine=None):
    """Resolve `files`: contents by path, or the content of a single `flow.yaml`. Strings are dedented."""
    if isinstance(files, str | bytes):
        files = {"flow.yaml": files}
    encoded_files = {
        path: dedent(content).lstrip("\n").encode() if isinstance(content, str) else content
        for path, content in files.items()
    }
    return resolve_project(encoded_files, "base.yaml" if "base.yaml" in files else None, engine)


def diff_versions(old, new, *, is_valid=True):
    """Return the diff of two versions. Assert that they have no errors, or some if not `is_valid`."""
    projects = resolve_version(old), resolve_version(new)
    errors = [problem for project in projects for problem in project.problems if problem.severity == "error"]
    assert bool(errors) != is_valid, errors
    return diff_projects(*projects)


def replace_text(files, old_text, new_text):
    """Return `files`, a string or strings by path, with `old_text` replaced. Assert that it occurs."""
    if isinstance(files, str):
        assert old_text in files
        return files.replace(old_text, new_text)
    assert any(old_text in text for text in files.values())
    return {path: text.replace(old_text, new_text) for path, text in files.items()}


def summarize_changed_steps(diff):
    """Return the changed paths of each changed step by key, or its status if it has none."""
    pairs = [pair for workflow in diff.workflows for pair in workflow.changed_steps]
    return {pair.step.key: [change.path for change in pair.changes] or pair.status for pair in pairs}


def summarize_causes(diff):
    """Return the kind, location, key and affected step keys of each cause."""
    return [
        (cause.kind, f"{cause.side} {cause.span}", cause.key, format_step_keys(cause.affected_steps))
        for cause in diff.causes
    ]


def format_step_keys(affected_steps):
    """Return the keys of `affected_steps`, separated by spaces."""
    return " ".join(pair.step.key for pairs in affected_steps.values() for pair in pairs)


def get_headline(diff):
    """Return the headline that the frontends show for `diff`."""
    return DiffView(diff).headline
