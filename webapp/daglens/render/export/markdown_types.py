"""Render a custom type and the JSON Schema of its inputs as Markdown."""

from collections.abc import Collection, Iterator

from daglens.resolver.text_format import format_inline
from daglens.resolver.values import Fields, Value

from ..markdown_text import escape_markdown, format_inline_code, format_table
from ..masked import MaskedCustomType

_MAX_KEYWORD_VALUE_LENGTH = 600


def iter_custom_type_blocks(custom_type: MaskedCustomType) -> Iterator[str]:
    """Yield the Markdown blocks that document `custom_type`. The description block may be empty."""
    yield f"### {format_inline_code(custom_type.name)}"
    yield escape_markdown(custom_type.description)
    yield f"Defined at {format_inline_code(str(custom_type.definition.origin.span))}."
    schema = custom_type.input_schema
    required_names = [name.text for name in schema.get("required").items]
    input_schemas = schema.get("properties").fields
    rows = [
        _format_input_cells(name, input_schemas.get(name), is_required=name in required_names)
        for name in dict.fromkeys([*input_schemas, *required_names])
    ]
    if rows:
        yield format_table(("Input", "Type", "Required", "Default", "About"), rows)
    constraints = _format_keywords(schema.fields, excluded_keywords=("type", "properties", "required"))
    if constraints:
        yield f"Schema constraints: {constraints}."
    elif not rows:
        yield "It declares no inputs."


def _format_input_cells(name: str, schema: Value | None, *, is_required: bool) -> list[str]:
    """Return the table cells of one input. `schema` is None if the input is only listed under `required`."""
    keywords = schema.fields if schema else {}
    input_type = keywords.get("type")
    default = keywords.get("default")
    description = escape_markdown(keywords["description"].text) if "description" in keywords else ""
    constraints = _format_keywords(keywords, excluded_keywords=("type", "default", "description"))
    return [
        format_inline_code(name),
        escape_markdown(format_inline(input_type).strip("[]")) if input_type else "",
        "yes" if is_required else "no",
        format_inline_code(format_inline(default, _MAX_KEYWORD_VALUE_LENGTH)) if default else "",
        f"{description} {constraints}".strip(),
    ]


def _format_keywords(keywords: Fields, excluded_keywords: Collection[str]) -> str:
    """Return the JSON Schema `keywords` with their values, as comma-separated code spans."""
    return ", ".join(
        format_inline_code(f"{keyword}: {format_inline(value, _MAX_KEYWORD_VALUE_LENGTH)}")
        for keyword, value in keywords.items()
        if keyword not in excluded_keywords
    )
