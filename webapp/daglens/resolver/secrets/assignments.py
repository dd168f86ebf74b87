"""Finds the values assigned to secret names in text: in commands, code, connection strings and YAML.

In these patterns, `\\0` matches a scalar that `source_masking` has blanked out.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from ..regex import compile_lazy_pattern
from .names import ContextScore, score_name
from .ranges import TextRange
from .references import REFERENCE_PATTERN
from .scoring import is_literal_secret

# The content of a quoted string, without its quotes.
DOUBLE_QUOTED_PATTERN = rf'(?>{REFERENCE_PATTERN}|\\.|"(?=\w)|[^"\\\n])++'
SINGLE_QUOTED_PATTERN = r"(?>[^'\n]|'\\''|'')++"
_UNQUOTED_PATTERN = (
    rf"""(?>{REFERENCE_PATTERN}|\\[^"n\n]|(?<=\w)["'](?=\w)|[&;,](?![\w .-]{{1,40}}=|[\s&"']|$)|[^\s"'&;,\\])++"""
)
#: One word of a command or of code, with one group each for: escaped quotes, double quotes, single quotes, none.
WORD_PATTERN = (
    r"""(?:\\"((?>[^"\\\n]|\\[^"\n])++)"""
    rf"""|[fbr]?"(?:"")?({DOUBLE_QUOTED_PATTERN})"""
    rf"""|[$fbr]?'(?:'')?({SINGLE_QUOTED_PATTERN})"""
    rf"""|({_UNQUOTED_PATTERN}))"""
)

