"""Template behavior that the recorded cases do not cover: fragments, origins, messages, limits and the sandbox."""

import json
import re
import subprocess
import sys
from pathlib import Path
from textwrap import dedent

import pytest

import daglens
from daglens.engines.dagu.gotemplate import Template, costs
from daglens.engines.dagu.profiles import DAGU_2_5
from daglens.engines.dagu.yaml_reader import DaguReader
from daglens.resolver.limits import DEPTH, LimitError
from daglens.resolver.problems import ProblemCollector
from daglens.resolver.sources import Source
from daglens.resolver.values import Layer, Origin, Override, TextFragment, Value, from_python, join_fragments


def read_yaml(text, path="dag.yaml"):
    source = Source(path, dedent(text).lstrip("\n"))
    return DaguReader(source, ProblemCollector(), DAGU_2_5, is_base=False).read()[0].root


def iter_input_paths(value, path="input"):
    """Yield the `id()` and dotted path of `value` and of each value nested in it."""
    yield id(value), path
    entries = value.fields.items() if value.fields else enumerate(value.items)
    for key, entry in entries:
        yield from iter_input_paths(entry, f"{path}.{key}".removeprefix("input."))


INPUTS = read_yaml(
    """
    name: Ana
    password: hunter2
    on: true
    n: 2
    ratio: 2.0
    nothing: null
    xs: [a, b]
    db: {host: pg, port: 5432}
    """,
    "call.yaml",
)
INPUT_PATHS_BY_ID = dict(iter_input_paths(INPUTS))


def render_template(template, inputs=INPUTS, *, has_sprig=True):
    """Return the rendered `template` value and the reported problems."""
    collector = ProblemCollector()
    rendered = Template(template, has_sprig=has_sprig).render(inputs, collector)
    return rendered, collector.problems


def render_string(text, *, has_sprig=True):
    """Render `text` as the value of the key `run`. Return that value and the reported problems."""
    rendered, problems = render_template(read_yaml(f"run: {json.dumps(text)}"), has_sprig=has_sprig)
    return rendered.get("run"), problems


def render_fragments(text):
    """Return one tuple per output fragment: its text, followed by the paths of its inputs."""
    value, problems = render_string(text)
    assert problems == []
    return [
        (fragment.text, *(INPUT_PATHS_BY_ID[id(input_value)] for input_value in fragment.inputs))
        for fragment in value.fragments
    ]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("hi {{ .input.name }}!", [("hi ",), ("Ana", "name"), ("!",)]),
        ("{{ .input.db.host }}", [("pg", "db.host")]),
        ("{{ $p := .input.password }}{{ $p | b64enc }}", [("aHVudGVyMg==", "password")]),
        ("{{ json .input.db }}", [('{"host":"pg","port":5432}', "db")]),
        ("{{ len .input }}", [("8", "input")]),
        ("{{ len . }}", [("1", "input")]),
        ('{{ printf "%s:%s:%s" .input.name .input.db.host .input.name }}', [("Ana:pg:Ana", "name", "db.host")]),
        ("{{ range .input.xs }}{{ . }},{{ end }}", [("a", "xs.0"), (",",), ("b", "xs.1"), (",",)]),
        ("{{ range $key, $_ := .input.db }}{{ $key }}{{ end }}", [("host", "db.host"), ("port", "db.port")]),
        ("{{ range reverse .input.xs }}{{ . }}{{ end }}", [("b", "xs"), ("a", "xs")]),
        ("{{ range .input.n }}{{ . }}{{ end }}", [("0", "n"), ("1", "n")]),
        ("{{ with .input.db }}{{ .host }}{{ $.input.n }}{{ end }}", [("pg", "db.host"), ("2", "n")]),
        ('{{ define "h" }}{{ .host }}{{ end }}{{ template "h" .input.db }}', [("pg", "db.host")]),
        ('{{ block "p" dict "x" .input.password }}{{ .x }}{{ end }}', [("hunter2", "password")]),
        ('{{ index .input "xs" 1 }}{{ get .input "name" }}', [("b", "xs.1"), ("Ana", "name")]),
        ('{{ dig "db" "host" "none" .input }}', [("pg", "db.host")]),
        ('{{ dig "db" "user" .input.name .input }}', [("Ana", "name")]),
        ('{{ index (dict "Ana" 1) .input.name }}', [("1", "name")]),
        ("{{ (default dict .input.db).host }}", [("pg", "db.host")]),
        ("{{ or .input.nothing .input.name }}", [("Ana", "name")]),
        ('{{ $x := "" }}{{ if .input.on }}{{ $x = .input.password }}{{ end }}{{ $x }}', [("hunter2", "password")]),
        ('{{ if .input.on }}-f{{ end }} {{ "x" }} {{ .input.n }}', [("-f x ",), ("2", "n")]),
        ("{{ if .input.password }}--login{{ end }}", []),
        ('{{ index .input "absent" | default "x" }}', []),
    ],
)
def test_fragment_lists_the_inputs_it_derives_from(text, expected):
    assert render_fragments(text) == expected


