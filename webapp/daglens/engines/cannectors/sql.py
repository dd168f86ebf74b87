"""Driver inference and build checks for SQL modules."""

import re

from daglens.resolver.explanation import format_count
from daglens.resolver.problems import ProblemCollector, quote_code
from daglens.resolver.regex import compile_lazy_pattern
from daglens.resolver.values import Value, make_built_in_value

from .placeholders import VARIABLE_PATTERN, iter_jinja_tags

#: Captures the `number` of a `$1` placeholder. Also matches quoted strings and comments, to skip a `$1` inside them.
_PLACEHOLDER_PATTERN = compile_lazy_pattern(
    r"""'[^']*+'? | "[^"]*+"? | `[^`]*+`? | --[^\n]*+ | /\*.*?(?:\*/|\Z)
    | (?P<quote>\$(?:[A-Za-z_]\w{0,60}+)?\$).*?(?:(?P=quote)|\Z)
    | \$0*(?P<number>\d{1,9})""",
    re.ASCII | re.DOTALL | re.VERBOSE,
)
#: The first pattern that matches the connection string selects the driver.
_CONNECTION_PATTERNS_BY_DRIVER = {
    "postgres": compile_lazy_pattern(r"\Apostgres(?:ql)?://"),
    "sqlite": compile_lazy_pattern(r"\Afile:|\.(?:db|sqlite)\Z"),
    "mysql": compile_lazy_pattern(r"@(?:tcp|unix)\(|\A[^:@]*+:[^@]*+@[^/]*+/"),
}
#: Matches `pagination`, or a variable, which may expand to it.
_PAGINATION_REFERENCE_PATTERN = compile_lazy_pattern(rf"\bpagination\b|{VARIABLE_PATTERN.pattern}")


def infer_driver(module: Value) -> Value | None:
    """Return the `driver` that the `connectionString` of `module` implies, or None if it implies none."""
    connection_string = module.get("connectionString").text
    for driver, pattern in _CONNECTION_PATTERNS_BY_DRIVER.items():
        if pattern.search(connection_string):
            return make_built_in_value(driver, "Inferred from the connection string.")
    return None


def check_driver_known(module: Value, collector: ProblemCollector) -> None:
    """Report a `driver` that is neither set nor inferred, unless `connectionString` contains a variable."""
    connection = module.get("connectionString")
    if connection.text and "driver" not in module.fields and not VARIABLE_PATTERN.search(connection.text):
        message = "The database driver cannot be inferred from `connectionString`."
        collector.add_error("missing-key", connection, message, "Add `driver`: `postgres`, `mysql` or `sqlite`.")


def check_query_interpolation(module: Value, collector: ProblemCollector) -> None:
    """Report a `query` that contains a `{{ }}` tag."""
    query = module.get("query")
    if any(tag.opening_delimiter == "{{" and tag.content is not None for tag in iter_jinja_tags(query.text)):
        hint = "Replace it with `$1`, and list the value under `parameters`."
        collector.add_error("bad-value", query, "`query` cannot contain `{{ … }}`.", hint)


def check_query_parameters(module: Value, collector: ProblemCollector) -> None:
    """Report a `$N` placeholder in `query` with no entry in `parameters`, and each entry with no placeholder."""
    query = module.get("query")
    if not query.text:
        return
    parameters = module.get("parameters").items
    used_numbers = {int(match["number"]) for match in _PLACEHOLDER_PATTERN.finditer(query.text) if match["number"]}
    unbound_numbers = [number for number in used_numbers if not 1 <= number <= len(parameters)]
    if unbound_numbers:
        placeholder = quote_code(f"${min(unbound_numbers)}")
        entry_count = format_count(len(parameters), "entry", "entries")
        message = f"`query` uses {placeholder}, but `parameters` has {entry_count}."
        hint = "Add one entry to `parameters` for each placeholder, starting from `$1`."
        collector.add_error("bad-value", query, message, hint)
    # A variable may expand to more placeholders, so no parameter is known to be unused.
    if VARIABLE_PATTERN.search(query.text):
        return
    for number, parameter in enumerate(parameters, start=1):
        if number not in used_numbers:
            message = f"This parameter is {quote_code(f'${number}')}, which `query` never uses."
            collector.add_error("bad-value", parameter, message, "Use it outside quotes and comments, or remove it.")


def check_cursor_parameter(module: Value, collector: ProblemCollector) -> None:
    """Report cursor pagination when no entry of `parameters` references `pagination`."""
    pagination = module.get("pagination")
    if pagination.get("type").text != "cursor":
        return
    if not any(_PAGINATION_REFERENCE_PATTERN.search(parameter.text) for parameter in module.get("parameters").items):
        message = "Cursor pagination needs an entry in `parameters` that uses `pagination`."
        hint = "Add `pagination.cursor`, and compare with it in the query."
        collector.add_error("missing-key", pagination, message, hint)
