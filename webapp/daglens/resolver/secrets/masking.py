"""Masks a project's secrets in values, messages and source files."""

from collections.abc import Collection, Iterator, Sequence

from ..model import Step, Workflow, group_by_family
from ..regex import compile_lazy_pattern
from ..sources import Source
from ..values import ABSENT, Override, Span, TextFragment, Value, make_named_tuple
from .key_rules import GENERIC_KEY_ROLES, KeyRoles, get_scalar_text
from .names import is_secret_name
from .policy import DEFAULT_MASK_POLICY, MaskPolicy
from .ranges import MASK, TextRange, mask_ranges, merge_ranges
from .source_masking import find_source_secrets, mask_source
from .span_index import SecretSpanIndex, find_substring_ranges, iter_fragment_ranges

#: Quoted text in a message that looks like a key or an enum value.
_KEYWORD = compile_lazy_pattern(r"[a-z_.$]{1,30}|<nil>|.{1,2}")
#: The suffix of a step key that repeats an earlier one.
_REPEATED_KEY_SUFFIX = compile_lazy_pattern(r"~([1-9]\d{0,5})\Z")
_LAST_WORD = compile_lazy_pattern(r"""(?<![^\s"'=])([^\s"'=…]{4,}+)…\Z""")
_MAX_LAST_WORD_LENGTH = 100
#: Only this prefix of a secret input is compared with the quoted text in messages.
_MAX_COMPARED_SECRET_LENGTH = 2_000


