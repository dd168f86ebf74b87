"""The form of a scenario in a URL, such as `load=fail,code:load=3,param:MODE=full`.

It is a list of `name=value` entries, and each field of the what-if forms has the name of one. `%`, `,` and, in a
name, `=` are percent-encoded.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from enum import StrEnum
from typing import NamedTuple, Self
from urllib.parse import unquote

from daglens.resolver.problems import format_list, quote_code
from daglens.resolver.simulation import Scenario, StepScenario

from .errors import InputError

#: The text of a scenario without entries.
EMPTY_SCENARIO = "on"
#: The target of an entry about the workflow's own preconditions.
WORKFLOW_TARGET = "."
MAX_EXIT_CODE = 255
MAX_FAILED_ATTEMPTS = 1_000
MAX_DURATION_SECONDS = 10**9

_PHRASES_BY_OUTCOME = {"fail": "fails", "timeout": "times out", "skip": "is skipped", "succeed": "succeeds"}


class EntryKind(StrEnum):
    """What an entry sets. Its name is the kind, a colon and the target. `STEP` is omitted unless that is ambiguous."""

    STEP = "step"
    CODE = "code"
    ATTEMPTS = "attempts"
    VALUE = "value"
    STDOUT = "stdout"
    OUTPUT = "output"
    REPEAT = "repeat"
    SECONDS = "seconds"
    PARAM = "param"


_KINDS = frozenset(kind.value for kind in EntryKind)
#: The entries of one step by kind. That of an output is keyed by the output's name, after a dot.
_StepEntries = dict[str, str]


def format_entry_name(kind: str, target: str) -> str:
    """Return the name of an entry. The `target` of an output is the step's key, a dot and the output's name."""
    is_bare = kind == EntryKind.STEP and not (":" in target and target.partition(":")[0] in _KINDS)
    return _escape_text(target if is_bare else f"{kind}:{target}").replace("=", "%3D")


def _escape_text(text: str) -> str:
    return text.replace("%", "%25").replace(",", "%2C")


def _split_entry_name(name: str) -> tuple[str, str]:
    """Return the key of an entry in `_StepEntries`, and its step or parameter."""
    kind, separator, target = unquote(name).partition(":")
    if not separator or kind not in _KINDS:
        return EntryKind.STEP, unquote(name)
    if kind == EntryKind.OUTPUT:
        target, _, output_name = target.rpartition(".")
        return f".{output_name}", target
    return kind, target


class ScenarioFact(NamedTuple):
    """What a scenario says about one step or parameter, and the text of the scenario without it."""

    description: str
    remaining_text: str


class ScenarioQuery(NamedTuple):
    """The decoded value of each entry, by its encoded name."""

    entries: Mapping[str, str]

    @classmethod
    def parse(cls, text: str) -> Self:
        """Read any `text`. Mistakes are reported by `build_scenario`."""
        pairs = (entry.partition("=") for entry in text.split(",") if entry not in ("", EMPTY_SCENARIO))
        return cls({name: unquote(value) for name, _, value in pairs})

    def format(self) -> str:
        """Return the text that `parse` reads."""
        return ",".join(f"{name}={_escape_text(value)}" for name, value in self.entries.items()) or EMPTY_SCENARIO

    def get(self, kind: str, target: str) -> str:
        """Return the value of an entry, or "" if there is none."""
        return self.entries.get(format_entry_name(kind, target), "")

    def update(self, values: Mapping[str, str]) -> Self:
        """Return a copy with `values` set by name. An empty value removes its entry."""
        return type(self)({name: value for name, value in {**self.entries, **values}.items() if values.get(name) != ""})

    def _group_entries(self) -> tuple[dict[str, _StepEntries], dict[str, str]]:
        """Return the entries of each step, and the value of each parameter."""
        steps: defaultdict[str, _StepEntries] = defaultdict(dict)
        params = {}
        for name, value in self.entries.items():
            key, target = _split_entry_name(name)
            if key == EntryKind.PARAM:
                params[target] = value
            else:
                steps[target][key] = value
        return steps, params

    def build_scenario(self) -> tuple[Scenario, list[str]]:
        """Return the scenario, and a message for each step that is left out because an entry is invalid."""
        entries_by_step, params = self._group_entries()
        steps, messages = {}, []
        for target, entries in entries_by_step.items():
            try:
                steps[target] = _build_step_scenario(entries)
            except InputError as error:
                messages.append(f"{quote_code(target)} is left out of the scenario: {error}")
        is_skipped = WORKFLOW_TARGET in steps and steps.pop(WORKFLOW_TARGET).skip
        return Scenario(params=params, steps=steps, precondition=not is_skipped), messages

    def iter_facts(self) -> Iterator[ScenarioFact]:
        """Yield what the scenario says about each step, and then about each parameter."""
        entries_by_step, params = self._group_entries()
        for target, entries in entries_by_step.items():
            description = f"{quote_code(target)} {', '.join(_describe_entries(entries)) or 'succeeds'}"
            if target == WORKFLOW_TARGET:
                description = "The workflow's precondition is not met"
            names = (name for name in self.entries if _is_step_entry(name, target))
            yield ScenarioFact(description, self.update(dict.fromkeys(names, "")).format())
        for name, value in params.items():
            remaining_query = self.update({format_entry_name(EntryKind.PARAM, name): ""})
            yield ScenarioFact(quote_code(f"{name}={value}"), remaining_query.format())


def _is_step_entry(name: str, step_key: str) -> bool:
    key, target = _split_entry_name(name)
    return key != EntryKind.PARAM and target == step_key


def _describe_entries(entries: _StepEntries) -> Iterator[str]:
    if outcome := entries.get(EntryKind.STEP):
        phrase = _PHRASES_BY_OUTCOME.get(outcome, quote_code(outcome))
        if outcome == "fail" and (attempt_count := entries.get(EntryKind.ATTEMPTS)):
            phrase += " once" if attempt_count == "1" else f" {attempt_count[:9]} times"
        if outcome == "fail" and (code := entries.get(EntryKind.CODE)):
            phrase += f" with code {code[:9]}"
        yield phrase
    templates: dict[str, str] = {
        EntryKind.VALUE: "has {}",
        EntryKind.STDOUT: "writes {}",
        EntryKind.REPEAT: "has its repeat condition {}",
        EntryKind.SECONDS: "takes {} s",
    }
    for key, value in entries.items():
        if key.startswith("."):
            yield f"publishes {quote_code(f'{key[1:]}={value}')}"
        elif key in templates:
            yield templates[key].format(quote_code(value))


def _build_step_scenario(entries: _StepEntries) -> StepScenario:
    """Return the scenario of one step. Raise `InputError` if one of its `entries` is invalid."""
    outcome = entries.get(EntryKind.STEP)
    if outcome is not None and outcome not in _PHRASES_BY_OUTCOME:
        raise InputError(f"its outcome must be {format_list(_PHRASES_BY_OUTCOME)}.")
    if entries.get(EntryKind.REPEAT, "met") not in ("met", "unmet"):
        raise InputError("`repeat` must be `met` or `unmet`.")
    exit_codes = [0] if outcome == "succeed" else []
    if outcome == "fail":
        exit_codes = [_parse_number(entries, EntryKind.CODE, 1, MAX_EXIT_CODE) or 1]
        if attempt_count := _parse_number(entries, EntryKind.ATTEMPTS, 1, MAX_FAILED_ATTEMPTS):
            exit_codes = [*exit_codes * attempt_count, 0]
    return StepScenario(
        exit_codes=exit_codes,
        timeout=outcome == "timeout",
        skip=outcome == "skip",
        value=entries.get(EntryKind.VALUE),
        stdout=[entries[EntryKind.STDOUT]] if EntryKind.STDOUT in entries else (),
        outputs={key[1:]: value for key, value in entries.items() if key.startswith(".")} or None,
        repeat_condition=[entries[EntryKind.REPEAT] == "met"] if EntryKind.REPEAT in entries else (),
        duration_sec=_parse_number(entries, EntryKind.SECONDS, 0, MAX_DURATION_SECONDS) or 0,
    )


def _parse_number(entries: _StepEntries, kind: EntryKind, minimum: int, maximum: int) -> int | None:
    text = entries.get(kind)
    if text is None:
        return None
    if not (text.isascii() and text.isdigit() and len(text) <= len(str(maximum)) and minimum <= int(text) <= maximum):
        raise InputError(f"`{kind}` must be a whole number from {minimum} to {maximum:,}.")
    return int(text)
