"""Step names and scripts that contain the syntax of an export format, and a workflow that uses them all."""

import json

STEP_NAMES = [
    '"]; x --> y; z["',
    "<img src=x onerror=alert(1)>",
    "</template></script><!--",
    "a & b &amp; &#65; #66;",
    "back\\slash \\N \\G \\n \\l\\",
    "`tick` ``two``",
    "*star* _under_ __dunder__ ~~gone~~",
    "[link](javascript:alert(1)) ![i](x)",
    "pipe | and \\| {curly} {: .x }",
    "%%{init: {'theme': 'dark'}}%%",
    "go direction LR now",
    "end",
    "style s1 fill:#f00;",
    "fa:fa-car $$x^2$$ :smile:",
    "www.example.com me@example.com",
    "1. listed",
    "# heading",
    "- item",
    '--8<-- "mkdocs.yml"',
    "{++ added ++} ==mark== ^^up^^",
    "#!python x",
    "Загрузка 数据 ﬂ°°60¶ß 🚀",
]
SCRIPT = 'echo ```\n````\n--8<-- "mkdocs.yml"\n\n\t<b>{++x++}</b>\n'
CODE_FENCE_SCRIPT = "```\n````yaml\n\n<b>$x</b>"

STEPS = [{"name": name, "run": name, "description": name, "env": {"A": name}} for name in STEP_NAMES]
WORKFLOW_JSON = json.dumps(
    {
        "description": "\n".join(STEP_NAMES),
        "type": "chain",
        "steps": [*STEPS, {"name": "script", "run": SCRIPT}, {"name": "fences", "run": CODE_FENCE_SCRIPT}],
    },
    ensure_ascii=False,
)
