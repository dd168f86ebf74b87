"""How two versions of a Cannectors pipeline are compared."""

from collections.abc import Hashable

from daglens.resolver.diff_rules import DiffRules, DiffStrategy
from daglens.resolver.model import Step
from daglens.resolver.values import ABSENT


class CannectorsDiffStrategy(DiffStrategy):
    """Cannectors' diff rules. `Step.name` is only the path of a module, such as `filters.0.else.1`."""

    step_rules = DiffRules(
        unordered_paths=frozenset({"retry.retryableStatusCodes", "success.statusCodes", "tags"}),
        flattened_paths=frozenset({"retry", "cache", "success"}),
    )
    root_rules = DiffRules(excluded_keys=frozenset({"defaults"}), unordered_paths=frozenset({"tags"}))
    # A pipeline's `id` defaults to its `name`.
    derived_root_keys = frozenset({"id"})

    id_key = "id"
    type_key = "type"
    enabled_key = "enabled"
    non_content_keys = frozenset({"id", "name"})
    example_keys = ("script", "endpoint", "query", "expression", "mappings")
    fixed_step_keys = ("input", "output")
    sink_kinds = frozenset({"drop"})

    def get_explicit_name(self, step: Step) -> str:
        """Return the module's `name`, or else its `id`, or else ""."""
        return step.values.get("name", ABSENT).text or step.values.get("id", ABSENT).text

    def get_match_context(self, step: Step) -> Hashable:
        """Return the module's explicit name, its nesting depth, and whether it is directly in an `else` branch."""
        parent_path = step.name.rpartition(".")[0]
        return self.get_explicit_name(step), step.depth, parent_path.endswith(".else")


DIFF_STRATEGY = CannectorsDiffStrategy()
