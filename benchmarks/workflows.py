"""Generated workflows with defaults and custom types, in four topologies."""

import math
from random import Random
from typing import NamedTuple

BASE_YAML = """\
defaults:
  mail_on_error: true
  env: [{LOG_LEVEL: info}]
actions:
  table.load:
    input_schema:
      type: object
      required: [table]
      properties:
        table: {type: string}
        batch: {type: integer, default: 500}
    template:
      run: ./load.sh --table {{ .input.table }} --batch {{ .input.batch }}
      timeout_sec: 900
"""
MINIMAL_PROJECT = {"dag.yaml": "steps:\n  - run: a\n  - run: b\n  - run: c\n"}
_WORKFLOW_HEADER = "defaults:\n  timeout_sec: 600\n  retry_policy: {limit: 3, interval_sec: 5}\nsteps:\n"


class GeneratedWorkflow(NamedTuple):
    """A workflow's text, and the same graph as a Mermaid flowchart."""

    yaml: str
    mermaid: str


def _pick_chain_parents(index, step_count, random):
    return [index - 1]


def _pick_fan_parents(index, step_count, random):
    return list(range(1, index)) if index == step_count - 1 else [0]


def _pick_layered_parents(index, step_count, random):
    layer_width = math.isqrt(step_count)
    previous_layer_start = (index // layer_width - 1) * layer_width
    if previous_layer_start < 0:
        return []
    return random.sample(range(previous_layer_start, previous_layer_start + layer_width), random.choice([1, 2]))


def _pick_tangled_parents(index, step_count, random):
    return random.sample(range(max(0, index - 50), index), min(index, random.choice([1, 2])))


#: For each topology, the function that returns the indexes of a step's parents.
TOPOLOGIES = {
    "chain": _pick_chain_parents,
    "fan": _pick_fan_parents,
    "layered": _pick_layered_parents,
    "tangled": _pick_tangled_parents,
}


def generate_workflow(topology, step_count, random: Random):
    """Return a workflow with random step ids. A third of its steps call a custom type."""
    step_ids = [
        f"{random.choice(['fetch', 'load', 'check', 'publish'])}_{random.getrandbits(random.randint(8, 48)):x}_{index}"
        for index in range(step_count)
    ]
    yaml_parts = [_WORKFLOW_HEADER]
    mermaid_lines = ["flowchart TD"]
    for index, step_id in enumerate(step_ids):
        parent_indexes = TOPOLOGIES[topology](index, step_count, random) if index else []
        parent_ids = [step_ids[parent_index] for parent_index in parent_indexes]
        yaml_parts.append(_generate_step(step_id, parent_ids, random))
        mermaid_lines.append(f'{step_id}["{step_id}"]')
        mermaid_lines += [f"{parent_id} --> {step_id}" for parent_id in parent_ids]
    return GeneratedWorkflow("".join(yaml_parts), "\n".join(mermaid_lines))


def _generate_step(step_id, parent_ids, random):
    action = random.choice([f"run: ./job.sh {step_id}"] * 2 + [f"action: table.load\n    with: {{table: {step_id}}}"])
    text = f"  - id: {step_id}\n    {action}\n"
    if parent_ids:
        text += f"    depends: [{', '.join(parent_ids)}]\n"
    if random.random() < 0.2:
        text += f"    timeout_sec: {random.randint(1, 599)}\n"
    return text


def generate_single_workflow_project(topology, step_count, random):
    """Return the base file and one workflow."""
    return {"base.yaml": BASE_YAML, "dag.yaml": generate_workflow(topology, step_count, random).yaml}


def generate_multi_workflow_project(file_count, random):
    """Return the base file and `file_count` workflows of five steps."""
    files = {f"dag{index}.yaml": generate_workflow("layered", 5, random).yaml for index in range(file_count)}
    return {"base.yaml": BASE_YAML, **files}


def edit_shared_settings(files):
    """Return `files` with a default and a schema default changed, which together affect every step."""
    return {path: text.replace("limit: 3", "limit: 4").replace(": 500", ": 600") for path, text in files.items()}


def build_pages(examples_by_page, language):
    """Return Markdown pages by file name, with each example in a code block tagged `language`."""
    return {
        f"{index}.md": "".join(f"```{language}\n{example}```\n\n" for example in examples)
        for index, examples in enumerate(examples_by_page)
    }
