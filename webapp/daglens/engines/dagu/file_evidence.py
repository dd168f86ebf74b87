"""Scores a file as a Dagu workflow, by weighing the keys that Dagu has against those that it lacks."""

import posixpath
import re
from collections.abc import Collection
from itertools import islice

from daglens.resolver.evidence import UNRELATED_SCORE, ContentEvidence, KeyVocabulary, PathEvidence
from daglens.resolver.outline import BlockOutline, find_block_outline, iter_list_outlines
from daglens.resolver.regex import compile_lazy_pattern
from daglens.resolver.root_keys import get_root_keys
from daglens.resolver.sources import Source

from .discovery import is_test_file
from .profiles import PROFILES, Profile, to_word_set

_ROOT_KEYS = KeyVocabulary(
    [*(key for profile in PROFILES.values() for key in profile.root_keys), "precondition", "functions", "handlers"]
)
_STEP_KEYS = KeyVocabulary(
    [*(key for profile in PROFILES.values() for key in profile.step_keys), "executor", "dir", "precondition"]
)
_STEPS_KEY = KeyVocabulary(["steps"])
#: The step keys by which a list is recognized as steps even if it is not under `steps`.
_COMMAND_KEYS = to_word_set("run command script call action")
#: The step keys that say what a step runs. `cmd` is a common mistake.
_EXECUTION_KEYS = KeyVocabulary([*_COMMAND_KEYS, "type", "exec", "executor", "parallel", "foreach", "cmd"])
#: Root and step keys that other tools rarely have.
_DISTINCTIVE_KEYS = KeyVocabulary(
    """schedule depends handler_on retry_policy repeat_policy continue_on preconditions mail_on mail_on_error error_mail
    timeout_sec max_active_steps max_active_runs hist_retention_days skip_if_successful catchup_window overlap_policy
    worker_selector signal_on_stop step_types dotenv log_output""".split()
)
#: Root keys that describe one workflow, which a base file has no use for.
_IDENTITY_KEYS = KeyVocabulary("name description schedule".split())
_TYPE_DEFINITION_KEYS = ("step_types", "actions")
#: Other tools' keys that a Dagu author may also write out of habit.
_HABITUAL_KEYS = KeyVocabulary("image args commands depends_on uses when parameters".split())
#: Keys that mark the CI and cluster formats which also have `steps`.
_FOREIGN_KEYS = to_word_set(
    """apiVersion kind cwlVersion displayName checkout pool waitFor entrypoint substitutions logsBucket label agents
    plugins runs-on"""
)
_MAX_ASSESSED_KEYS = 60

_TEST_FILE_EVIDENCE = PathEvidence(UNRELATED_SCORE, "A Dagu test file, which is never scheduled")
#: The first pattern that matches a path gives its evidence.
_PATH_EVIDENCE = {
    compile_lazy_pattern(pattern, re.IGNORECASE): evidence
    for pattern, evidence in {
        r"(^|[/.])(cloudbuild|azure-pipelines?|drone|woodpecker|buildkite|codefresh)\b[^/]*(/[^/]*)?\Z": PathEvidence(
            -5, "Named like a CI service's configuration"
        ),
        r"(^|/)calendars/[^/]*\Z": PathEvidence(-1, "In Dagu's directory of calendars"),
        r"(^|/)dags/(skills|a2a)/": PathEvidence(-2, "In a directory that Dagu does not search for workflows"),
        r"(^|/)\.?(dags|dagu)/([^/]*/)?[^/]*\Z": PathEvidence(1),
        r"(^|/)\.[^/.][^/]*(/[^/]*)?\Z": PathEvidence(-1),
    }.items()
}
_ANCHOR_KEY_PATTERN = compile_lazy_pattern(r"^([\w-]++):[ \t]*+&", re.MULTILINE)
_UNINDENTED_STEPS_PATTERN = compile_lazy_pattern(r"^steps\b", re.MULTILINE)
_STEP_ITEM_PATTERN = compile_lazy_pattern(
    rf"^( {{0,4}}|\t)- +(?:id|name|{'|'.join(sorted(_COMMAND_KEYS))}):", re.MULTILINE
)
_CALLED_TYPE_PATTERN = compile_lazy_pattern(r"""\b(?:type|action)["']?[ \t]*+:[ \t]*+["']?([\w.-]++)""")


def assess_path(path: str, profile: Profile) -> PathEvidence:
    """Return the evidence of the file name in `path` and of its nearest directories."""
    if is_test_file(path, profile.runtime):
        return _TEST_FILE_EVIDENCE
    return next((evidence for pattern, evidence in _PATH_EVIDENCE.items() if pattern.search(path)), PathEvidence())


