"""Schema behavior that the recorded cases do not cover: origins, lines, messages, rare keywords and limits."""

from textwrap import dedent

import pytest

from daglens.engines.dagu.json_schema import JsonSchema, costs
from daglens.engines.dagu.profiles import DAGU_2_5
from daglens.engines.dagu.yaml_reader import DaguReader
from daglens.resolver.limits import LimitError
from daglens.resolver.problems import ProblemCollector
from daglens.resolver.sources import Source
from daglens.resolver.values import Override, make_built_in_value

DRAFT_07 = "$schema: 'http://json-schema.org/draft-07/schema#'"


def read_yaml(text, path="schema.yaml"):
    source = Source(path, dedent(text).lstrip("\n"))
    return DaguReader(source, ProblemCollector(), DAGU_2_5, is_base=False).read()[0].root


def compile_schema(raw_schema):
    """Compile the value `raw_schema`, and assert that it has no errors."""
    collector = ProblemCollector()
    schema = JsonSchema.compile(raw_schema, collector, allows_composed_root=True)
    assert collector.problems == []
    return schema


def build_schema_text(property_schema, root_keywords=""):
    """Return the YAML of an object schema whose property `a` has `property_schema`."""
    return f"type: object\nproperties:\n  a: {property_schema}\n{root_keywords}"


def collect_schema_errors(text, *, allows_composed_root=True, **options):
    """Compile the `schema` key of the YAML `text`. Return the line and message of each error."""
    collector = ProblemCollector()
    schema = JsonSchema.compile(
        read_yaml(text).get("schema"), collector, allows_composed_root=allows_composed_root, **options
    )
    assert (schema is None) == bool(collector.problems)
    return [(problem.span.line, problem.message) for problem in collector.problems]


def collect_input_errors(schema_text, step_text, *, allows_expressions=False, **options):
    """Validate the `with` key of the YAML `step_text`. Return the line, message and hint of each error."""
    schema = compile_schema(read_yaml(schema_text))
    inputs = schema.apply_defaults(read_yaml(step_text, "call.yaml").get("with"))
    collector = ProblemCollector()
    is_valid = schema.validate(inputs, collector, name="`load`", allows_expressions=allows_expressions, **options)
    assert is_valid == (collector.problems == [])
    assert {(problem.code, problem.span.file) for problem in collector.problems} <= {("bad-input", "call.yaml")}
    return [(problem.span.line, problem.message, problem.hint) for problem in collector.problems]


def is_valid_input(property_schema, value, root_keywords="", **options):
    """Return whether the YAML `value` satisfies the YAML `property_schema`."""
    schema_text = build_schema_text(property_schema, root_keywords)
    return not collect_input_errors(schema_text, f"with:\n  a: {value}", **options)


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ("required: true", "`required` must be a list, but it is a boolean."),
        ("Minimum: '1'", "`Minimum` must be a number, but it is a string."),
        ("minLength: 1.5", "`minLength` must be an integer, but it is a decimal number."),
        ("maximum: .inf", "`maximum` must be a finite number."),
        ("description: 5", "`description` must be a string, but it is an integer."),
        ("properties: {b: string}", "`b` must be a schema, but it is a string."),
        ("properties: {b: null}", "`b` must be a schema, but it is null."),
        ("patternProperties: {'(?=x)': {}}", "`(?=x)` is not a regular expression that Dagu accepts."),
        ("$ref: '#/$defs/gone'", "There is no schema at `#/$defs/gone`."),
        ("$ref: '#/properties'", "There is no schema at `#/properties`."),
        ("$ref: other.json", "`$ref` points outside this schema, which Dagu does not follow."),
        ("$ref: https://schemas.invalid/a#/b", "`$ref` points outside this schema, which Dagu does not follow."),
        ("default: '${N}'", "The default of `a` must be an integer, but it is a string."),
        ("default: null", "The default of `a` must be an integer, but it is null."),
        (
            "properties: {env: [{type: string}]}",
            "A property cannot be named `env`: Dagu 2.15 converts every map under that key to a list.",
        ),
    ],
)
def test_invalid_keyword_is_reported_on_its_line(entry, message):
    text = f"schema:\n  type: object\n  properties:\n    a:\n      type: integer\n      {entry}"
    assert collect_schema_errors(text) == [(6, message)]


@pytest.mark.parametrize(
    ("entries", "message"),
    [
        ("$defs: {}, definitions: {}", "A schema cannot have both `$defs` and `definitions`."),
        ("$schema: 'http://json-schema.org/draft-07/schema'", "`$schema` names a dialect that Dagu does not support."),
        (
            "$defs: {x: {items: {minimum: 1}, default: [0]}}",
            "The default of `x` does not match its schema: `0` must be at least 1.",
        ),
    ],
)
def test_invalid_root_keyword_is_reported(entries, message):
    assert collect_schema_errors(f"schema: {{type: object, {entries}}}") == [(1, message)]


