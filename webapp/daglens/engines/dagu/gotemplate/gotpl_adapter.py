"""The only module that imports gotpl: its parser and syntax tree, `sprintf`, and its Sprig functions.

Most of these are private to gotpl, so `pyproject.toml` pins its version. Importing gotpl takes longer than resolving a
small file: import this module only when a template string must be parsed.
"""

from collections.abc import Callable, Collection, Iterator, Sequence
from functools import cache
from typing import Any, NamedTuple, TypeAlias

from gotpl import FunctionResult, GoFormatSpec, TemplateSyntaxError
from gotpl.parse import nodes
from gotpl.parse.lexer import lex
from gotpl.parse.parser import ParserLimits, _Parser
from gotpl.parse.semantic import validate_template
from gotpl.parse.tokens import Token, TokenKind
from gotpl.runtime.gofmt import sprintf
from gotpl.runtime.values import number_value

# Statements: the literal text and the `{{ }}` constructs. `start` is a byte offset in the template string.
StatementList: TypeAlias = nodes.ListNode
Statement: TypeAlias = nodes.TemplateNode
TextStatement: TypeAlias = nodes.TextNode
ActionStatement: TypeAlias = nodes.ActionNode
IfStatement: TypeAlias = nodes.IfNode
WithStatement: TypeAlias = nodes.WithNode
RangeStatement: TypeAlias = nodes.RangeNode
BreakStatement: TypeAlias = nodes.BreakNode
TemplateStatement: TypeAlias = nodes.TemplateCallNode
BlockStatement: TypeAlias = nodes.BlockNode

# Expressions: a pipeline is a sequence of commands separated by `|`, and a command is a sequence of terms.
Pipeline: TypeAlias = nodes.PipeNode
Command: TypeAlias = nodes.CommandNode
Term: TypeAlias = nodes.TermNode
BooleanTerm: TypeAlias = nodes.BoolNode
CharacterTerm: TypeAlias = nodes.CharacterNode
ComplexTerm: TypeAlias = nodes.ComplexNode
DotTerm: TypeAlias = nodes.DotNode
FieldTerm: TypeAlias = nodes.FieldNode
FunctionTerm: TypeAlias = nodes.IdentifierNode
NilTerm: TypeAlias = nodes.NilNode
NumberTerm: TypeAlias = nodes.NumberNode
ParenthesizedTerm: TypeAlias = nodes.ParenthesizedNode
StringTerm: TypeAlias = nodes.StringNode
VariableTerm: TypeAlias = nodes.VariableNode

TemplateToken: TypeAlias = Token
#: One parsed `printf` directive, with `flags`, `width`, `precision` and `verb`.
FormatDirective: TypeAlias = GoFormatSpec


class SyntaxTree(NamedTuple):
    """A parsed template string. `definitions` maps the name of each `define` and `block` to its body."""

    root: StatementList
    definitions: dict[str, StatementList]


class TemplateParseError(Exception):
    """A syntax error. `message` is gotpl's wording without the location, and `position` is a byte offset."""

    def __init__(self, error: TemplateSyntaxError) -> None:
        self.message = str(error).partition(": ")[2]
        self.position = error.position


def iter_tokens(text: str) -> Iterator[TemplateToken]:
    """Yield the tokens of `text`. Raise `TemplateParseError` at the first invalid one."""
    try:
        yield from lex(text)
    except TemplateSyntaxError as error:
        raise TemplateParseError(error) from None


def collect_function_names(tokens: Sequence[TemplateToken]) -> set[str]:
    """Return the function names that occur in `tokens`, whether or not the functions exist."""
    return {token.value for token in tokens if token.kind is TokenKind.IDENTIFIER}


def count_definitions(tokens: Sequence[TemplateToken]) -> int:
    """Return the number of `define` and `block` keywords in `tokens`."""
    return sum(token.kind in (TokenKind.DEFINE, TokenKind.BLOCK) for token in tokens)


def parse_tokens(
    text: str, tokens: tuple[TemplateToken, ...], function_names: Collection[str], *, max_nesting: int
) -> SyntaxTree:
    """Return the syntax tree of `text`, built from its `tokens`.

    Raise `TemplateParseError` for invalid syntax, an undeclared variable, nesting deeper than `max_nesting`, or a
    function that is neither built in nor in `function_names`.
    """
    try:
        # The public `parse_template` tokenizes internally, so the caller could not count the tokens.
        document = _Parser(text, tokens, "", ParserLimits(max_nesting=max_nesting)).parse_document()
        validate_template(text, document, functions=function_names)
    except TemplateSyntaxError as error:
        raise TemplateParseError(error) from None
    return SyntaxTree(document.root, {definition.name: definition.body for definition in document.definitions})


def parse_number(term: NumberTerm | ComplexTerm) -> Any:
    """Return the `int`, `float` or `complex` value of the literal `term`."""
    return number_value(term.text, is_complex=isinstance(term, ComplexTerm))


def format_go_string(format_string: str, *operands: Any) -> str:
    """Return the result of Go's `fmt.Sprintf`.

    An operand can format itself by defining gotpl's hooks: `__go_format__` receives a `FormatDirective`, and
    `__go_format_value__` supplies the type name or the default text for error markers such as `%!(EXTRA ...)`.
    """
    return sprintf(format_string, *operands)


def get_sprig_function(name: str) -> Callable[..., Any]:
    """Return gotpl's Sprig function `name`, wrapped so that an error result raises `ValueError`."""
    function = _load_sprig_functions()[name]

    def call_function(*arguments: Any) -> Any:
        """Call `function` with `arguments` and unwrap a `FunctionResult`, raising `ValueError` for its error."""
        result = function(*arguments)
        if not isinstance(result, FunctionResult):
            return result
        if result.error:
            raise ValueError from result.error
        return result.value

    return call_function


@cache
def _load_sprig_functions() -> dict[str, Callable[..., Any]]:
    # `gotpl.funcs` doubles the import time of gotpl, and many templates use no Sprig function.
    from gotpl.funcs.slim_sprig import hermetic_text_func_map

    return hermetic_text_func_map()
