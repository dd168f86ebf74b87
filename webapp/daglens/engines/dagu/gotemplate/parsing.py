"""Parses a template string within the size limits, and translates gotpl's syntax errors into user messages."""

import re
from collections.abc import Mapping
from itertools import islice
from typing import NamedTuple

from daglens.resolver.limits import Budget, LimitError
from daglens.resolver.problems import ProblemCollector, quote_code
from daglens.resolver.values import TextFragment

from . import builtin_functions, costs
from . import gotpl_adapter as adapter
from .evaluation import TemplateEvaluator
from .functions import TemplateFunction
from .go_types import GoTemplateError, TracedValue
from .pipelines import ESCAPE_BRACES_HINT, SHORT_CIRCUIT_FUNCTIONS
from .tracing import MAP_MUTATING_FUNCTIONS

#: Sprig overrides `slice`, and no other built-in function.
_NAMES_WITHOUT_SPRIG = builtin_functions.FUNCTIONS.keys() - {"slice"}
_DECLARE_HINT = "Declare it with `:=`. A variable is scoped to its block, and is not visible in another string."

#: Pattern of a gotpl message -> reason and hint. The reason is a format string that receives the pattern's group.
_SYNTAX_ERROR_MESSAGES = {
    "unexpected EOF": ("an `if`, `range`, `with` or `define` is never closed", "Add `{{ end }}`."),
    "unclosed action": ("a `{{{{` is never closed", "Close it with `}}`."),
    "unclosed left paren": ("a `(` is never closed", "Add `)`."),
    "unclosed comment|comment ends .*": ("a comment is not closed", "End it with `*/}}`."),
    "unterminated .*": ("a quote is never closed", "Close it on the same line."),
    "invalid character constant": (
        "single quotes must contain exactly one character",
        "Put a string in double quotes.",
    ),
    "missing value for command": ("an action is empty", ESCAPE_BRACES_HINT),
    "unexpected (end|else)": ("{} has no matching `if`, `range` or `with`", "Remove it, or open the block above it."),
    "undefined variable '(.*)'": ("the variable {} is not defined here", _DECLARE_HINT),
    "unexpected '([{])'": ("{} cannot follow `{{{{`", 'For a shell variable, write `{{ printf "${%s}" .input.x }}`.'),
    "unexpected '(})'": ("a single {} cannot close an action", "Close it with `}}`."),
    "unexpected '(/)'": ("{} is not valid here", "Write a comment without spaces inside the braces: `{{/* … */}}`."),
    "unexpected '(-)[0-9.]*'": ("{} is not valid here", 'Read a key with a dash as `index .input "dry-run"`.'),
    "unexpected '(.*)'": ("{} is not valid here", ESCAPE_BRACES_HINT),
}


class ParsedTemplate(NamedTuple):
    """A syntax tree with the functions it can call. `has_map_mutation` is true if it uses `set` or `unset`."""

    tree: adapter.SyntaxTree
    functions: Mapping[str, TemplateFunction]
    has_map_mutation: bool

    def execute(self, data: TracedValue, collector: ProblemCollector) -> list[TextFragment]:
        """Return the output for `data` as `.`. Raise `GoTemplateError` where Go would fail."""
        try:
            return TemplateEvaluator(self.tree.definitions, self.functions, collector).execute(self.tree.root, data)
        except RecursionError:
            raise LimitError(costs.NESTING_LIMIT) from None


def parse_template_string(text: str, collector: ProblemCollector, *, has_sprig: bool) -> ParsedTemplate:
    """Parse `text`. Raise `GoTemplateError` if Go would reject it, and `LimitError` if it is too large or too deep."""
    try:
        tokens = _tokenize_text(text, collector.budget)
        names = adapter.collect_function_names(tokens).difference(SHORT_CIRCUIT_FUNCTIONS)
        functions = _load_functions(names, has_sprig=has_sprig)
        tree = adapter.parse_tokens(text, tokens, functions, max_nesting=costs.NESTING_LIMIT.maximum)
    except adapter.TemplateParseError as error:
        raise _translate_parse_error(error, collector, has_sprig=has_sprig) from None
    except RecursionError:
        raise LimitError(costs.NESTING_LIMIT) from None
    except (ValueError, IndexError):
        raise GoTemplateError("it is not a valid Go template") from None
    return ParsedTemplate(tree, functions, has_map_mutation=not names.isdisjoint(MAP_MUTATING_FUNCTIONS))


def _tokenize_text(text: str, budget: Budget) -> tuple[adapter.TemplateToken, ...]:
    """Return the tokens of `text`. `budget` is charged for the tokens read, even if a later one is invalid."""
    costs.STRING_SOURCE_LIMIT.check(len(text))
    budget.consume(costs.SOURCE_LIMIT, len(text))
    tokens: list[adapter.TemplateToken] = []
    try:
        tokens.extend(islice(adapter.iter_tokens(text), costs.STRING_TOKEN_LIMIT.maximum + 1))
    finally:
        budget.consume(costs.TOKEN_LIMIT, len(tokens))
    costs.STRING_TOKEN_LIMIT.check(len(tokens))
    costs.DEFINITION_LIMIT.check(adapter.count_definitions(tokens))
    return tuple(tokens)


def _load_functions(names: set[str], *, has_sprig: bool) -> Mapping[str, TemplateFunction]:
    """Return the function table. Sprig doubles the import time, so it is loaded only if `names` may need it."""
    if not has_sprig or names <= _NAMES_WITHOUT_SPRIG:
        return builtin_functions.FUNCTIONS
    from .sprig import FUNCTIONS

    return FUNCTIONS


def _translate_parse_error(
    error: adapter.TemplateParseError, collector: ProblemCollector, *, has_sprig: bool
) -> GoTemplateError | LimitError:
    """Return the exception to raise in place of `error`."""
    if error.message == "template nesting limit exceeded":
        return LimitError(costs.NESTING_LIMIT)
    if match := re.fullmatch("function '(.*)' not defined", error.message):
        hint = _format_unknown_function_hint(match[1], collector, has_sprig=has_sprig)
        return GoTemplateError(f"the function {quote_code(match[1])} is not defined", hint, error.position)
    for pattern, (reason, hint) in _SYNTAX_ERROR_MESSAGES.items():
        if match := re.fullmatch(pattern, error.message):
            return GoTemplateError(reason.format(*map(quote_code, match.groups())), hint, error.position)
    return GoTemplateError(f"it is not a valid Go template ({error.message[:80]})", ESCAPE_BRACES_HINT, error.position)


def _format_unknown_function_hint(name: str, collector: ProblemCollector, *, has_sprig: bool) -> str:
    if name == "input":
        return "Write `.input`, with a dot."
    if name in _load_functions({name}, has_sprig=True):
        return "It was added in Dagu 2.15. Dagu 2.5 has only `json` and Go's built-in template functions."
    known_names = [*_load_functions({name}, has_sprig=has_sprig), *SHORT_CIRCUIT_FUNCTIONS]
    return collector.suggest(
        name, known_names, "Dagu has no date, random, environment or YAML functions. Use an input."
    )