@pytest.mark.parametrize(
    ("root", "options", "is_accepted"),
    [
        ("{Type: [object]}", {"allows_composed_root": False}, True),
        ("{type: [object, 'null']}", {}, False),
        ("{allOf: [{type: object}, {$ref: '#/$defs/a'}], $defs: {a: {type: object}}}", {}, True),
        ("{allOf: [{type: object}]}", {"allows_composed_root": False}, False),
        ("{oneOf: [{type: object}, {required: [a]}]}", {}, False),
        ("{anyOf: []}", {}, False),
        ("{$ref: '#'}", {}, False),
        ("{}", {}, False),
        ("{}", {"allows_untyped_root": True}, True),
        ("{type: string}", {"allows_untyped_root": True}, False),
    ],
)
def test_root_must_describe_an_object(root, options, is_accepted):
    expected = [] if is_accepted else [(1, "`schema` must describe an object.")]
    assert collect_schema_errors(f"schema: {root}", **options) == expected


SCHEMA_WITH_DEFAULTS = read_yaml(
    """
    type: object
    required: [table]
    properties:
      table: {type: string, default: orders}
      batch:
        default: 500
      db:
        properties:
          ports: {default: [5432]}
    """
)


def test_applied_default_has_the_schema_origin_and_float_numbers():
    inputs = compile_schema(SCHEMA_WITH_DEFAULTS).apply_defaults(make_built_in_value({}))
    assert repr(inputs.to_python()) == "{'batch': 500.0, 'db': {'ports': [5432.0]}}"
    origins = [value.origin for value in inputs.walk() if value is not inputs]
    assert [(origin.key, origin.span.line, origin.note) for origin in origins] == [
        ("batch", 6, "schema default"),
        ("db", 7, "schema default"),
        ("ports", 9, "schema default"),
        (None, 9, "schema default"),
    ]


def test_input_overrides_only_a_default_that_would_have_applied():
    schema = compile_schema(SCHEMA_WITH_DEFAULTS)
    step_inputs = read_yaml("{table: t, batch: 1, db: {}}")
    inputs = schema.apply_defaults(step_inputs)
    batch_default = schema.apply_defaults(make_built_in_value({})).get("batch")
    overrides = (Override(batch_default, "An input overrides the schema default."),)
    assert inputs.get("batch") == step_inputs.get("batch")._replace(overrides=overrides)
    assert inputs.get("table") == step_inputs.get("table")
    assert inputs.get("db").overrides == ()


def test_keep_required_scalars_applies_only_scalar_defaults():
    schema_text = """
        type: object
        required: [a, b, c, d]
        properties:
          a: {type: [integer], default: 1}
          b: {enum: [1, 1.5], default: 1.5}
          c: {type: array, default: []}
          d: {enum: [1, x], default: x}
    """
    schema = compile_schema(read_yaml(schema_text))
    assert schema.apply_defaults(make_built_in_value({}), keep_required_scalars=True).to_python() == {"a": 1, "b": 1.5}
    scalar_types = [schema.get_scalar_type(name) for name in [*schema.properties, "e"]]
    assert scalar_types == ["integer", "number", None, None, None]


def test_every_invalid_input_is_reported_on_its_line():
    schema_text = """
        type: object
        required: [table]
        additionalProperties: false
        properties:
          table: {default: orders}
          batch: {type: integer}
          mode: {enum: [append, replace]}
          hosts: {items: {properties: {port: {maximum: 65535}}}}
          mail: {required: [to], properties: {subject: {default: Done}}}
    """
    step_text = """
        with:
          batch: "5"
          mode: apend
          hosts:
            - port: 1
            - port: 70000
          bach: 5
    """
    assert sorted(collect_input_errors(schema_text, step_text)) == [
        (
            1,
            "The input `mail.to` of `load` is missing.",
            "Add it. The step omits `mail`, so the schema's defaults supply it.",
        ),
        (
            1,
            "The input `table` of `load` is missing.",
            "Add it, or remove it from `required`: the default of a required property is never applied.",
        ),
        (
            2,
            "The input `batch` of `load` must be an integer, but it is a string.",
            "Dagu does not convert types: write it without quotes.",
        ),
        (3, "The input `mode` of `load` must be `append` or `replace`.", "Did you mean `append`?"),
        (6, "The input `hosts.1.port` of `load` must be at most 65535.", ""),
        (7, "The input `bach` of `load` is not declared in the schema.", "Did you mean `batch`?"),
    ]


