"""Recipe, a minimal engine that exists only to test the `Engine` interface.

A recipe has `stages`. Each stage has a `title`, may list stages to wait for in `after`, and inherits from `shared`.
"""

from daglens.analysis.lint.finding import FindingLocation, build_warning
from daglens.resolver.engine import Engine
from daglens.resolver.explanation import Explanation, ExplanationRow, ExplanationSection
from daglens.resolver.generic_yaml import GenericYamlReader
from daglens.resolver.lint_rules import LintRule
from daglens.resolver.merge import overlay_fields, override_value
from daglens.resolver.model import Edge, EdgeReason, Step, Workflow
from daglens.resolver.validators import report_unknown_key
from daglens.resolver.values import Layer

STAGE_KEYS = ("title", "after", "method", "minutes")
MAX_MINUTES = 120


class RecipeReader(GenericYamlReader):
    def get_layer(self, root_key):
        return Layer.DEFAULTS if root_key == "shared" else Layer.CALL_SITE


class RecipeLoader:
    def __init__(self, collector):
        self._collector = collector

    def load(self, sources):
        return [self._load_recipe(source) for source in sources]

    def _load_recipe(self, source):
        collector = self._collector.create_isolated()
        root = RecipeReader(source, collector).read()[0].root
        stages = [build_stage(stage, root.get("shared"), collector) for stage in root.get("stages").items]
        self._collector.extend(collector.problems)
        return Workflow(
            id=source.path,
            file=source.path,
            name=root.get("recipe").text,
            engine=ENGINE,
            origin=root.origin,
            values={},
            steps=stages,
            edges=build_edges(stages),
            problems=collector.problems,
        )


def build_stage(stage, shared, collector):
    for key, value in stage.fields.items():
        if key not in STAGE_KEYS:
            report_unknown_key(key, value, collector, "a stage", STAGE_KEYS)
    values = overlay_fields(
        shared.fields, stage.fields, lambda key, lower, upper: override_value(lower, upper, "The stage's value wins.")
    )
    title = values.pop("title")
    return Step(title.text, stage.origin, "stage", values, name_origin=title.origin)


def build_edges(stages):
    stages_by_name = {stage.name: stage for stage in stages}
    return [
        Edge(stages_by_name[name.text], stage, EdgeReason.DEPENDS, "Listed in `after`.", name.origin.span)
        for stage in stages
        if "after" in stage.values
        for name in stage.values["after"].items
    ]


def check_slow_stage(context):
    message = build_warning(f"This stage takes over {MAX_MINUTES} minutes.", "Split it.")
    for workflow in context.workflows:
        for stage in workflow.steps:
            if stage.values["minutes"].data > MAX_MINUTES:
                yield message, FindingLocation(stage.values["minutes"].origin.span, workflow, stage, "minutes")


class RecipeEngine(Engine):
    id = family = "recipe"
    title = "Recipe"
    required_keys = ("recipe", "stages")
    entry_keys = ("stages",)
    compared_keys = ("minutes",)

    def create_loader(self, bases, collector, *, is_requested):
        return RecipeLoader(collector)

    def explain(self, workflow, step):
        rows = [ExplanationRow(key, value) for key, value in (step or workflow).values.items()]
        return Explanation([], [ExplanationSection("Stage", rows)])

    def get_lint_rules(self):
        return [LintRule("slow-stage", "A stage that takes too long", check_slow_stage)]


ENGINE = RecipeEngine()