#: Frequent words that start like a secret name, such as `path` and `ping`. Skipping them saves time.
_COMMON_WORD = compile_lazy_pattern(r"[pP](?:at|in)[a-z]|PATH")
_MAX_NAME_SCAN_LENGTH = 80
_NAME_CHARACTERS = compile_lazy_pattern(r"[\w.-]{0,80}+")
#: The text between a name and its value. `declaration` leads to the next field, as in `name: TOKEN, value: abc`.
_OPERATOR = compile_lazy_pattern(
    r"""(?P<declaration>["']?,?[\s#]{1,80}+["']?(?:value|default)["']?:[ ]?)
    |(?:\\?["']\]?)?[ \t]{0,40}+(?:(?P<comparison>[=!]==?)|=>|:=|:[ ]str[ ]=|=|(?P<colon>:)(?!//|:))[ \t]{0,40}+
    |(?P<space>[ ]{1,8}+(?:\\\n\s{0,80}+)?|["'],[ ]?(?=["']))(?![-<>|&\#])""",
    re.VERBOSE,
)
#: A list of quoted strings, or one word after an optional authentication scheme.
_VALUE = compile_lazy_pattern(rf"\[([\"'][^\[\]\n]++)\]|(?:(?i:bearer|basic|token|bot|apikey) (?=\S))?{WORD_PATTERN}")
#: The start of code, prose or a nested block, as opposed to a literal value.
_NON_VALUE_START = compile_lazy_pattern(
    r"""[\0#]|[{\[](?:\s|["'{\0]?[\w\0]{1,80}+["']?:|[\0\]}])|\{["']|!![\w-]{1,80}+[ ]*+\n|\(\w
    |[A-Za-z_][\w.]{0,80}+[(\[](?:["')\n]|[a-z_.]{1,80}+[\]),(\[]|\d\])
    |(?:[a-z_]{1,40}+\.){1,5}[A-Za-z_]{1,40}+(?=[,)]|;?$|[ ](?:or|if|\|\|)[ ])(?<!\.com)(?=[,);\s]|$)
    |(?:the|a|an|all|is|not|no|please|see|use|set|your|if|to|expired|missing|invalid|required|ok|failed|await|new|str
        |string|undefined|nil)(?=[,.):]{0,2}(?:[\s"']|$))""",
    re.VERBOSE | re.MULTILINE,
)
#: The text before a name that starts a YAML line, which may be commented out.
_LINE_PREFIX = compile_lazy_pattern(r"(?:^|\n)(?P<indent>[ \t#]*+(?P<dash>- ++[\"']?)?)(?:old )?\Z")
#: The rest of a line, without a trailing comment.
_REST_OF_LINE = compile_lazy_pattern(r"(?>\S|[ \t]++(?=[^\s#]))++")
_ANCHOR = compile_lazy_pattern(r"&[\w-]++")
_BLOCK_SCALAR_HEADER = compile_lazy_pattern(r"[|>][-+\d]{0,2}[ \t]*+(?:#[^\n]*+)?(?=\n)")
_NEXT_LINE = compile_lazy_pattern(r"(?>[ \t]*+\n)++(?P<indent>[ \t#]*+)(?P<content>[^\n]++)")
_YAML_ENTRY_START = compile_lazy_pattern(r"""["']?[\w.$<-]++["']?:(?:\s|$)|- """)
#: What follows the name in `${NAME:-default}`.
_VARIABLE_DEFAULT = compile_lazy_pattern(r":?[-=]([^{}\n]{1,400}+)\}")
#: What follows the colon in an image name or a host name, as in `auth:1.2` or `token-api:8080`.
_IMAGE_TAG_OR_PORT = compile_lazy_pattern(r"(?:latest|stable|main|v?\d{1,5}+(?>\.\d++)*+(?:-\w++)?)(?![\w-])")
#: A value in a connection string, or the rest of a quoted `NAME=value`. Either may contain spaces.
_DELIMITED_VALUE = compile_lazy_pattern(r"""\{[^{}\n]{1,200}+\}|[^;\n"'=&$]{1,200}+(?=;\w|;?["']|;$)""")
#: A quote that can end a string such as `"Password: "`.
_CLOSING_QUOTE = compile_lazy_pattern(r"""["'](?:[\s),;+]|$)""")
#: After these, a name and its value are consecutive arguments, as in `setHeader("X-Api-Key", "abc")`.
_NAME_VALUE_PAIR_PREFIXES = ('eader("', "eader('", 'env("', "env('", 'environ.get("', "environ.get('", "ENV ", "/:")
_OPENING_BRACKETS = {")": "(", "}": "{"}
_MAX_NESTED_VALUE_LENGTH = 400
_MAX_PREFIX_LENGTH = 120
#: The end of the text before a name in a sentence, as in `echo "Rotating token: started"`.
_SENTENCE_PREFIX = compile_lazy_pattern(r"""(?:[A-Za-z] |["'])\Z""")
_URL_FRAGMENT = compile_lazy_pattern(r"#[a-z_/]{3}")
#: An unquoted identifier that ends an argument of a call.
_VARIABLE_ARGUMENT = compile_lazy_pattern(r"[A-Za-z_]{1,80}+(?:\)|, )")


class SecretCandidate(NamedTuple):
    """The range `start:end` at which a secret may be, with the evidence `context` of its position or its `name`."""

    start: int
    end: int
    context: ContextScore
    name: str = ""

    def is_secret_in(self, text: str) -> bool:
        """Return whether this range of `text` is a literal secret."""
        return is_literal_secret(text[self.start : self.end], self.context, self.name)


def find_secret_assignments(text: str, offsets: list[int], *, is_prose: bool = False) -> Iterator[SecretCandidate]:
    """Yield the value of each assignment to a secret name in `text`, skipping names inside a literal secret.

    Only the names at the sorted `offsets` are examined. If `is_prose`, `name: value` is part of a sentence even at the
    start of a line.
    """
    literal_end = 0
    candidate_end = 0
    for name_start, name_end, context in _iter_secret_names(text, offsets):
        if name_start < literal_end:
            continue
        search_end = len(text)
        if name_start < candidate_end:
            # A reference can contain a secret, as in `$(login --password abc)`. The bound keeps the time linear.
            search_end = min(name_end + _MAX_NESTED_VALUE_LENGTH, candidate_end)
        if _is_in_sentence(text, name_start, name_end, is_prose):
            context = min(context, ContextScore.AMBIGUOUS)
            value_range = _find_sentence_value(text, name_end + len(": "), search_end)
        else:
            value_range = _find_assigned_value(text, name_start, name_end, search_end)
        if value_range is None:
            continue
        if is_prose and text[name_end] != "=":  # As in "use --token to sign in".
            context = min(context, ContextScore.AMBIGUOUS)
        candidate = SecretCandidate(*value_range, context, text[name_start:name_end])
        yield candidate
        candidate_end = max(candidate_end, candidate.end)
        if candidate.is_secret_in(text):
            literal_end = candidate.end


