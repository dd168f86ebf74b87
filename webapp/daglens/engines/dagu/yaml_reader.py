"""Reads YAML in Dagu's dialect, which differs from both YAML 1.1 and YAML 1.2."""

import math
from functools import cached_property
from typing import Any

from daglens.resolver.merge import override_value
from daglens.resolver.problems import ProblemCollector
from daglens.resolver.regex import compile_lazy_pattern
from daglens.resolver.sources import Source
from daglens.resolver.values import ABSENT, Fields, Layer, Origin, Span, Value
from daglens.resolver.yaml_reader import BaseYamlReader, YamlDocument, YamlNodeContext

from .go_format import to_go_text
from .profiles import Profile
from .yaml_dialect import restore_scalar, rewrite_for_libyaml

MERGE_KEY_RULE = "Dagu applies `<<` in source order, so it overrides the keys above it."

_SCALAR_KEYWORDS: dict[str, Any] = {
    **dict.fromkeys(("", "~", "null", "Null", "NULL")),
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
    **dict.fromkeys((".inf", ".Inf", ".INF"), math.inf),
    **dict.fromkeys(("-.inf", "-.Inf", "-.INF"), -math.inf),
    **dict.fromkeys((".nan", ".NaN", ".NAN"), math.nan),
}
#: Group 1 is the sign. The digits are in one of the groups of `_RADIX_BY_GROUP`.
_INTEGER_PATTERN = compile_lazy_pattern(
    r"([-+]?)(?:0x([0-9a-fA-F]{1,80})|0o?([0-7]{1,80})|0b([01]{1,80})|(0|[1-9][0-9]{0,80}))"
)
_RADIX_BY_GROUP = {2: 16, 3: 8, 4: 2, 5: 10}
_FLOAT_PATTERN = compile_lazy_pattern(r"[-+]?(?:[0-9]++\.[0-9]*+|\.[0-9]++)(?:[eE][-+]?[0-9]++)?")
_FLOW_PAIR_PATTERN = compile_lazy_pattern(r"([^:]+):([^/].*)")
#: A `%YAML` directive, preceded only by blank lines and comments.
_YAML_DIRECTIVE_PATTERN = compile_lazy_pattern(r"(?>[ \t]*(?:#.*)?\r?\n)*+%YAML")
_CORE_TAG_PREFIX = "tag:yaml.org,2002:"

_LAYERS_BY_ROOT_KEY = {
    "steps": Layer.CALL_SITE,
    "handler_on": Layer.CALL_SITE,
    "handleron": Layer.CALL_SITE,
    "defaults": Layer.DEFAULTS,
    "step_types": Layer.TEMPLATE,
    "actions": Layer.TEMPLATE,
}
_ENCODING_DESCRIPTIONS = {"utf-8-sig": "starts with a byte order mark (BOM)", "utf-16": "is saved as UTF-16"}


def parse_plain_scalar(text: str) -> Any:
    """Return the null, boolean, number or string that the unquoted scalar `text` denotes.

    A number that overflows 64 bits remains a string.
    """
    if text in _SCALAR_KEYWORDS:
        return _SCALAR_KEYWORDS[text]
    if text[0] not in "+-.0123456789":
        return text
    digits = text.replace("_", "")
    if match := _INTEGER_PATTERN.fullmatch(digits):
        group_index = match.lastindex or 0
        number = int(match[1] + match[group_index], _RADIX_BY_GROUP[group_index])
        return number if -(2**63) <= number < 2**64 else text
    if _FLOAT_PATTERN.fullmatch(digits) and math.isfinite(float(digits)):
        return float(digits)
    return text


