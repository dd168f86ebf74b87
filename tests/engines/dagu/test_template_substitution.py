"""A string that only inserts inputs renders as the full evaluator renders it."""

from hypothesis import given, settings
from hypothesis import strategies as st

from daglens.engines.dagu.gotemplate.go_types import build_template_data
from daglens.engines.dagu.gotemplate.parsing import parse_template_string
from daglens.engines.dagu.gotemplate.substitution import InputSubstitution
from daglens.resolver.problems import ProblemCollector
from daglens.resolver.values import ABSENT, join_fragments, make_built_in_value

SUBSTITUTED_PARTS = [
    "{{ .input.a }}",
    "{{.input.db.b}}",
    "{{ json .input.a }}",
    "{{json  .input.db.b }}",
    "é\n",
    "}}",
    " ",
]
OTHER_PARTS = [
    "{",
    "{{",
    "{{- .input.a }}",
    "{{ .input.db }}",
    "{{ .input.absent }}",
    "{{ .input.a.b }}",
    "{{ json.input.a }}",
]
SCALARS = st.one_of(st.none(), st.booleans(), st.integers(-(2**63), 2**64 - 1), st.floats(), st.text(max_size=5))


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(st.sampled_from(SUBSTITUTED_PARTS * 4 + OTHER_PARTS), min_size=1, max_size=4), SCALARS, SCALARS)
def test_substitution_equals_evaluation(parts, first_scalar, second_scalar):
    text = "".join(parts)
    inputs = make_built_in_value({"a": first_scalar, "db": {"b": second_scalar}})
    collector = ProblemCollector()
    substitution = InputSubstitution.parse(text)
    fragments = substitution and substitution.apply(inputs, collector.budget)
    if set(parts) <= set(SUBSTITUTED_PARTS) and {type(first_scalar), type(second_scalar)} <= {str, int, bool}:
        assert fragments is not None
    if fragments is not None:
        template = parse_template_string(text, collector, has_sprig=True)
        expected = template.execute(build_template_data(inputs, collector.budget), collector)
        assert join_fragments(fragments, ABSENT.origin) == join_fragments(expected, ABSENT.origin)