def _iter_secret_names(text: str, offsets: list[int]) -> Iterator[tuple[int, int, ContextScore]]:
    """Yield the start offset, end offset and score of each name at `offsets` that scores above `NEUTRAL`."""
    end = 0
    for position in offsets:
        if position < end or _COMMON_WORD.match(text, position):
            continue
        text_before = text[max(position - _MAX_NAME_SCAN_LENGTH, 0) : position]
        text_after = text[position : position + _MAX_NAME_SCAN_LENGTH]
        start = position - _count_leading_name_characters(text_before[::-1])
        end = position + _count_leading_name_characters(text_after)
        context = score_name(text[start:end])
        if context > ContextScore.NEUTRAL:
            yield start, end, context


def _is_in_sentence(text: str, name_start: int, name_end: int, is_prose: bool) -> bool:
    """Return whether the name at `name_start:name_end` is an ordinary word before a colon, and not a key or header."""
    if not text.startswith(": ", name_end):
        return False
    name = text[name_start:name_end]
    if name in ("Authorization", "authorization", "Cookie", "cookie"):
        return False
    if is_prose:
        return True
    prefix = text[max(name_start - _MAX_PREFIX_LENGTH, 0) : name_start]
    is_ordinary_word = name.isalpha() and name[1:].islower()
    return is_ordinary_word and bool(_SENTENCE_PREFIX.search(prefix[-2:])) and not _LINE_PREFIX.search(prefix)


def _find_sentence_value(text: str, value_start: int, search_end: int) -> TextRange | None:
    """Return the range of the word at `value_start`, without its quotes and a full stop."""
    match = _VALUE.match(text, value_start, search_end)
    if not match:
        return None
    start, end = match.span(match.lastindex or 0)
    return start, end - (text[end - 1] == ".")


def _count_leading_name_characters(text: str) -> int:
    match = _NAME_CHARACTERS.match(text)
    return match.end() if match else 0


def _find_assigned_value(text: str, name_start: int, name_end: int, search_end: int) -> TextRange | None:
    """Return the range, up to `search_end`, of the value assigned to the name at `name_start:name_end`, if any."""
    name = text[name_start:name_end]
    prefix = text[max(name_start - _MAX_PREFIX_LENGTH, 0) : name_start]
    if prefix.endswith("${"):
        default = _VARIABLE_DEFAULT.match(text, name_end, search_end)
        return default.span(1) if default else None
    operator = _OPERATOR.match(text, name_end, search_end)
    if not operator or prefix.endswith("/") or not _is_followed_by_value(operator, name, prefix):
        return None
    value_start = operator.end()
    line_prefix = _LINE_PREFIX.search(prefix)
    if line_prefix and not name.startswith("-"):
        if operator["colon"] and text[name_end] == ":":
            return _find_yaml_value(text, value_start, search_end, line_prefix["indent"])
        if line_prefix["dash"] and operator[0] == "=":
            rest_of_line = _REST_OF_LINE.match(text, value_start, search_end)
            if rest_of_line:
                return rest_of_line.span()
    if operator[0] == "=" and prefix.endswith((";", "; ", '"', "'")):
        delimited_value = _DELIMITED_VALUE.match(text, value_start, search_end)
        if delimited_value:
            return delimited_value.span()
    return _find_word_value(text, value_start, search_end, name, prefix)


