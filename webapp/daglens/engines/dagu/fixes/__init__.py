"""Dagu's fix rules."""

from daglens.analysis.fix import hoisting
from daglens.analysis.fix.removal import build_removal_rule

from ..lint.shared_rules import HOIST_STRATEGY, REDUNDANT_OVERRIDE_RULE, REMOVABLE_ROOT_KEYS
from . import chain_type, migration, v1_keys

RULES = (
    migration.RULE,
    build_removal_rule(REDUNDANT_OVERRIDE_RULE, "Remove redundant overrides"),
    v1_keys.RULE,
    chain_type.RULE,
    hoisting.build_base_rule(hoisting.BaseHoistOptions(HOIST_STRATEGY, tuple(REMOVABLE_ROOT_KEYS))),
    hoisting.build_defaults_rule(HOIST_STRATEGY),
)
