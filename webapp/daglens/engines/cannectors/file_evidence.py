"""Scores a file as a Cannectors pipeline. Many tools have `input` or `output`, but few give them a `type`."""

from functools import cache

from daglens.resolver.evidence import UNRELATED_SCORE, ContentEvidence, KeyVocabulary
from daglens.resolver.outline import BlockOutline, find_block_outline
from daglens.resolver.root_keys import get_root_keys
from daglens.resolver.sources import Source

from .layers import MODULE_KEYS, WRAPPER_KEY

_MAX_ASSESSED_KEYS = 60


@cache
def _load_vocabularies() -> tuple[KeyVocabulary, KeyVocabulary]:
    """Return the root keys and the keys of modules. A project without a pipeline never imports the schemas."""
    from .catalog import STEP_KEYS
    from .schema import ROOT_SCHEMA

    return KeyVocabulary([*ROOT_SCHEMA.keys, WRAPPER_KEY, "$schema"]), KeyVocabulary([*STEP_KEYS, "type"])


def assess_content(source: Source) -> ContentEvidence:
    """Return the evidence of the root keys of `source` and of the keys of its modules."""
    root_keys = get_root_keys(source)
    if root_keys.isdisjoint((*MODULE_KEYS, WRAPPER_KEY)):
        return ContentEvidence(UNRELATED_SCORE)
    known_root_keys, _ = _load_vocabularies()
    intended_keys = {key: known_root_keys.find_intended_key(key) for key in sorted(root_keys)[:_MAX_ASSESSED_KEYS]}
    foreign_keys = tuple(key for key, intended_key in intended_keys.items() if intended_key is None)
    score = -len(foreign_keys)
    for key, intended_key in intended_keys.items():
        if intended_key in (*MODULE_KEYS, WRAPPER_KEY):
            score += _score_block(intended_key, find_block_outline(source.text, key) or BlockOutline({}))
    if {"input", "output"} <= set(intended_keys.values()):
        score += 1
    if "name" not in intended_keys.values() and WRAPPER_KEY not in root_keys:
        score -= 2
    return ContentEvidence(score, foreign_keys)


def _score_block(root_key: str, block: BlockOutline) -> int:
    """Score the value of `root_key`, which is one of `MODULE_KEYS` or `WRAPPER_KEY`."""
    if root_key == WRAPPER_KEY:
        return 2 * len(block.entries.keys() & MODULE_KEYS) - 1
    if root_key == "filters":
        return int(any("type" in keys for keys in block.entries.values()))
    if block.is_scalar or block.is_list:
        return -1
    _, module_keys = _load_vocabularies()
    known_count = sum(bool(module_keys.find_intended_key(str(key))) for key in block.entries)
    if 2 * known_count < len(block.entries):
        return -1
    return 2 if "type" in block.entries else 0
