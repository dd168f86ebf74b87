"""The syntax of VitePress's `<!--@include: PATH#REGION{FIRST,LAST}-->`, on a line of its own."""

import posixpath
import re
from typing import NamedTuple

from .site_config import list_ancestors

VITEPRESS_INCLUDE_MARKER = "@include:"

_INCLUDE_LINE = re.compile(
    r"<!--\s*+@include:\s*+(?P<path>[^#{>]*?[^#{>\s])(?:#(?P<region>[\w-]+))?"
    r"(?P<range>\{(?P<first>\d{0,9}),(?P<last>\d{0,9})\})?\s*+-->\s*+"
)
_REGION_MARKER = re.compile(r"\s*+(?:<!-- #?|# ?|// ?#?)(?P<kind>(?:end)?region) (?P<name>[\w*-]++)(?: -->)?\s*+")


class VitePressInclude(NamedTuple):
    """An include of the first of `paths` that exists. `line_range` applies within `region`."""

    paths: list[str]
    region: str | None
    line_range: slice | None

    @classmethod
    def parse(cls, line: str, file_path: str) -> "VitePressInclude | None":
        """Return the include on `line` of the file `file_path`, or None if there is none."""
        match = _INCLUDE_LINE.fullmatch(line) if VITEPRESS_INCLUDE_MARKER in line else None
        if match is None:
            return None
        # `@` is the directory of the site's pages, which only a configuration in JavaScript names.
        directories = list_ancestors(file_path) if match["path"].startswith("@") else [posixpath.dirname(file_path)]
        name = match["path"].removeprefix("@").lstrip("/")
        paths = [posixpath.normpath(posixpath.join(directory, name)) for directory in directories]
        line_range = slice(int(match["first"] or 1) - 1, int(match["last"]) if match["last"] else None)
        return cls(paths, match["region"], line_range if match["range"] else None)

    def select_indexes(self, lines: list[str]) -> range:
        """Return the indexes of the included `lines` of the file. As in VitePress, an unknown region selects all."""
        indexes = range(len(lines))
        if self.region:
            matches = enumerate(map(_REGION_MARKER.fullmatch, lines))
            markers = [(index, match["kind"]) for index, match in matches if match and match["name"] == self.region]
            if [kind for _, kind in markers[:2]] == ["region", "endregion"]:
                indexes = range(markers[0][0] + 1, markers[1][0])
        elif self.line_range is None and self.paths[0].endswith(".md") and lines[:1] == ["---"] and "---" in lines[1:]:
            indexes = indexes[lines.index("---", 1) + 1 :]  # Omit the front matter.
        return indexes[self.line_range or slice(None)]