class DaguReader(BaseYamlReader):
    """Reads `source` as the release of `profile` does. `is_base` tells whether it is a base file."""

    special_keys = frozenset({"steps", "env"})

    def __init__(self, source: Source, collector: ProblemCollector, profile: Profile, *, is_base: bool) -> None:
        super().__init__(source, collector)
        self._profile = profile
        self._is_base = is_base
        self._is_rewritten = False
        #: The anchors of the preceding documents, if the profile lets `<<` refer to them.
        self._previous_anchors: dict[str, Value] = {}
        #: The indexes of the documents whose `steps` has an anchor.
        self.anchored_steps_document_indexes: set[int] = set()

    def read(self) -> list[YamlDocument]:
        """Return the documents up to the one at which Dagu stops reading, and report file-level problems."""
        self._check_encoding()
        self._check_yaml_directive()
        documents = super().read()
        ends_with_empty_document = bool(documents) and self.is_last_document(documents[-1])
        if ends_with_empty_document and self.is_complete and not self._is_ignored_document:
            self._check_ignored_text(documents[-1])
        if self._profile.strips_subworkflow_final_newline:
            strips_first = self._profile.strips_main_final_newline and len(documents) > 1 and not self._is_base
            for index, document in enumerate(documents):
                if (index > 0 or strips_first) and document.root is not None:
                    documents[index] = document._replace(root=_strip_final_newline(document.root))
        return documents

    def _check_encoding(self) -> None:
        """Report any encoding other than UTF-8, and a BOM if the profile rejects it."""
        encoding = self.source.encoding
        if encoding == "utf-8" or (encoding == "utf-8-sig" and self._profile.accepts_bom):
            return
        description = _ENCODING_DESCRIPTIONS.get(encoding, f"is saved as {encoding.upper()}")
        message = f"The file {description}, so Dagu will reject it. It is shown as it would load as plain UTF-8."
        self.collector.add_error("encoding", self.source.start_span, message, "Save it as UTF-8 without a BOM.")

    def _check_yaml_directive(self) -> None:
        """Report a leading `%YAML` directive, if the profile rejects it."""
        if not self._profile.rejects_yaml_directives:
            return
        if match := _YAML_DIRECTIVE_PATTERN.match(self.source.text):
            span = Span.from_position(self.source.path, match[0].count("\n") + 1)
            self.collector.add_error("syntax", span, f"{self._profile.title} rejects a `%YAML` line.", "Remove it.")

    def _check_ignored_text(self, empty_document: YamlDocument) -> None:
        """Warn if anything but comments and document markers follows `empty_document`."""
        remaining_lines = self.source.split_lines()[empty_document.line :]
        if any(line.strip() and not line.lstrip().startswith(("#", "---", "...")) for line in remaining_lines):
            span = Span.from_position(self.source.path, empty_document.line)
            message = "Dagu stops reading at two `---` lines with nothing between them, so all below is ignored."
            self.collector.add_warning("ignored-text", span, message, "Remove one `---`.")

    def rewrite_text(self, text: str) -> str:
        """Return `text` without the constructs that only Dagu's parser accepts."""
        rewritten_text = rewrite_for_libyaml(text)
        self._is_rewritten = rewritten_text != text
        return rewritten_text

    def is_last_document(self, document: YamlDocument) -> bool:
        """Return whether `document` is empty, and that makes Dagu stop reading."""
        return document.root is None and (self._is_base or not self._profile.skips_empty_documents)

    def get_layer(self, root_key: str | None) -> Layer:
        """Return the layer of the values under `root_key`. In a base file, it is `BASE` except for templates."""
        layer = _LAYERS_BY_ROOT_KEY.get((root_key or "").lower(), Layer.WORKFLOW)
        return Layer.BASE if self._is_base and layer is not Layer.TEMPLATE else layer

    def parse_scalar(self, text: str, style: str, tag: str | None, origin: Origin, context: YamlNodeContext) -> Any:
        """Return the data of a scalar. A quoted or block scalar is a string; a plain one is typed, without its tabs."""
        if self._is_rewritten:
            text = restore_scalar(text, style)
        if style:
            is_block = style in "|>"
            return text.replace("\n", "\r\n") if is_block and self._preserves_crlf else text
        if "\t" in text:
            text = text.replace("\t", "")
        if tag:
            return _parse_tagged_scalar(text, tag)
        if context.is_in_flow_map and context.is_list_item:
            # Inside braces, Dagu's parser splits a list item at a colon that has no space after it.
            match = _FLOW_PAIR_PATTERN.fullmatch(text)
            if match:
                return {_format_map_key(parse_plain_scalar(match[1])): Value(parse_plain_scalar(match[2]), origin)}
        return parse_plain_scalar(text)

    @cached_property
    def _preserves_crlf(self) -> bool:
        """Whether the file has CRLF line endings and the profile keeps them in block scalars."""
        return self._profile.keeps_carriage_returns and "\r\n" in self.source.text

    def format_key(self, raw_text: str, key: Value) -> str:
        """Return the parsed `key` as a string, ignoring its spelling `raw_text`: `0x10` becomes "16"."""
        return _format_map_key(key.data)

    def apply_merge_key(self, fields: Fields, merged_maps: list[Value]) -> None:
        """Merge `merged_maps` into `fields` in order. Unlike in standard YAML, they override existing keys."""
        self.alias_count += 1
        for merged_map in merged_maps:
            for key, value in merged_map.fields.items():
                fields[key] = override_value(fields[key], value, MERGE_KEY_RULE) if key in fields else value

    def start_document(self) -> None:
        """Reset the anchors, saving them first if the profile allows `<<` across documents."""
        if self.document_index == 0:
            self._previous_anchors = {}
        elif self._profile.allows_cross_document_merge:
            self._previous_anchors |= self.anchors
        super().start_document()

    @property
    def _is_ignored_document(self) -> bool:
        """Whether this is a later document of a base file, which must parse but whose content is not used."""
        return self._is_base and self.document_index > 0

    def find_anchor(self, name: str, key: str | None) -> Value | None:
        """Return the value of the anchor `name` for an alias under `key`. If none exists, clear `is_complete`."""
        if self._is_ignored_document:
            return ABSENT.with_data({})
        value = super().find_anchor(name, key)
        if value is None and key == "<<":
            value = self._previous_anchors.get(name)
        if value is None:
            self.is_complete = False
        return value

    def read_special_entry(self, key: str, event: Any, first_event: Any, context: YamlNodeContext) -> Value:
        """Read the value of the map entry `key`. If the profile rewrites `env` maps, convert an unanchored one."""
        if event.anchor and key == "steps" and context.depth == 1:
            self.anchored_steps_document_indexes.add(self.document_index)
        if key != "env" or not self._profile.rewrites_env_maps or context.is_anchored or event.anchor:
            return self.read_node(event, first_event, key, context)
        initial_alias_count = self.alias_count
        value = self.read_node(event, first_event, key, context)
        if not isinstance(value.data, dict):
            return value
        has_alias = self.alias_count > initial_alias_count
        if has_alias and self._profile.resolves_env_aliases:
            value = _sort_merged_fields_last(value)
        elif has_alias and self.is_complete and not self._is_ignored_document:
            self._report_env_alias(value)
        return _convert_env_map_to_list(value)

    def _report_env_alias(self, env: Value) -> None:
        """Report the first alias in the map `env`, which Dagu cannot resolve after it has rewritten the map."""
        alias = next((node.origin.alias for node in env.walk() if node.origin.alias), None)
        message = f"{self._profile.title} cannot follow an alias or `<<` inside an `env` map."
        hint = "Write `env` as a list: `- *shared`, `- NAME: *value`."
        self.collector.add_error("unknown-alias", alias.span if alias else env, message, hint)