class Secrets:
    """The masker for one project.

    The constructor mutates `workflows`: it masks step labels and re-indexes steps whose names contain a secret.
    With `parts`, the maskers that have done so already, it mutates nothing.
    """

    def __init__(
        self,
        sources: Collection[Source],
        workflows: Sequence[Workflow],
        key_roles: KeyRoles = GENERIC_KEY_ROLES,
        policy: MaskPolicy = DEFAULT_MASK_POLICY,
        parts: Sequence["Secrets"] = (),
    ) -> None:
        self.policy = policy
        documents = (document for source in sources for document in source.documents)
        self._index = SecretSpanIndex(documents, key_roles, policy)
        self._mark_secret_inputs(workflows)
        base_files = frozenset(path for workflow in workflows for path in workflow.bases)
        self._index.propagate_secrets(base_files, _iter_unindexed_texts(sources, workflows))
        #: By the span of a problem in a template: the secret inputs, in lower case, that its message may quote.
        self._secret_inputs_by_span: dict[Span | None, set[str]] = {}
        #: Maps each step name that contains a secret to its masked form. Any value or message may repeat the name.
        self._masked_step_names: dict[str, str] = {}
        self._unmasked_step_keys: dict[Step, str] = {}
        #: The strings that `mask_text` has returned unchanged. Most are keys, which every step repeats.
        self._public_texts: set[str] = set()
        for part in parts:
            self._masked_step_names |= part._masked_step_names
            self._unmasked_step_keys |= part._unmasked_step_keys
        for workflow in workflows:
            for step in workflow.walk():
                if step.expansions and step.problems:
                    self._record_secret_inputs(step)
            if not parts:
                self._mask_step_names(workflow)

    @property
    def known_secrets(self) -> frozenset[str]:
        """The unmasked values that are masked wherever they occur."""
        return self._index.known_secrets.values

    def _mark_secret_inputs(self, workflows: Sequence[Workflow]) -> None:
        """Let each engine family mark its secret inputs."""
        for family_workflows in group_by_family(workflows):
            family_workflows[0].engine.mark_secret_inputs(self._index, family_workflows)

    def _record_secret_inputs(self, step: Step) -> None:
        """Record the secret inputs of `step` for each of its problems that may come from rendering a template."""
        secret_inputs = set()
        for expansion in step.expansions:
            for node in expansion.inputs.walk():
                if self.find_secret_ranges(node):
                    secret_inputs.add(get_scalar_text(node)[:_MAX_COMPARED_SECRET_LENGTH].lower())
        if not secret_inputs:
            return
        for problem in step.problems:
            source_value = self._index.values_by_span.get(problem.span)
            if problem.span and (source_value is None or "{{" in source_value.text):
                self._secret_inputs_by_span.setdefault(problem.span, set()).update(secret_inputs)

    def _mask_step_names(self, workflow: Workflow) -> None:
        """Mask the step labels and keys of `workflow` in place, because they appear in every page and URL."""
        masked_names = {}
        for step in workflow.walk():
            if step.label:
                step.label = self._mask_label(step.label)
            if secret_ranges := self._find_step_name_secrets(step):
                masked_name = mask_ranges(step.name, secret_ranges)
                step.label = masked_name
                masked_names[step] = masked_name
                self._masked_step_names[step.name] = masked_name
        if masked_names:
            self._unmasked_step_keys |= {step: step.key for step in workflow.walk()}
            workflow.index_steps(lambda step: masked_names.get(step, step.name))

    def _mask_label(self, label: str) -> str:
        """Mask `label`. If it is truncated, its last word may be the start of a secret."""
        last_word = _LAST_WORD.search(label[-_MAX_LAST_WORD_LENGTH:]) if label.endswith("…") else None
        if last_word and self._index.known_secrets.has_prefix(last_word[1]):
            label = label.removesuffix(last_word[0]) + MASK
        return mask_ranges(label, self._index.find_secrets(label))

    def find_stored_step(self, workflow: Workflow, stored_key: str) -> Step | None:
        """Return the step of `workflow` that had `stored_key` when other parts of its name were masked, or none was.

        Never pass a key from a request: a match would confirm a guess of the masked text.
        """
        if stored_key in workflow.steps_by_key:
            return workflow.steps_by_key[stored_key]
        pattern, number = stored_key, 1
        if MASK in stored_key and (suffix := _REPEATED_KEY_SUFFIX.search(stored_key)):
            pattern, number = stored_key[: suffix.start()], int(suffix[1])
        steps = [
            step for step in workflow.walk() if _can_mask_to(self._unmasked_step_keys.get(step, step.key), pattern)
        ]
        return steps[number - 1] if len(steps) >= number else None

    def _find_step_name_secrets(self, step: Step) -> list[TextRange]:
        if not step.name_fragments:
            return self._index.find_secrets(step.name)
        return self.find_secret_ranges(Value(step.name, step.name_origin or ABSENT.origin, (), step.name_fragments))

    def find_secret_ranges(self, value: Value) -> list[TextRange]:
        """Return the sorted, disjoint ranges to mask in the text of the scalar `value`."""
        return self._index.find_secret_ranges(value)

    def find_text_ranges(self, text: str) -> list[TextRange]:
        """Return the sorted, disjoint ranges to mask in the code or data `text`, which has no origin."""
        return self._index.find_secrets(text)

    def find_prose_ranges(self, text: str) -> list[TextRange]:
        """Return the sorted, disjoint ranges to mask in the sentences `text`."""
        return self._index.complete_ranges(text, self._index.detector.find_secrets(text, is_prose=True))

    def find_source_ranges(self, source: Source) -> list[TextRange]:
        """Return the ranges that `mask_source_lines` masks, in the lines of `source` joined by line feeds."""
        return find_source_secrets(source, self._index)

    def mask(self, value: Value) -> Value:
        """Return `value` with secrets replaced by `MASK`, in keys and overridden values too."""
        data = value.data
        origin = value.origin
        overrides = value.overrides
        if overrides:
            overrides = tuple(Override(self.mask(override.value), override.rule) for override in overrides)
        if self._masked_step_names:
            origin = origin._replace(note=self.mask_message(origin.note))
            if value.text in self._masked_step_names:
                return Value(self._masked_step_names[data], origin, overrides)
        if origin.key and origin.key not in self._public_texts:
            masked_key = self.mask_text(origin.key)
            if masked_key != origin.key:
                origin = origin._replace(key=masked_key)
        # Hot path: runs once per displayed node, hence `make_named_tuple`.
        if isinstance(data, dict):
            fields = {self.mask_text(key): self.mask(item) for key, item in data.items()}
            return make_named_tuple(Value, (fields, origin, overrides, ()))
        if isinstance(data, list):
            return make_named_tuple(Value, ([self.mask(item) for item in data], origin, overrides, ()))
        secret_ranges = self._index.find_secret_ranges(value)
        if not secret_ranges:
            is_unchanged = origin is value.origin and not overrides
            return value if is_unchanged else make_named_tuple(Value, (data, origin, overrides, value.fragments))
        text = get_scalar_text(value)
        fragments = _mask_fragments(text, value.fragments, secret_ranges)
        return Value(mask_ranges(text, secret_ranges), origin, overrides, fragments)

    def mask_text(self, text: str) -> str:
        """Mask a string that has no origin, such as a map key, using the detectors and the masked step names."""
        if text in self._public_texts:
            return text
        if text in self._masked_step_names:
            return self._masked_step_names[text]
        if secret_ranges := self._index.find_secrets(text):
            return mask_ranges(text, secret_ranges)
        self._public_texts.add(text)
        return text

    def mask_message(self, message: str, span: Span | None = None) -> str:
        """Mask `message`, which may quote between backticks a secret from the value at `span`."""
        if "`" not in message:
            return self.mask_text(message)
        masked_parts = []
        for index, part in enumerate(message.split("`")):
            is_quoted = index % 2 == 1
            masked_parts.append(self._mask_quote(part, span) if is_quoted else self.mask_text(part))
        return "`".join(masked_parts)

    def _mask_quote(self, quote: str, span: Span | None) -> str:
        """Mask `quote`, the text between a pair of backticks in a message about `span`."""
        is_truncated = quote.endswith("…")
        if is_truncated and self._masked_step_names:
            return MASK
        source_value = self._index.values_by_span.get(span, ABSENT)
        if quote == (source_value.origin.key or "") or MASK in quote or quote in self._masked_step_names:
            return self.mask_text(quote)
        if self._can_reveal_secret(quote, span, source_value):
            return MASK
        secret_ranges = self._index.find_secrets(quote)
        if get_scalar_text(source_value):
            secret_substrings = self._index.get_secret_substrings(source_value.origin.span)
            if secret_substrings and is_truncated:
                return MASK
            secret_ranges = secret_ranges + find_substring_ranges(quote, secret_substrings)
        return mask_ranges(quote, merge_ranges(secret_ranges))

    def _can_reveal_secret(self, quote: str, span: Span | None, source_value: Value) -> bool:
        """Return whether `quote` may derive from a secret input at `span`, or from an entirely secret `source_value`.

        A quote may be truncated, case-converted or computed. Only a keyword that no secret contains is safe.
        """
        secrets = self._secret_inputs_by_span.get(span, set())
        if not secrets and self._is_entirely_secret(source_value):
            secrets = {get_scalar_text(source_value).lower()}
        # A secret that failed to parse, such as an unquoted `*abc`, is null in the tree but quoted by the message.
        is_unparsed_secret = source_value.data is None and is_secret_name(source_value.origin.key or "")
        if not secrets and not is_unparsed_secret:
            return False
        if not _KEYWORD.fullmatch(quote):
            return True
        lowercase_quote = quote.lower().removesuffix("…")
        return any(lowercase_quote in secret for secret in secrets)

    def _is_entirely_secret(self, value: Value) -> bool:
        return self.find_secret_ranges(value) == [(0, len(get_scalar_text(value)))]

    def mask_source_lines(self, source: Source) -> list[str]:
        """Return the lines of `source` with secrets masked, in comments and unparsed text too."""
        return mask_source(source, self._index)