def test_one_of_hint_explains_each_branch():
    schema_text = build_schema_text("{oneOf: [{type: string}, {required: [b]}]}")
    assert collect_input_errors(schema_text, "with: {a: {}}") == [
        (
            1,
            "The input `a` of `load` matches no alternative of the schema's `oneOf`.",
            "Make it match one of them: it must be a string, but it is a map; or `a.b` is missing.",
        )
    ]


@pytest.mark.parametrize(
    "property_schema",
    [
        "{type: integer}",
        "{type: int}",
        "{enum: [x]}",
        "{const: hunter3}",
        "{pattern: '^x'}",
        "{maxLength: 1}",
        "{not: {}}",
        "{anyOf: [{type: array}, {pattern: '^x'}]}",
        "false",
    ],
)
def test_message_never_quotes_an_input_value(property_schema):
    schema_text = f"{{type: object, properties: {{password: {property_schema}}}}}"
    [(_, message, hint)] = collect_input_errors(schema_text, "with: {password: hunter2}")
    assert "hunter" not in f"{message} {hint}"


def test_disabling_root_required_keeps_nested_required():
    schema_text = build_schema_text("{required: [c]}", "required: [b]")
    assert collect_input_errors(schema_text, "with: {a: {}}", checks_root_required=False) == [
        (1, "The input `a.c` of `load` is missing.", "Add it.")
    ]


@pytest.mark.parametrize(
    ("property_schema", "valid_value", "invalid_value"),
    [
        ("{TYPE: integer, MaXiMuM: 2, format: email, unknown: [1], minimum: null}", "2.0", "3"),
        ("{type: [string, int, null]}", "x", "null"),
        ("{type: number}", "1", "true"),
        ("{enum: [1, [0]]}", "1.0", "[false]"),
        ("{const: null}", "null", "0"),
        ("{multipleOf: 0.5}", "1.5", ".nan"),
        ("{multipleOf: 0}", "x", "0"),
        ("{pattern: '^a$'}", "a", '"a\\n"'),
        (r"{pattern: '^\p{L}\d\z'}", "é1", "é٣"),
        ("{uniqueItems: true}", "[1, true, '1', [1]]", "[{b: 1}, {b: 1.0}]"),
        ("{patternProperties: {'^[[:upper:]]': {}}, additionalProperties: false}", "{B: 1}", "{b: 1}"),
        ("{propertyNames: {maxLength: 1}}", "{b: 1}", "{bb: 1}"),
        ("{dependentRequired: {b: [c]}}", "{c: 1}", "{b: 1}"),
        ("{prefixItems: [{type: string}], items: false}", "[x]", "[x, y]"),
        ("{contains: {const: 1}, maxContains: 1}", "[1, 2]", "[1, 1]"),
        ("{oneOf: [{minimum: 1}, {maximum: 2}]}", "3", "1"),
        ("{anyOf: [{properties: {b: {const: 1}}}, {}], unevaluatedProperties: false}", "{b: 1}", "{b: 2}"),
        ("{allOf: [{prefixItems: [{}]}], unevaluatedItems: false}", "[1]", "[1, 2]"),
        ("{$ref: '#'}", "{a: {a: {}}}", "{a: {a: 1}}"),
        ("{$ref: '#/properties/a/$defs/b~1c%20d', $defs: {b/c d: {minimum: 1}}, maximum: 1}", "1", "2"),
        ("{$ref: '#low', $defs: {b: {$anchor: low, maximum: 1}}}", "1", "2"),
    ],
)
def test_keyword_accepts_valid_value_and_rejects_invalid_value(property_schema, valid_value, invalid_value):
    assert is_valid_input(property_schema, valid_value)
    assert not is_valid_input(property_schema, invalid_value)


@pytest.mark.parametrize(
    ("property_schema", "value"),
    [
        ("{items: [{type: string}]}", "[1]"),
        ("{items: [{}], additionalItems: false}", "[1, 2]"),
        ("{dependencies: {b: [c]}}", "{b: 1}"),
        ("{dependencies: {b: {required: [c]}}}", "{b: 1}"),
    ],
)
def test_draft_07_keyword_applies_only_in_draft_07(property_schema, value):
    assert is_valid_input(property_schema, value)
    assert not is_valid_input(property_schema, value, DRAFT_07)


def test_draft_07_ignores_the_siblings_of_a_reference():
    assert is_valid_input("{$ref: '#/definitions/b', maximum: 1}", "2", f"{DRAFT_07}\ndefinitions: {{b: {{}}}}")