def assess_content(source: Source) -> ContentEvidence:
    """Return the evidence of the root keys and the step keys of `source`."""
    root_keys = sorted(get_root_keys(source))
    steps_key = next((key for key in root_keys if key.lower() == "steps"), None)
    ignored_keys = {steps_key}
    if steps_key and "&" in source.text:  # A key that only holds an anchor says nothing about the format.
        ignored_keys.update(_ANCHOR_KEY_PATTERN.findall(source.text))
    root_keys = list(islice((key for key in root_keys if key not in ignored_keys), _MAX_ASSESSED_KEYS))
    known_keys, unknown_keys = _partition_keys(root_keys, _ROOT_KEYS)
    steps, position_score = _find_steps(source, steps_key, root_keys, unknown_keys)
    known_keys.discard("steps")
    if steps is None:
        return _assess_settings(known_keys, unknown_keys)

    step_keys = sorted(set().union(*steps.entries.values()))[:_MAX_ASSESSED_KEYS]
    known_step_keys, unknown_step_keys = _partition_keys(step_keys, _STEP_KEYS)
    foreign_keys = sorted(dict.fromkeys([*unknown_keys, *unknown_step_keys]), key=_get_key_penalty, reverse=True)
    score = _score_steps(steps, has_known_key=bool(known_step_keys)) - sum(map(_get_key_penalty, foreign_keys))
    score += position_score + 2 * sum(key in _DISTINCTIVE_KEYS for key in known_keys | known_step_keys)
    exact_key_count = sum(key in _ROOT_KEYS for key in root_keys)
    score += min(max(exact_key_count - len(unknown_keys), 0), 2)
    if posixpath.splitext(source.path)[1].lower() == ".json":  # Dagu lists only YAML files.
        score -= 2
    return ContentEvidence(score, tuple(foreign_keys), has_steps=bool(steps.entries))


def list_defined_types(source: Source) -> set[str]:
    """Return the names of the custom types and actions that `source` defines."""
    outlines = [find_block_outline(source.text, key) for key in _TYPE_DEFINITION_KEYS if key in get_root_keys(source)]
    return {name for outline in outlines if outline for name in outline.entries if isinstance(name, str)}


def list_called_types(source: Source) -> set[str]:
    """Return the types and actions that `source` names and does not define, built-in ones included."""
    return set(_CALLED_TYPE_PATTERN.findall(source.text)) - list_defined_types(source)


def _partition_keys(keys: Collection[str], vocabulary: KeyVocabulary) -> tuple[set[str], list[str]]:
    """Return the folded keys of `vocabulary` that `keys` spell or misspell, and the other `keys`."""
    known_keys: set[str] = set()
    unknown_keys = []
    for key in keys:
        intended_key = vocabulary.find_intended_key(key)
        if intended_key and (key in vocabulary or _get_key_penalty(key) == 1):
            known_keys.add(intended_key)
        else:
            unknown_keys.append(key)
    return known_keys, unknown_keys


def _get_key_penalty(unknown_key: str) -> int:
    if unknown_key in _FOREIGN_KEYS:
        return 5
    return 2 if unknown_key in _HABITUAL_KEYS else 1


def _find_steps(
    source: Source, steps_key: str | None, root_keys: list[str], unknown_keys: list[str]
) -> tuple[BlockOutline | None, int]:
    """Return the steps of `source`, or None, and a score for where they are.

    Without the root key `steps_key`, that key may be misspelled, lack its colon, be indented or be absent.
    """
    if key := steps_key or next(filter(_STEPS_KEY.find_intended_key, root_keys), None):
        return find_block_outline(source.text, key) or BlockOutline({}), 0
    if _UNINDENTED_STEPS_PATTERN.search(source.text):
        return find_block_outline(source.text, "steps"), 0
    if len(unknown_keys) > 1:
        return None, 0
    nested_steps = find_block_outline(source.text, "steps")
    if nested_steps and unknown_keys:  # Many other tools nest their steps.
        return None, 0
    if nested_steps and set(root_keys).isdisjoint(_TYPE_DEFINITION_KEYS):  # A template can have `steps` too.
        return nested_steps, 0
    for outline in iter_list_outlines(source.text, _STEP_ITEM_PATTERN):
        if any(keys & _COMMAND_KEYS for keys in outline.entries.values()):
            return outline, -2 if root_keys else -3  # A bare list is also Ansible's format.
    return None, 0


def _has_execution_keys(steps: BlockOutline) -> bool:
    """Return True if at least half of `steps` have a key that says what they run."""
    execution_keys = set(filter(_EXECUTION_KEYS.find_intended_key, set().union(*steps.entries.values())))
    runnable_count = sum(not execution_keys.isdisjoint(keys) for keys in steps.entries.values())
    return runnable_count > 0 and 2 * runnable_count >= len(steps.entries)


def _score_steps(steps: BlockOutline, *, has_known_key: bool) -> int:
    """Score the shape of `steps`. `has_known_key` is True if any step has one of Dagu's keys."""
    if steps.is_scalar:
        return -1
    if _has_execution_keys(steps):
        return 3
    if not steps.entries:
        return 1
    if steps.is_list and not any(steps.entries.values()):  # Each string is a command.
        return 2
    return 1 if has_known_key else -1


def _assess_settings(known_keys: set[str], unknown_keys: list[str]) -> ContentEvidence:
    """Assess a file without steps, which is an unfinished workflow, a base file or another tool's file."""
    if len(known_keys) <= len(unknown_keys) or any(key in _FOREIGN_KEYS for key in unknown_keys):
        return ContentEvidence(UNRELATED_SCORE, tuple(unknown_keys))
    if not any(key in _IDENTITY_KEYS for key in known_keys):
        return ContentEvidence(UNRELATED_SCORE, tuple(unknown_keys), is_base_candidate=True)
    distinctive_count = sum(key in _DISTINCTIVE_KEYS for key in known_keys)
    score = 2 * ("schedule" in known_keys) + (len(known_keys) > 2) - 2 * len(unknown_keys) - 1
    return ContentEvidence(score, tuple(unknown_keys), is_base_candidate=score < 1 <= distinctive_count)
