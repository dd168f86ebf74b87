"""Random mutations of files, and generators of templates and schemas."""

import json

from daglens.engines.dagu.gotemplate.sprig import FUNCTIONS
from daglens.engines.dagu.json_schema.parser import KEYWORDS_BY_LOWERCASE
from tests.resolver.test_properties import mutate_yaml_lines

MUTATION_TOKENS = [
    *"""&a *a <<: --- ... ? ! !!str !!int !!binary !!float !x %YAML %TAG |+ >-9 |0 {{ }} ${ $( ` \\ \\ud800 \\U00110000
    \\x00 \\N 1e999 -0 0x 0o8 9223372036854775808 2001-02-30 1:30 ~ = password= --token :// @ ' " [
    ] { } , : #""".split(),
    *("\n", "\r", "\t", "\n  ", ": ", "- ", "\ufeff", "\x85", "\u2028", "\U0010f000", "İ", "ß", "٣", "9" * 5_000),
]
TEMPLATE_OPERANDS = """. $ $x .input .input.s .input.n .input.l .input.m .input.f .input.z nil true 0 -1 2 64 999 1.5
1e308 1i 'a' 0x1e 9223372036854775807 -9223372036854775808
"" "a" "é\\xff" "%d" "%[9]*.*v" "%#v%q%x%U%c" "(a|" "$1" "[1,{}]" "{}" `a,b`""".split()
TEMPLATE_BLOCK_PREFIXES = ["if ", "with ", "range ", "range $i, $x := ", "with $x := ", 'block "b" ']
SCALARS = [
    None,
    True,
    False,
    0,
    -1,
    1,
    3,
    0.1,
    1e308,
    2**63,
    "",
    "a",
    "object",
    "integer",
    "#",
    "#/$defs/a",
    "${X}",
    "(",
]
DEFAULT_ACTION_INPUTS = "{s: 'a,é b', n: 3, l: [1, a, [b], null], m: {a: {b: 1}, token: x}, f: 1.5, z: null}"


def mutate_text(text, random):
    """Return `text` after a few random insertions, deletions and line edits."""
    for _ in range(random.choice([1, 1, 2, 3, 6])):
        start = random.randint(0, len(text))
        end = min(start + random.choice([0, 0, 1, 4, 30]), len(text))
        middle = random.choice([random.choice(MUTATION_TOKENS), text[start:end] * random.choice([0, 2, 40])])
        text = mutate_yaml_lines(text, random) if random.random() < 0.5 else text[:start] + middle + text[end:]
    return text


def insert_repeated_substring(text, random):
    """Return `text` with a short substring repeated to 50 KB, which exposes superlinear work."""
    start = random.randrange(len(text) + 1)
    end = start + random.choice([1, 1, 2, 4, 12])
    substring = random.choice(
        [text[start:end], text[start:end], random.choice(MUTATION_TOKENS) + random.choice(["", " ", "a"])]
    )
    return text[:start] + substring * (50_000 // (len(substring) or 1)) + text[start:]


def mutate_bytes(data, random):
    """Return `data` with a few bytes replaced, inserted or removed."""
    mutated = bytearray(data)
    for _ in range(random.choice([1, 2, 8])):
        index = random.randrange(len(mutated) + 1)
        mutated[index : index + random.choice([1, 1, 1, 0, 4])] = random.choice(
            [b"\xff" * 4, b"\0", random.randbytes(1)]
        )
    return bytes(mutated)


def generate_template_pipeline(random, depth=0):
    """Return a call of a random template function, with random operands."""
    name = random.choice([*FUNCTIONS, "and", "or"])
    operand_count = len(FUNCTIONS[name].parameters) if name in FUNCTIONS else 2
    operand_count += random.choice([0, 0, 0, 0, 1, 2])
    operands = (
        f"({generate_template_pipeline(random, depth + 1)})"
        if random.random() < 0.3 / (depth + 1)
        else random.choice(TEMPLATE_OPERANDS)
        for _ in range(operand_count)
    )
    return " ".join([name, *operands])


def generate_template(random):
    """Return a random Go template, which may have syntax errors."""
    text = f"{{{{ {generate_template_pipeline(random)} }}}}"
    if random.random() < 0.3:
        text = (
            f"{{{{ {random.choice(TEMPLATE_BLOCK_PREFIXES)}{generate_template_pipeline(random)} }}}}{text}{{{{ end }}}}"
        )
    return "{{ $x := .input.l }}" + (mutate_text(text, random) if random.random() < 0.2 else text)


def generate_json_value(random, depth=0):
    """Return a random scalar, list or map."""
    kind = random.randrange(4) if depth < 3 else 0
    if kind == 1:
        return [generate_json_value(random, depth + 1) for _ in range(random.randrange(3))]
    return (
        {key: generate_json_value(random, depth + 1) for key in random.sample("asnl", 2)}
        if kind == 2
        else random.choice(SCALARS)
    )


def generate_schema(random, depth=0):
    """Return a random JSON Schema, which may be invalid."""

    def generate_keyword_value(keyword):
        if depth < 3 and keyword.endswith("Of"):
            return [generate_schema(random, depth + 1) for _ in range(random.randrange(3))]
        if depth < 3 and keyword in ("properties", "patternProperties", "$defs", "dependentSchemas", "dependencies"):
            return {key: generate_schema(random, depth + 1) for key in random.sample("asnlm", 2)}
        return (
            generate_schema(random, depth + 1)
            if depth < 3 and random.random() < 0.4
            else generate_json_value(random, 2)
        )

    keywords = random.choices(
        [*KEYWORDS_BY_LOWERCASE.values(), *["properties", "default", "$ref"] * 6], k=random.randint(1, 2)
    )
    return {keyword: generate_keyword_value(keyword) for keyword in keywords}


def build_action_workflow(input_schema, text, inputs=DEFAULT_ACTION_INPUTS):
    """Return a workflow that calls one action with `inputs`."""
    definition = json.dumps({"input_schema": input_schema, "template": {"run": text}}, ensure_ascii=False)
    return f"actions: {{a: {definition}}}\nsteps: [{{action: a, with: {inputs}}}]"
