"""Tests that the Python palette agrees with the stylesheet."""

import re

from daglens.assets import get_asset_directory
from daglens.graph.palette import PALETTE


def expand_hex_color(digits):
    """Return the three or six hexadecimal `digits` as `#rrggbb`."""
    if len(digits) == 3:
        digits = "".join(digit * 2 for digit in digits)
    return f"#{digits}"


def test_palette_matches_the_light_theme_of_the_stylesheet():
    stylesheet = (get_asset_directory("static") / "css" / "base.css").read_text(encoding="utf-8")
    light_colors = dict(re.findall(r"--([\w-]+): light-dark\(#(\w+),", stylesheet))
    assert {name: expand_hex_color(light_colors[name]) for name in PALETTE} == PALETTE
