"""The settings of a bundle that decide its findings: suppressed ids, team rules and severities."""

from daglens.analysis.findings import FindingSettings
from daglens.engines.finding_ids import get_finding_descriptions
from daglens.engines.registry import ENGINES
from daglens.resolver.project import Project

from .bundle import Bundle
from .config import POLICY_KEYS


def build_finding_settings(bundle: Bundle, project: Project) -> FindingSettings:
    """Return the settings of `bundle` for judging `project`, whose own engines come first in suggestions."""
    settings = FindingSettings(get_finding_descriptions, bundle.suppressed_ids, bundle.config)
    if bundle.config is None:
        return settings
    import tomllib

    document = tomllib.loads(bundle.config.text)
    if document.keys().isdisjoint(POLICY_KEYS):
        return settings
    from daglens.analysis.team_rules.parsing import RuleVocabulary, parse_team_policy

    engines = dict.fromkeys([*(workflow.engine for workflow in project.workflows), *ENGINES.values()])
    vocabulary = RuleVocabulary(
        [engine.get_field_catalog() for engine in engines],
        get_finding_descriptions(),
        dict.fromkeys(custom_type.name for workflow in project.workflows for custom_type in workflow.custom_types),
    )
    return settings._replace(policy=parse_team_policy(bundle.config, document, vocabulary))
