"""Checks that the package's regular expressions behave the same on every supported Python version."""

import re
from pathlib import Path

import daglens

_POSSESSIVE_QUANTIFIER = re.compile(r"(?:[*+?]|\{+[\d,]+\}+)\+")
#: An escape, a character class or a group delimiter. The first two match so that their parentheses are skipped.
_REGEX_TOKEN = re.compile(r"\\.|\[(?:\\.|[^]\\])+\]|\(\?>|[()]")


def find_possessive_group_openers(line):
    """Yield the opening token, `(` or `(?>`, of each group in `line` that has a possessive quantifier."""
    open_groups = []
    for token in _REGEX_TOKEN.finditer(line):
        if token[0].startswith("("):
            open_groups.append(token[0])
        elif token[0] == ")" and open_groups:
            opener = open_groups.pop()
            if _POSSESSIVE_QUANTIFIER.match(line, token.end()):
                yield opener


def test_possessively_quantified_groups_are_atomic():
    """On Python 3.11.2 a non-atomic group keeps part of a failed repetition, which leaves URL passwords unmasked."""
    openers = set()
    for path in Path(daglens.__file__).parent.rglob("*.py"):
        for line in path.read_text("utf-8").split("\n"):
            openers.update(find_possessive_group_openers(line))
    assert openers == {"(?>"}
