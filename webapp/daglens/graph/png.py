"""Rasterize an SVG image. The system's fonts are used only for characters that the bundled font lacks."""

import math
import re
import unicodedata
from functools import lru_cache
from importlib.resources import files
from itertools import islice

import resvg_py

from daglens.resolver.text_format import SEVERITY_ICONS

from .svg_file import SvgImage

_MAX_SCALE = 2
#: Upscaling stops at this size. Time grows with the pixel count, and an image that fills a screen gains little.
_MAX_UPSCALED_PIXELS = 4_000_000
#: A larger image is downscaled.
_MAX_PIXELS = 16_000_000
#: Browsers do not open an image with a longer side.
_MAX_SIDE_LENGTH = 65_000

#: The font has no glyph for the severity icons or for the variation selector that follows them.
_GLYPH_SUBSTITUTES = str.maketrans({SEVERITY_ICONS["error"]: "×", SEVERITY_ICONS["warning"]: "▲", "\ufe0e": None})
_DRAWN_TEXT = re.compile(r"<text\b.*?</text>", re.DOTALL)
_NON_ASCII_CHARACTER = re.compile(r"[^\0-\x7f]")
_UNASSIGNED_CHARACTER = "\u0378"
_MAX_REPORTED_CHARACTERS = 3


class MissingGlyphError(Exception):
    """No font has a glyph for the `characters` of an image."""

    def __init__(self, characters: list[str]) -> None:
        super().__init__(characters)
        self.characters = characters


def to_png(image: SvgImage) -> bytes:
    """Return `image` as a PNG file, at twice its size or as near to that as the pixel limits allow.

    Raise `MissingGlyphError` if neither the bundled font nor one of the system's can draw a character.
    """
    svg = image.svg.translate(_GLYPH_SUBSTITUTES)
    characters = dict.fromkeys(_NON_ASCII_CHARACTER.findall("".join(_DRAWN_TEXT.findall(svg))))
    fallback_characters = [character for character in characters if not _has_glyph(character, False)]
    undrawable_characters = (character for character in fallback_characters if not _has_glyph(character, True))
    if examples := list(islice(undrawable_characters, _MAX_REPORTED_CHARACTERS)):
        raise MissingGlyphError(examples)
    return _rasterize(svg, _compute_scale(image), use_system_fonts=bool(fallback_characters))


def _rasterize(svg: str, scale: float, *, use_system_fonts: bool) -> bytes:
    return resvg_py.svg_to_bytes(
        svg,
        zoom=scale,
        skip_system_fonts=not use_system_fonts,
        font_files=[str(files("fontpkg_arimo") / "files" / "Arimo[wght].ttf")],
        sans_serif_family="Arimo",
    )


def _has_glyph(character: str, use_system_fonts: bool) -> bool:
    """Return whether `character` is invisible, or is drawn as something other than the box of a missing glyph."""
    is_invisible = unicodedata.category(character) in ("Cf", "Zs") or "VARIATION" in unicodedata.name(character, "")
    return is_invisible or _draw_character(character, use_system_fonts) != _draw_character(_UNASSIGNED_CHARACTER, False)


@lru_cache(maxsize=4096)
def _draw_character(character: str, use_system_fonts: bool) -> bytes:
    """Return a small image of `character`. resvg has no other way to tell which characters its fonts cover."""
    text = f'<text x="8" y="16" font-family="sans-serif" font-size="16">{character}</text>'
    svg = f'<svg xmlns="http://www.w3.org/2000/svg" width="32" height="24">{text}</svg>'
    return _rasterize(svg, 1, use_system_fonts=use_system_fonts)


def _compute_scale(image: SvgImage) -> float:
    """Return the scale factor for `image` within the limits on scale, pixel count and side length."""
    pixel_count = image.width * image.height
    return min(
        _MAX_SCALE,
        max(1, math.sqrt(_MAX_UPSCALED_PIXELS / pixel_count)),
        math.sqrt(_MAX_PIXELS / pixel_count),
        _MAX_SIDE_LENGTH / max(image.width, image.height),
    )