@pytest.mark.parametrize("expression", ["$d.k", "json $d", "$outer", "(first $outer).k", 'get $d "k"', "values $d"])
def test_input_stored_in_a_map_is_traced_through_every_alias(expression):
    setup = '{{ $d := dict }}{{ $outer := list $d }}{{ $_ := set $d "k" .input.password }}'
    [(text, *input_paths)] = render_fragments(setup + "{{ " + expression + " }}")
    assert "hunter2" in text
    assert input_paths == ["password"]


def test_input_that_overwrites_another_input_is_traced():
    setup = '{{ $_ := set .input.db "host" .input.password }}'
    fragments = render_fragments(setup + "{{ .input.db.host }}{{ .input.name }}")
    assert fragments == [("hunter2", "db", "password"), ("Ana", "name")]


def test_input_stored_as_a_map_key_is_traced():
    setup = "{{ $d := dict }}{{ $_ := set $d .input.password .input.db }}"
    assert render_fragments(setup + "{{ range $key, $_ := $d }}{{ $key }}{{ end }}") == [("hunter2", "password", "db")]


def test_input_mutation_does_not_affect_other_strings():
    rendered, _ = render_template(read_yaml("""x: ['{{ $_ := set .input "name" "Bo" }}', '{{ .input.name }}']"""))
    assert rendered.to_python() == {"x": ["", "Ana"]}


def test_rendered_string_keeps_its_origin_and_input_keeps_its_fragments():
    input_fragments = [TextFragment("x"), TextFragment("hunter2", (INPUTS.get("password"),))]
    input_value = join_fragments(input_fragments, Origin(Layer.TEMPLATE))
    template = read_yaml("run: go {{ .input.a }}")
    rendered, _ = render_template(template, INPUTS.with_data({"a": input_value}), has_sprig=False)
    expected_fragments = (TextFragment("go "), TextFragment("xhunter2", (input_value,)))
    expected = Value("go xhunter2", template.get("run").origin, (), expected_fragments)
    assert rendered == template.with_data({"run": expected})


def test_constant_subtree_is_returned_as_the_same_object():
    template = read_yaml("{run: '{{ 1 }}', retry: {limit: 1}, env: [A=1, {$input: 5}, {$input: n, other: 1}]}")
    rendered, _ = render_template(template)
    assert [rendered.get(key) is template.get(key) for key in template.fields] == [False, True, True]
    rendered_env, _ = render_template(template.get("env"))
    assert rendered_env is template.get("env")


def test_injected_value_is_the_input_with_a_new_key_and_note():
    item = INPUTS.get("n")._replace(overrides=(Override(INPUTS.get("ratio"), "A rule."),))
    inputs = INPUTS.with_data({"a": INPUTS.with_data([item]), "b": INPUTS.get("ratio").with_note("schema default")})
    template = read_yaml("{limit: {$input: ' a.0 '}, args: [{$input: b}]}")
    rendered, _ = render_template(template, inputs, has_sprig=False)
    assert rendered.get("limit") == item._replace(origin=item.origin._replace(key="limit", note="input `a.0`"))
    assert rendered.get("args").items == [INPUTS.get("ratio").with_note("schema default of `b`")]


