"""Helpers for the tests of fixes."""

from dataclasses import replace

from daglens.inputs.bundle import Bundle
from daglens.services.fix import FixRequest, fix_bundle


def build_bundle(files, engine=None):
    """Return a bundle of `files`, whose `base.yaml` is the base file."""
    contents = {path: text if isinstance(text, bytes) else text.encode() for path, text in files.items()}
    return Bundle(contents, "base.yaml" if "base.yaml" in files else None, engine=engine)


def apply_fixes(bundle, *extra_ids):
    """Return the fixed bundle and the report. Assert that a second run changes nothing."""
    request = FixRequest(extra_ids=extra_ids)
    report = fix_bundle(bundle, request)
    fixed = replace(bundle, files={**bundle.files, **{path: change.content for path, change in report.changes.items()}})
    if report.changes:
        assert fix_bundle(fixed, request).changes == {}
    return fixed, report


def fix_texts(files, *extra_ids):
    """Return the fixed texts of `files`, and the location and reason of each skipped fix."""
    fixed, report = apply_fixes(build_bundle(files), *extra_ids)
    texts = {path: content.decode() for path, content in fixed.files.items()}
    return texts, [f"{skipped.span}: {skipped.reason}" for skipped in report.skipped]
