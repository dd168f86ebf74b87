"""Building the files of a new revision from the latest revision and a draft."""

from dataclasses import replace

from daglens.inputs.bundle import Bundle
from daglens.resolver.problems import quote_code

#: The fields of a `Bundle` that are merged independently of its files.
_SETTINGS = ("engine", "default_engine", "config", "suppressed_ids", "time_zone", "attachments")


class DraftConflictError(Exception):
    """A draft and a later revision changed the same file in different ways. The message is for the user."""


def merge_draft(latest: Bundle, original: Bundle, edited: Bundle) -> Bundle:
    """Return `latest` with the changes from `original` to `edited` applied: a three-way merge of whole files.

    Raise `DraftConflictError` if `latest` has a third version of an edited file.
    """
    files = dict(latest.files)
    for path in dict.fromkeys([*original.files, *edited.files]):
        original_content, edited_content = original.files.get(path), edited.files.get(path)
        if original_content == edited_content:
            continue
        if files.get(path) not in (original_content, edited_content):
            raise DraftConflictError(
                f"{quote_code(path)} has changed in a later revision, and this draft would overwrite that change. "
                "Repeat your edit on the latest revision; this draft is kept."
            )
        if edited_content is None:
            files.pop(path, None)
        else:
            files[path] = edited_content
    base_source = latest if (edited.base, edited.bases_by_file) == (original.base, original.bases_by_file) else edited
    bases_by_file = {path: base for path, base in base_source.bases_by_file.items() if path in files}
    edited_settings = {
        name: getattr(edited, name) for name in _SETTINGS if getattr(edited, name) != getattr(original, name)
    }
    return replace(
        latest,
        files=files,
        base=base_source.base,
        bases_by_file=bases_by_file,
        **edited_settings,
        skipped={path: reason for path, reason in {**latest.skipped, **edited.skipped}.items() if path not in files},
    )