@pytest.mark.parametrize(
    ("path", "reason"),
    [
        ("nmae", "the step passes no such input"),
        ("db.user", "`db` has no key `user`"),
        ("xs.2", "the list `xs` has no index `2`"),
        ("xs.-1", "the list `xs` has no index `-1`"),
        ("db..host", "the path has an empty segment"),
        ("password.0", "`password` is a string, not a list or a map"),
    ],
)
def test_invalid_injection_path_is_reported_and_left_unchanged(path, reason):
    template = read_yaml(f"run: x\nlimit: {{$input: {path}}}")
    rendered, problems = render_template(template)
    assert rendered == template
    assert [(problem.code, problem.span.line, problem.message) for problem in problems] == [
        ("template", 2, f"`$input` cannot read `{path}`: {reason}.")
    ]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('{{ printf "%s %q" .input.xs .input.xs }}', '[a b] ["a" "b"]'),
        ('{{ printf "%s" .input.db }}', "map[host:pg port:%!s(uint64=5432)]"),
        ('{{ printf "%.2f %d %v" .input.n nil nil }}', "%!f(uint64=02) %!d(<nil>) <nil>"),
        ('{{ printf "%*d" .input.n 1 }}', " 1"),
        ('{{ repeat 2.0 "a" }}', "aa"),
        ('{{ int " 1" }} {{ int "1_0" }} {{ int "-010" }} {{ add 0x1e 0 }}', "0 0 -10 30"),
        ('{{ typeOf (split "," "a") }} {{ typeOf (until 1) }}', "[]string []int"),
        ('{{ deepEqual (split "," "a,b") .input.xs }} {{ uniq (list 2 .input.n 2 2.0) }}', "false [2 2 2]"),
        ("{{ range .input.n }}{{ typeOf . }} {{ end }}", "uint64 uint64 "),
        ('{{ hasKey (index .input "absent") "a" }}', "false"),
        ("{{ json (rest list) }} {{ rest list }}", "null []"),
        ('{{ regexReplaceAll "a*" "baéa" "-" }} {{ regexSplit "" "aé" -1 }}', "-b-é- [a é]"),
        ('{{ regexReplaceAll "(?P<x>a)(b)?" "a" "${x}$2$1c$$" }} {{ regexMatch "(" "" }}', "a$ false"),
        ('{{ upper "straße" }} {{ trunc 2 "日本" }}', "STRAßE \ufffd\ufffd"),
        ('{{ fromJson `"\\ud800"` }}', "\ufffd"),
    ],
)
def test_output_matches_go(text, expected):
    value, problems = render_string(text)
    assert (value.data, problems) == (expected, [])


def test_builtin_slice_accepts_a_variable_bound_but_rejects_a_field():
    value, _ = render_string("{{ $n := .input.n }}{{ slice .input.name 0 $n }}", has_sprig=False)
    assert value.data == "An"
    _, problems = render_string("{{ slice .input.name 0 .input.n }}", has_sprig=False)
    assert [problem.code for problem in problems] == ["template"]


@pytest.mark.parametrize(
    ("text", "reason", "hint"),
    [
        ("{{ .input.nmae }}", "the input `nmae` is missing", "Did you mean `name`?"),
        (
            "{{ if .input.force }}-f{{ end }}",
            "the input `force` is missing",
            "Pass `force` in the calling step, or add a `default` for it to the schema. "
            "If it is optional, read it with `index`: even `if` and `default` fail on a missing key.",
        ),
        ("{{ .name }}", "a template has only `.input`, and no `.name`", "Write `.input.name`."),
        (
            "{{ range .input.xs }}{{ .input.n }}{{ end }}",
            "a value that is a string has no field `.input`",
            "`range` and `with` rebind the dot. Write `$.input` inside them.",
        ),
        (
            "{{ eq .input.ratio 2 }}",
            "it compares a decimal number with an integer",
            "A number from a schema `default` is a `float64`, and an integer from a step is not. "
            "Convert it with `int`.",
        ),
        (
            "{{ until .input.n }}",
            "argument 1 of `until` must be an `int`, but it is an integer of type `uint64`",
            "Pass it through `int` first, as in `(int .input.n)`: inputs and computed numbers are not converted.",
        ),
        ("{{ uper 1 }}", "the function `uper` is not defined", "Did you mean `upper`?"),
        ("{{ if 1 }}", "an `if`, `range`, `with` or `define` is never closed", "Add `{{ end }}`."),
        ("{{ 1", "a `{{` is never closed", "Close it with `}}`."),
        ("{{ .input.dry-run }}", "`-` is not valid here", 'Read a key with a dash as `index .input "dry-run"`.'),
        ('{{ fail "no" }}', "the template calls `fail` with `no`", "Change the inputs so that `fail` is not called."),
        ("{{ div 1 0 }}", "`div` divides by zero", ""),
    ],
)
def test_failing_string_is_reported_and_left_unchanged(text, reason, hint):
    value, problems = render_string(text)
    assert value.data == text
    assert [(problem.code, problem.message, problem.hint) for problem in problems] == [
        ("template", f"`run` cannot be rendered: {reason}.", hint)
    ]


