"""Reads YAML with the engine's rules for scalars, tags, keys and merge keys."""

from typing import Any

from daglens.resolver.problems import ProblemCollector, quote_code
from daglens.resolver.sources import Source
from daglens.resolver.validators import format_data_type
from daglens.resolver.values import Fields, Layer, Origin, Value
from daglens.resolver.yaml_reader import BaseYamlReader, YamlDocument, YamlNodeContext

from .layers import get_root_key_layer
from .scalars import Timestamp, convert_timestamps_to_text, parse_plain_scalar

_STANDARD_TAG_PREFIX = "tag:yaml.org,2002:"
#: The types that a scalar with each tag may parse to. With any other tag, a scalar is a string.
_ALLOWED_TYPES_BY_TAG: dict[str, tuple[type, ...]] = {
    "null": (type(None),),
    "bool": (bool,),
    "int": (int,),
    "float": (int, float),
    "timestamp": (Timestamp,),
}


class CannectorsYamlReader(BaseYamlReader):
    """Reads the first document of a YAML pipeline."""

    def __init__(self, source: Source, collector: ProblemCollector) -> None:
        super().__init__(source, collector)
        self._has_timestamps = False

    def read_root(self) -> Value | None:
        """Return the root of the first document, or None if there is no document.

        The result may contain `Timestamp` data. `source.documents`, which other packages read, gets strings instead.
        """
        documents = self.read()
        if self._has_timestamps:
            self.source.documents[:] = [convert_timestamps_to_text(root) for root in self.source.documents]
        return documents[0].root if documents else None

    def is_last_document(self, document: YamlDocument) -> bool:
        """Return True: the engine reads only the first document."""
        return True

    def get_layer(self, root_key: str | None) -> Layer:
        """Return the layer of the values under `root_key`."""
        return get_root_key_layer(root_key)

    def parse_scalar(self, text: str, style: str, tag: str | None, origin: Origin, context: YamlNodeContext) -> Any:
        """Return the data of a scalar. Without a `tag`, a quoted or block scalar is always a string."""
        if tag and tag != "!":
            data = self._parse_tagged_scalar(text, tag.removeprefix(_STANDARD_TAG_PREFIX), origin)
        elif style:
            data = text
        else:
            data = parse_plain_scalar(text)
        if isinstance(data, Timestamp):
            self._has_timestamps = True
        return data

    def _parse_tagged_scalar(self, text: str, tag: str, origin: Origin) -> Any:
        """Return the data of a scalar with `tag`, and report an error if its type does not match the tag."""
        if tag not in _ALLOWED_TYPES_BY_TAG:
            return text
        data = parse_plain_scalar(text)
        if type(data) not in _ALLOWED_TYPES_BY_TAG[tag]:
            message = f"This value is not a {quote_code('!!' + tag)}."
            self.collector.add_error("syntax", origin.span, message, "Remove the tag.")
        return data

    def format_key(self, key_text: str, key: Value) -> str:
        """Return `key_text`, the source text of `key`. Report an error if `key` is not a string."""
        if not isinstance(key.data, str):
            message = f"A key must be a string, but {quote_code(key_text)} is {format_data_type(key)}."
            self.collector.add_error("wrong-type", key, message, "Put the key in quotes.")
        return key_text

    def apply_merge_key(self, fields: Fields, merged_maps: list[Value]) -> None:
        """Add the entries of `merged_maps` to `fields`. Existing keys and earlier maps take precedence."""
        for merged_map in merged_maps:
            for key, value in merged_map.fields.items():
                fields.setdefault(key, value)