def _can_mask_to(text: str, masked_text: str) -> bool:
    """Return whether masking some ranges of `text`, or none, gives `masked_text`."""
    if MASK not in masked_text:
        return text == masked_text
    first_part, *middle_parts, last_part = masked_text.split(MASK)
    position = len(first_part)
    for part in middle_parts:
        position = text.find(part, position + 1)
        if position < 0:
            return False
        position += len(part)
    return text.startswith(first_part) and text.endswith(last_part) and position < len(text) - len(last_part)


def _iter_unindexed_texts(sources: Collection[Source], workflows: Sequence[Workflow]) -> Iterator[str]:
    """Yield the displayed text that is not a source value: that of entire files, and what templates rendered."""
    yield from (source.text for source in sources)
    for workflow in workflows:
        for step in workflow.walk():
            if step.expansions:
                yield from (get_scalar_text(node) for value in step.get_all_values() for node in value.walk())


def _mask_fragments(
    text: str, fragments: tuple[TextFragment, ...], secret_ranges: list[TextRange]
) -> tuple[TextFragment, ...]:
    """Return the non-empty masked `fragments` of `text`. They concatenate to the masked text."""
    masked_fragments = []
    for fragment_range, fragment in iter_fragment_ranges(fragments):
        if masked_text := mask_ranges(text, secret_ranges, fragment_range):
            masked_fragments.append(TextFragment(masked_text, fragment.inputs))
    return tuple(masked_fragments)


class _PassthroughSecrets(Secrets):
    """A masker whose `mask*` methods leave secrets visible."""

    def mask(self, value: Value) -> Value:
        return value

    def mask_text(self, text: str) -> str:
        return text

    def mask_message(self, message: str, span: Span | None = None) -> str:
        return message

    def mask_source_lines(self, source: Source) -> list[str]:
        return source.split_lines()


#: Used instead of `Project.secrets` when the user who supplied the files asks to reveal the secrets.
NO_MASKING: Secrets = _PassthroughSecrets((), ())
