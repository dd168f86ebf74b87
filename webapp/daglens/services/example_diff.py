"""Adds the changed Markdown examples of two versions to their projects, so that one diff covers both."""

from collections.abc import Sequence
from dataclasses import replace

from daglens.engines.registry import SECRET_KEY_ROLES
from daglens.markdown.versions import PageVersion, load_changed_examples
from daglens.resolver.problems import deduplicate_problems
from daglens.resolver.project import Project
from daglens.resolver.secrets import MaskPolicy, Secrets

from .jobs import run_job


def add_changed_examples(
    old: Project, new: Project, old_version: PageVersion, new_version: PageVersion
) -> tuple[Project, Project]:
    """Return copies of `old` and `new` with the examples that can differ between the two versions that they are from.

    Raise `LimitError` if the pages exceed a limit.
    """
    if old.limit_error or new.limit_error or not (old_version.bundle.page_paths or new_version.bundle.page_paths):
        return old, new
    files = {**old_version.bundle.files, **new_version.bundle.files}
    versions = _add_known_secrets(old_version, old), _add_known_secrets(new_version, new)
    old_examples, new_examples = run_job(files, load_changed_examples, *versions)
    if not (old_examples or new_examples):
        return old, new
    # The graph of an example has the steps of both versions, and is masked as the new one.
    old_secrets = [secret for project in old_examples for secret in project.secrets.known_secrets]
    new_policy = new.secrets.policy.with_known_secrets(old_secrets)
    return _combine_projects(old, old_examples, old.secrets.policy), _combine_projects(new, new_examples, new_policy)


def _add_known_secrets(version: PageVersion, project: Project) -> PageVersion:
    policy = version.bundle.mask_policy.with_known_secrets(project.secrets.known_secrets)
    return version._replace(bundle=replace(version.bundle, mask_policy=policy))


def _combine_projects(project: Project, examples: Sequence[Project], policy: MaskPolicy) -> Project:
    """Return `project` with the sources, workflows and problems of `examples`, all masked with `policy`."""
    parts = [project, *examples]
    sources = dict(project.sources)
    for example in examples:
        sources |= {path: source for path, source in example.sources.items() if path not in sources}
    workflows = [workflow for part in parts for workflow in part.workflows]
    return replace(
        project,
        sources=sources,
        workflows=workflows,
        problems=deduplicate_problems([problem for part in parts for problem in part.problems]),
        unread_example_warnings=tuple(warning for part in parts for warning in part.unread_example_warnings),
        secrets=Secrets(sources.values(), workflows, SECRET_KEY_ROLES, policy, parts=[part.secrets for part in parts]),
    )