def _is_followed_by_value(operator: re.Match[str], name: str, prefix: str) -> bool:
    """Return False if code, prose, an image tag or a port follows `operator`. `prefix` is the text before `name`."""
    text = operator.string
    value_start = operator.end()
    if operator["space"]:
        is_flag_value = name.startswith("-") and not text.startswith("id=", value_start)
        return is_flag_value or prefix.endswith(_NAME_VALUE_PAIR_PREFIXES)
    if operator["comparison"] or prefix.endswith("$"):
        return text.startswith(('"', "'", '\\"'), value_start)
    if operator["declaration"] and not prefix.rstrip("\"' ").endswith(":"):
        return False
    if _CLOSING_QUOTE.match(text, value_start):
        line_before_value = prefix.rpartition("\n")[2] + operator[0]
        is_string_open = line_before_value.count(text[value_start]) % 2 == 1
        if is_string_open:
            return False
    if operator[0] == ":" and "password" not in name.lower() and _IMAGE_TAG_OR_PORT.match(text, value_start):
        return False
    non_value = _NON_VALUE_START.match(text, value_start)
    if not non_value:
        return True
    # `name=abc.def` assigns a literal, whereas `name = abc.def`, `f(name=abc.def)` and `name=abc()` are code.
    is_code = prefix.rstrip().endswith(("(", ",")) or (name.islower() and "(" in non_value[0])
    return operator[0] == "=" and not is_code


def _find_word_value(text: str, value_start: int, search_end: int, name: str, prefix: str) -> TextRange | None:
    """Return the range of the word at `value_start`, without its quotes or a bracket that `prefix` opened.

    Return None if the word only forwards a variable, as in `login(token=session)` and `{token: token}`.
    """
    if prefix.endswith(("(", ", ")) and "(" in prefix and _VARIABLE_ARGUMENT.match(text, value_start, search_end):
        return None
    match = _VALUE.match(text, value_start, search_end)
    if not match:
        return None
    start, end = match.span(match.lastindex or 0)
    if prefix.endswith(("?", "&")) and (fragment := _URL_FRAGMENT.search(text, start, end)):
        return start, fragment.start()
    if text[start:end].rstrip(")}") == name and text.startswith((",", ")", "}"), start + len(name)):
        return None
    opening_bracket = _OPENING_BRACKETS.get(text[end - 1])
    if opening_bracket and end == match.end() and opening_bracket in prefix and opening_bracket not in match[0]:
        end -= 1
    return start, end


def _find_yaml_value(text: str, value_start: int, search_end: int, key_indent: str) -> TextRange | None:
    """Return the range of a YAML scalar: the rest of the line, and the following lines indented beyond `key_indent`."""
    start = None
    end = value_start
    has_inline_value = False
    block_header = _BLOCK_SCALAR_HEADER.match(text, value_start, search_end)
    if block_header:
        end = block_header.end()
    elif rest_of_line := _REST_OF_LINE.match(text, value_start, search_end):
        start, end = rest_of_line.span()
        has_inline_value = True
        next_line = _NEXT_LINE.match(text, end, search_end)
        has_nested_block = next_line is not None and len(next_line["indent"]) > len(key_indent)
        if has_nested_block and _ANCHOR.fullmatch(rest_of_line[0]):
            return None
    continues_in_comments = has_inline_value and "#" in key_indent
    while line := _NEXT_LINE.match(text, end, search_end):
        if len(line["indent"]) <= len(key_indent):
            break
        if not block_header and _ends_plain_scalar(line, continues_in_comments):
            break
        if start is None:
            start = line.start("content")
        end = line.end()
    return None if start is None else (start, end)


def _ends_plain_scalar(line: re.Match[str], continues_in_comments: bool) -> bool:
    """Return whether `line`, a match of `_NEXT_LINE`, is another node or an unrelated comment."""
    content = line["content"]
    if _YAML_ENTRY_START.match(content) or content[0] in "\0{[":
        return True
    return "#" in line["indent"] and not continues_in_comments