def _sort_merged_fields_last(env: Value) -> Value:
    """Return the map `env` with its written keys in source order, then the keys that only `<<` gave, sorted."""

    def find_written_span(value: Value) -> Span | None:
        spans = (node.error_span for node in (value, *(override.value for override in value.overrides)))
        return next((span for span in spans if span and env.origin.span and env.origin.span.contains(span)), None)

    spans = {key: find_written_span(value) for key, value in env.fields.items()}
    keys = sorted(spans, key=lambda key: (spans[key] is None, spans[key] or (), key))
    return env.with_data({key: env.fields[key] for key in keys})


def _convert_env_map_to_list(env: Value) -> Value:
    """Return `env` as a list of single-key maps. Dagu does this under any key named `env`, to preserve the order."""
    return env.with_data([Value({key: value}, value.origin._replace(key=None)) for key, value in env.fields.items()])


def _strip_final_newline(value: Value) -> Value:
    """Return `value` without the trailing newline of its last scalar, if that is a block scalar.

    Dagu slices each sub-workflow out of the file's text, which removes that newline.
    """
    if value.items:
        return value.with_data([*value.items[:-1], _strip_final_newline(value.items[-1])])
    if value.fields:
        last_key = next(reversed(value.fields))
        return value.with_data(value.fields | {last_key: _strip_final_newline(value.fields[last_key])})
    span = value.origin.span
    is_block_scalar = span is not None and span.end_column == 1 and not value.origin.alias
    return value.with_data(value.text.removesuffix("\n")) if is_block_scalar and value.text else value


def _format_map_key(data: Any) -> str:
    return "null" if data is None else to_go_text(data)


def _parse_tagged_scalar(text: str, tag: str) -> Any:
    """Return the data of a plain scalar that has an explicit `tag`. A tag outside the core schema gives a string."""
    if not tag.startswith(_CORE_TAG_PREFIX):
        return text
    data = parse_plain_scalar(text)
    match tag.removeprefix(_CORE_TAG_PREFIX):
        case "str":
            return "" if data is None else to_go_text(data)
        case "float" if type(data) is int:
            return float(data)
        case "null":
            return None
    return data
