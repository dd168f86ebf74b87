"""A YAML reader with no engine's oddities."""

import re
from typing import Any

from .values import Fields, Layer, Origin, Value
from .yaml_reader import BaseYamlReader, YamlNodeContext

_KEYWORDS = {"": None, "~": None, "null": None, "true": True, "false": False}
_INTEGER_PATTERN = re.compile(r"0|-?[1-9][0-9]{0,17}")


class GenericYamlReader(BaseYamlReader):
    """Reads null, booleans and decimal integers as such, and every other scalar as a string."""

    def get_layer(self, root_key: str | None) -> Layer:
        """Return the call-site layer for every key."""
        return Layer.CALL_SITE

    def parse_scalar(self, text: str, style: str, tag: str | None, origin: Origin, context: YamlNodeContext) -> Any:
        """Return the typed value of a plain scalar, or the text of a quoted or block scalar."""
        if style:
            return text
        if _INTEGER_PATTERN.fullmatch(text):
            return int(text)
        return _KEYWORDS.get(text.lower(), text)

    def format_key(self, raw_key: str, key: Value) -> str:
        """Return the key as it is written."""
        return raw_key

    def apply_merge_key(self, fields: Fields, merged_maps: list[Value]) -> None:
        """Add each field of `merged_maps` that `fields` does not have yet."""
        for merged_map in merged_maps:
            for key, value in merged_map.fields.items():
                fields.setdefault(key, value)
