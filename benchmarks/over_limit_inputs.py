"""Inputs that exceed a limit: small files that would expand without bound, and large files."""

import json
import zipfile
from io import BytesIO

from tests.engines.dagu.test_limits import OVER_LIMIT_CASES

from . import workflows

_DOUBLING_SCHEMAS = {f"d{n}": {"allOf": [{"$ref": f"#/$defs/d{n + 1}"}] * 2} for n in range(40)} | {"d40": {}}


def _build_action_workflow(run="x", call_count=1, inputs=None, **schema):
    action = {"input_schema": {"type": "object", **schema}, "template": {"run": run}}
    return f"actions: {json.dumps({'a': action})}\nsteps:\n" + f"- {{action: a, with: {inputs or {}}}}\n" * call_count


def _build_zip(text):
    buffer = BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("dag.yaml", text)
    return {"dags.zip": buffer.getvalue()}


def build_over_limit_uploads(random):
    """Return the files of each kind of over-limit input, by its label."""
    texts = {
        "Alias bomb": OVER_LIMIT_CASES["aliases"][1],
        "Template loops": _build_action_workflow("{{range until 999}}" * 3 + "x" + "{{end}}" * 3),
        "`repeat`": _build_action_workflow('{{repeat 999999999 "x"}}'),
        "`printf`": _build_action_workflow('{{printf "' + "%0999999d" * 9 + '"' + " 1" * 9 + "}}"),
        "Doubling schema": _build_action_workflow(**{"$ref": "#/$defs/d0", "$defs": _DOUBLING_SCHEMAS}),
        "Wide schema, called often": _build_action_workflow(call_count=20_000, allOf=[{"minProperties": 0}] * 90),
        "Recursive action": OVER_LIMIT_CASES["recursive body"][1],
        "Pattern": _build_action_workflow(
            inputs={"a": "a" * 5_000_000}, properties={"a": {"pattern": "(a{1,30}){1,30}c"}}
        ),
        "Values": "steps: [a]\notel: [" + "{a: 1}," * 200_000 + "]",
    }
    return {name: {"dag.yaml": text} for name, text in texts.items()} | {
        "Values in JSON": {"pipeline.json": '{"input": [' + "1," * 600_000 + "1]}"},
        "Steps": workflows.generate_single_workflow_project("layered", 20_001, random),
        "Zip bomb": _build_zip("x" * 300_000_000),
    }
