"""Choosing the version that a project is compared with."""

from typing import NamedTuple

from daglens.engines.registry import ENGINES

from .projects import ProjectRef, ProjectService

#: The value of the `against` query parameter that selects an upload's files before any edit.
ORIGINAL_UPLOAD_BASELINE = "upload"


class Baseline(NamedTuple):
    """The old side of a comparison. `engine` overrides its bundle's engine, and `title` names it in a sentence."""

    project_ref: ProjectRef
    engine: str | None
    title: str


def find_baseline(
    projects: ProjectService, project_ref: ProjectRef, engine: str | None, against: str | None
) -> Baseline | None:
    """Return the baseline that `against` selects for `project_ref`, or None if there is none.

    `against` is an engine id, a revision number or `ORIGINAL_UPLOAD_BASELINE`. In a review it defaults to the previous
    revision. `engine` is the engine override of `project_ref`, which a baseline with other files also uses.
    """
    if against in ENGINES:
        return Baseline(project_ref, against, ENGINES[against].title)
    member = project_ref.member
    if member and (against or project_ref.revision > 1):
        revision_ref = projects.get_revision_ref(member.review, against or project_ref.revision - 1, member)
        return Baseline(revision_ref, engine, f"revision {revision_ref.version}")
    if project_ref.can_edit and against == ORIGINAL_UPLOAD_BASELINE:
        return Baseline(projects.get_original_upload_ref(project_ref), engine, "the files as uploaded")
    return None
