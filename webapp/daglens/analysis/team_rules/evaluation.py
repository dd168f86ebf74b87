"""Runs team rules on a project. A value that many steps inherit is judged once, and is one finding."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase

from daglens.resolver.config_file import ConfigFile, matches_any_pattern
from daglens.resolver.field_catalog import FieldCatalog
from daglens.resolver.identity_cache import IdentityCache
from daglens.resolver.limits import Budget, Limit, LimitError
from daglens.resolver.model import HANDLER_KEY_PREFIX, Step, Workflow
from daglens.resolver.problems import Problem, Severity, quote_code
from daglens.resolver.project import Project
from daglens.resolver.secrets import NO_MASKING
from daglens.resolver.values import ABSENT, Span, Value, get_host_path

from ..lint.finding import FindingLocation, LintFinding
from .conditions import SUBJECT, Violation, find_duration_violation, find_violations
from .model import BAD_RULE_ID, DURATION_FIELD, RuleTarget, TeamRule
from .parsing import get_field_tree, has_field

#: Visiting a step costs 1, and so does judging a value or `_CHARACTERS_PER_UNIT` of its text.
RULE_WORK = Limit(2_000_000, "values judged by team rules")
_CHARACTERS_PER_UNIT = 100
_VIOLATION_COST = 10
_MASKED_HINT = "The value is judged with its secret masked. `daglens check` judges the real value."


class RuleRunner:
    """Judges `workflows` of `project`, whose rules are in `config`.

    Unless `can_read_secrets`, rules see masked values only, so that no result depends on a secret.
    """

    def __init__(
        self, project: Project, workflows: Sequence[Workflow], config: ConfigFile, *, can_read_secrets: bool
    ) -> None:
        self._project = project
        self._workflows = workflows
        self._config = config
        self._visible_secrets = NO_MASKING if can_read_secrets else project.secrets
        self._visible_values: IdentityCache[Value] = IdentityCache()
        self._budget = Budget()

    def run(self, rule: TeamRule) -> list[LintFinding]:
        """Return one finding for each line that breaks `rule`, or one error at the rule if it exceeds `RULE_WORK`."""
        locations: defaultdict[tuple[Span, str, bool], dict[FindingLocation, None]] = defaultdict(dict)
        results: IdentityCache[list[Violation]] = IdentityCache()
        try:
            for workflow, step, catalog in self._iter_owners(rule):
                for violation in self._evaluate_owner(rule, workflow, step, catalog, results):
                    self._budget.consume(RULE_WORK, _VIOLATION_COST)
                    span = violation.span or (step or workflow).origin.span or Span.from_position(workflow.file)
                    description = violation.description.replace(SUBJECT, _describe_owner(step))
                    location = FindingLocation(span, workflow, step, rule.field[0])
                    locations[span, description, violation.is_masked][location] = None
        except LimitError:
            message = f"{quote_code(rule.id)} was not run: the rules judge more than {RULE_WORK.maximum:,} values."
            return [LintFinding(Problem(BAD_RULE_ID, Severity.ERROR, rule.span, message, "Narrow the rules."), [])]
        return [LintFinding(_build_problem(rule, *key), list(group)) for key, group in locations.items()]

    def _iter_owners(self, rule: TeamRule) -> Iterator[tuple[Workflow, Step | None, FieldCatalog]]:
        """Yield the steps that `rule` selects, and with None as their step the workflows."""
        for workflow in self._workflows:
            self._budget.consume(RULE_WORK, 1 + len(rule.paths))
            if rule.paths and not matches_any_pattern(
                self._config.get_pattern_path(get_host_path(workflow.file)), rule.paths
            ):
                continue
            catalog = workflow.engine.get_field_catalog()
            for target in rule.targets:
                if rule.field == (DURATION_FIELD,) or has_field(get_field_tree(catalog, target), rule.field):
                    for step in _list_steps(workflow, target):
                        if self._is_selected(rule, workflow, step, catalog):
                            yield workflow, step, catalog

    def _is_selected(self, rule: TeamRule, workflow: Workflow, step: Step | None, catalog: FieldCatalog) -> bool:
        """Return True if the labels and the step types of `rule` select `step`, or `workflow` if it is None."""
        self._budget.consume(RULE_WORK, 1 + len(rule.step_types))
        if rule.step_types and step:
            names = [self._visible_secrets.mask_text(name) for name in catalog.list_step_types(step)]
            if not any(fnmatchcase(name, pattern) for name in names for pattern in rule.step_types):
                return False
        if not rule.labels:
            return True
        labels = [self._get_visible_value(label).text.lower() for label in catalog.list_labels(workflow, step)]
        self._budget.consume(RULE_WORK, len(labels) * len(rule.labels))
        names = labels + [label.partition("=")[0] for label in labels]
        return any(fnmatchcase(name, pattern) for name in names for pattern in rule.labels)

    def _evaluate_owner(
        self,
        rule: TeamRule,
        workflow: Workflow,
        step: Step | None,
        catalog: FieldCatalog,
        results: IdentityCache[list[Violation]],
    ) -> list[Violation]:
        """Return the violations of `step`, or of `workflow` if it is None. `results` caches them for `rule`."""
        if rule.field == (DURATION_FIELD,):
            return self._evaluate_duration(rule, workflow, step, catalog)
        values = catalog.list_values(workflow, step, rule.field[0])
        return [] if values is None else results.get_or_compute(self._evaluate_values, rule, catalog, *values)

    def _evaluate_values(self, rule: TeamRule, catalog: FieldCatalog, *values: Value) -> list[Violation]:
        cost = sum(1 + len(node.text) // _CHARACTERS_PER_UNIT for value in values for node in value.walk())
        self._budget.consume(RULE_WORK, cost)
        visible_values = [self._get_visible_value(value) for value in values]
        # A value is masked once: either before it is judged, or when it is quoted.
        message_secrets = self._project.secrets if self._visible_secrets is NO_MASKING else NO_MASKING
        return find_violations(rule, catalog, visible_values, message_secrets)

    def _get_visible_value(self, value: Value) -> Value:
        if value is ABSENT or self._visible_secrets is NO_MASKING:
            return value
        return self._visible_values.get_or_compute(self._visible_secrets.mask, value)

    def _evaluate_duration(
        self, rule: TeamRule, workflow: Workflow, step: Step | None, catalog: FieldCatalog
    ) -> list[Violation]:
        duration = self._project.get_duration(workflow)
        if duration is None or (step and step not in duration.steps):
            return []
        seconds = duration.steps[step].seconds if step else duration.seconds
        timeout = (step or workflow).values.get(catalog.timeout_key, ABSENT)
        span = timeout.origin.span if timeout.data == seconds else None
        violation = find_duration_violation(rule, math.inf if seconds is None else seconds, span)
        return [violation] if violation else []


def _list_steps(workflow: Workflow, target: RuleTarget) -> Sequence[Step | None]:
    """Return the enabled steps or handlers of `workflow`, with their bodies, or None for the workflow itself."""
    if target is RuleTarget.WORKFLOWS:
        return [None]
    stack = list(reversed(workflow.handlers.values() if target is RuleTarget.HANDLERS else workflow.steps))
    steps = []
    while stack:
        step = stack.pop()
        if not step.is_disabled:
            steps.append(step)
            stack += reversed(step.body)
    return steps


def _describe_owner(step: Step | None) -> str:
    if step is None:
        return "This workflow"
    if step.key.startswith(HANDLER_KEY_PREFIX) and not step.depth:
        return f"The handler {quote_code(step.key.removeprefix(HANDLER_KEY_PREFIX))}"
    return f"The step {quote_code(step.title)}"


def _build_problem(rule: TeamRule, span: Span, description: str, is_masked: bool) -> Problem:
    """Return the problem at `span`. If `rule` has its own message, `description` becomes the hint."""
    hints = [description] if rule.message else []
    if is_masked:
        hints.append(_MASKED_HINT)
    return Problem(rule.id, rule.severity, span, rule.message or description, " ".join(hints))