def test_explicit_dialect_still_uses_re2_patterns():
    assert not is_valid_input(f"{{{DRAFT_07}, pattern: '^a$'}}", '"a\\n"', DRAFT_07)


@pytest.mark.parametrize(
    ("property_schema", "value", "is_accepted"),
    [
        ("{type: integer, exclusiveMinimum: 2.5}", "' ${N} '", True),
        ("{type: integer, exclusiveMaximum: 0}", "$N", True),
        ("{type: number, minimum: 0.5, maximum: 0.6}", "'`n`'", True),
        ("{type: integer, minimum: 1, multipleOf: 2}", "$N", False),
        ("{type: integer}", "$N$M", False),
        ("{type: integer}", "'``'", False),
        ("{type: [integer, 'null']}", "$N", False),
        ("{anyOf: [{type: integer}]}", "$N", False),
        ("{type: array}", "$N", False),
        ("{enum: [1, x]}", "$N", False),
        ("{const: 0}", "$N", True),
        ("{type: string, minLength: 9, pattern: '^x{9}$'}", "a-$N", True),
        ("{type: string, maxLength: 0}", "$N", True),
        ("{prefixItems: [{type: boolean}], items: {type: integer}}", "[$A, $B]", True),
        ("{items: {type: integer}, uniqueItems: true}", "[$A, $B]", False),
        ("{$ref: '#/$defs/number'}", "$N", True),
        ("{$ref: '#/$defs/again'}", "$N", False),
    ],
)
def test_run_time_expression_is_validated_through_a_placeholder(property_schema, value, is_accepted):
    definitions = "$defs: {number: {type: integer}, again: {$ref: '#/$defs/number'}}"
    assert is_valid_input(property_schema, value, definitions, allows_expressions=True) == is_accepted
    assert not is_valid_input(property_schema, value, definitions)


def test_expression_is_reported_only_if_its_placeholder_is_invalid():
    schema_text = "{type: object, properties: {n: {type: integer}, tag: {type: string, pattern: ^v}}}"
    assert collect_input_errors(schema_text, "with:\n  n: $N\n  tag: $TAG", allows_expressions=True) == [
        (
            3,
            "The input `tag` of `load` must match the pattern `^v`.",
            "Dagu validates a run-time expression as if it were `x`.",
        )
    ]


def build_exponential_schema(combinator, leaf_schema):
    """Return a schema of 40 levels that each reference the next level twice, ending in `leaf_schema`."""
    levels = {str(level): {combinator: [{"$ref": f"#/properties/a/$defs/{level + 1}"}] * 2} for level in range(40)}
    return {"$ref": "#/properties/a/$defs/0", "$defs": levels | {"40": leaf_schema}}


def validate_python_data(property_schema, data, collector, call_count=1):
    """Validate `data` against `property_schema` `call_count` times, and return whether it is valid."""
    schema = compile_schema(make_built_in_value({"type": "object", "properties": {"a": property_schema}}))
    inputs = make_built_in_value({"a": data})
    return all(schema.validate(inputs, collector, name="`load`", allows_expressions=True) for _ in range(call_count))


@pytest.mark.parametrize(
    ("property_schema", "data", "call_count", "limit"),
    [
        ({"$ref": "#/properties/a"}, 1, 1, costs.NESTING_LIMIT),
        ({"not": {"$ref": "#/properties/a"}}, 1, 1, costs.NESTING_LIMIT),
        (build_exponential_schema("allOf", {}), 1, 1, costs.WORK_LIMIT),
        (build_exponential_schema("anyOf", False), 1, 1, costs.WORK_LIMIT),
        ({"allOf": [{"uniqueItems": True}] * 100}, list(range(20_000)), 1, costs.WORK_LIMIT),
        ({"type": "string", "minLength": 2**31 - 1}, "$N", 1, costs.WORK_LIMIT),
        ({"items": {}}, [0] * 10_000, 100, costs.WORK_LIMIT),
    ],
)
def test_excessive_validation_raises_limit_error(property_schema, data, call_count, limit):
    with pytest.raises(LimitError) as error_info:
        validate_python_data(property_schema, data, ProblemCollector(), call_count)
    assert error_info.value.limit == limit


def test_unique_items_on_a_long_list_stays_within_the_limit():
    items = [{"id": number} for number in range(20_000)]
    assert validate_python_data({"uniqueItems": True}, items, ProblemCollector())


def test_work_of_a_typical_validation_is_fully_refunded():
    collector = ProblemCollector()
    assert validate_python_data({"items": {"type": "string", "pattern": "^a"}}, ["a"] * 20, collector)
    assert collector.budget.get_remaining(costs.WORK_LIMIT) == costs.WORK_LIMIT.maximum