def test_hint_for_a_sprig_function_on_dagu_2_5_names_the_version():
    _, [problem] = render_string("{{ upper .input.name }}", has_sprig=False)
    assert problem.hint == "It was added in Dagu 2.15. Dagu 2.5 has only `json` and Go's built-in template functions."


@pytest.mark.parametrize(
    ("text", "expected_line"),
    [
        ("a: 1\nrun: |\n  é日本é日本é日本\n\n  {{ .input.x }}\n  b\nc: 1", 5),
        ("run: |-\n  {{ if 1 }}\n  {{ nope }}\n  {{ end }}", 3),
        ("run: |\n  {{ if 1 }}\n  a\nb: 1", 1),
        ('a: 1\nrun: "a\\n\\n{{ nope }}"', 2),
        ("run: a\n  {{ nope }}", 1),
    ],
)
def test_error_in_a_block_scalar_is_reported_on_its_line(text, expected_line):
    _, problems = render_template(read_yaml(text))
    assert [problem.span.line for problem in problems] == [expected_line]


@pytest.mark.parametrize(
    "action",
    [
        "fail (upper $p)",
        "range $p }}{{ end",
        "mustFromJson $p",
        'regexFind (print "(" $p) ""',
        'urlJoin (dict "userinfo" (print "%" $p))',
        "(dict $p 1).hunter",
        "index .input.xs $p",
        "add $p 1",
        "call $p",
    ],
)
def test_message_never_quotes_an_input_value(action):
    _, [problem] = render_string("{{ $p := .input.password }}{{ " + action + " }}")
    assert "hunter2" not in f"{problem.message} {problem.hint}".lower()


@pytest.mark.parametrize(
    "action",
    [
        *(f".input.{field}" for field in ("name.upper", "name.__class__", "db.items", "db.source", "n.go_type")),
        *(f'{function} "x"' for function in ("env", "expandenv", "getHostByName", "date", "randAlpha")),
        "call .input.db.keys",
    ],
)
def test_python_attributes_and_host_functions_are_inaccessible(action):
    _, problems = render_string("{{ " + action + " }}")
    assert [problem.code for problem in problems] == ["template"]


@pytest.mark.parametrize(
    ("text", "limit"),
    [
        ("{{ range 999999999999 }}{{ end }}", costs.WORK_LIMIT),
        ('{{ repeat 999999999999 "a" }}', costs.CALL_COST_LIMIT),
        ('{{ indent 99999 (repeat 99999 "\\n") }}', costs.CALL_COST_LIMIT),
        ("{{ until 999999999999 }}", costs.CALL_COST_LIMIT),
        ("{{ untilStep 0 -999999999999 -1 }}", costs.CALL_COST_LIMIT),
        ("{{ seq 999999999999 }}", costs.CALL_COST_LIMIT),
        ('{{ printf "%999999999d" 1 }}', costs.CALL_COST_LIMIT),
        ('{{ printf "%.*f" 999999999 1.0 }}', costs.CALL_COST_LIMIT),
        ('{{ printf "%99999d" (until 9999) }}', costs.CALL_COST_LIMIT),
        ('{{ printf (repeat 9999 "%[1]s") (repeat 99999 "a") }}', costs.CALL_COST_LIMIT),
        ('{{ $s := repeat 99999 "a" }}{{ replace "" $s $s }}', costs.CALL_COST_LIMIT),
        ('{{ join (repeat 99999 "a") (until 9999) }}', costs.CALL_COST_LIMIT),
        ('{{ $s := repeat 99999 "a" }}{{ regexReplaceAll "a" $s $s }}', costs.WORK_LIMIT),
        ('{{ regexReplaceAll "a+" (repeat 99999 "a") (repeat 9999 "$0") }}', costs.WORK_LIMIT),
        ('{{ $s := "a" }}{{ range 99 }}{{ $s = print $s $s }}{{ end }}', costs.CALL_COST_LIMIT),
        ("{{ $l := list 1 }}{{ range 99 }}{{ $l = concat $l $l }}{{ end }}", costs.CALL_COST_LIMIT),
        ("{{ $l := list 1 }}{{ range 99 }}{{ $l = list $l $l }}{{ end }}{{ $l }}", costs.CALL_COST_LIMIT),
        ('{{ $d := dict }}{{ set $d "d" $d }}', DEPTH),
        ('{{ define "a" }}{{ template "a" }}{{ end }}{{ template "a" }}', costs.NESTING_LIMIT),
        ('{{ $s := repeat 999999 "a" }}{{ range 9 }}{{ $s }}{{ end }}', costs.STRING_OUTPUT_LIMIT),
        pytest.param("{{ " + "(" * 200 + "1" + ")" * 200 + " }}", costs.NESTING_LIMIT, id="parentheses"),
        pytest.param("{{ if 0 }}" + "{{ else if 0 }}" * 2_000 + "{{ end }}", costs.NESTING_LIMIT, id="else-if"),
        pytest.param("{{1}}" * 20_000, costs.STRING_TOKEN_LIMIT, id="tokens"),
    ],
)
def test_excessive_template_raises_limit_error(text, limit):
    with pytest.raises(LimitError) as error_info:
        render_string(text)
    assert error_info.value.limit == limit


@pytest.mark.parametrize(
    ("text", "limit"),
    [('{{ $s := repeat 999999 "a" }}', costs.WORK_LIMIT), ("a" * 200_000 + "{{ 1 }}", costs.OUTPUT_LIMIT)],
    ids=["work", "output"],
)
def test_limits_accumulate_across_render_calls(text, limit):
    template = Template(from_python(text, INPUTS.origin), has_sprig=True)
    collector = ProblemCollector()
    with pytest.raises(LimitError) as error_info:
        for _ in range(1_000):
            template.render(INPUTS, collector)
    assert error_info.value.limit == limit


def test_work_of_a_typical_render_is_fully_refunded():
    template = Template(read_yaml("run: '{{ range .input.xs }}{{ upper . | quote }}{{ end }}'"), has_sprig=True)
    collector = ProblemCollector()
    template.render(INPUTS, collector)
    assert collector.budget.get_remaining(costs.WORK_LIMIT) == costs.WORK_LIMIT.maximum


@pytest.mark.parametrize(("text", "unused_module"), [("plain", "gotpl"), ("{{ json .input }}", "gotpl.funcs")])
def test_gotpl_modules_are_imported_lazily(text, unused_module):
    script = f"""
        import sys
        from daglens.engines.dagu.gotemplate import Template
        from daglens.resolver.problems import ProblemCollector
        from daglens.resolver.values import make_built_in_value
        Template(make_built_in_value({text!r}), has_sprig=True).render(make_built_in_value({{}}), ProblemCollector())
        assert {unused_module!r} not in sys.modules
    """
    subprocess.run([sys.executable, "-c", dedent(script)], check=True)


def test_only_the_adapter_imports_gotpl():
    import_pattern = re.compile(r"^\s*(from|import) gotpl\b", re.MULTILINE)
    paths = Path(daglens.__file__).parent.rglob("*.py")
    importers = [path.name for path in paths if import_pattern.search(path.read_text(encoding="utf-8"))]
    assert importers == ["gotpl_adapter.py"]
