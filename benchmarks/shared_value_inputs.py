"""Projects in which many steps or workflows share one large value."""

import yaml


def generate_interleaved_project(step_count, value_size):
    """Return a workflow whose steps inherit values of `value_size` items from the base file.

    Consecutive steps differ in what they inherit: they cycle through a plain step, a step with a variable of its own,
    a call of a custom type, and a step that replaces the default retry policy.
    """
    indexes = range(value_size)
    base = {
        "defaults": {
            "env": [{f"SETTING_{index}": f"old value {index}"} for index in indexes],
            "preconditions": [{"condition": f"test -f /old/{index}"} for index in range(value_size // 5)],
            "retry_policy": {"limit": 3, "interval_sec": 5, "exit_code": list(range(1, value_size))},
        },
        "actions": {
            "table.load": {
                "input_schema": {
                    "type": "object",
                    "properties": {"columns": {"type": "array", "default": [f"old_{index}" for index in indexes]}},
                },
                "template": {"run": "./load.sh {{ len .input.columns }} {{ first .input.columns }}"},
            }
        },
    }
    step_bodies = [
        {"run": "./extract.sh"},
        {"run": "./transform.sh", "env": [{"MODE": "fast"}]},
        {"action": "table.load"},
        {"run": "./publish.sh", "retry_policy": {"limit": 1, "interval_sec": 1}},
    ]
    steps = [{"id": f"step_{index}", **step_bodies[index % len(step_bodies)]} for index in range(step_count)]
    return {"base.yaml": _dump_yaml(base), "dag.yaml": _dump_yaml({"steps": steps})}


def edit_shared_values(files):
    """Return `files` with every item of the inherited values changed."""
    return files | {"base.yaml": files["base.yaml"].replace("old", "new")}


def generate_producer_project(step_count):
    """Return a workflow in which `step_count` steps write the same output variable, and as many read it."""
    producers = [{"id": f"write_{index}", "run": "date", "output": "RESULT"} for index in range(step_count)]
    consumers = [{"id": f"read_{index}", "run": "echo $RESULT", "depends": ["write_0"]} for index in range(step_count)]
    return {"base.yaml": "{}", "dag.yaml": _dump_yaml({"type": "graph", "steps": producers + consumers})}


def generate_invalid_documents(document_count):
    """Return one file of `document_count` workflows, each with an unknown key."""
    documents = [f"name: child_{index}\nunknown: 1\nsteps: [{{run: date}}]\n" for index in range(document_count)]
    return {"base.yaml": "{}", "dag.yaml": "---\n".join(documents)}


class _ExpandingDumper(yaml.SafeDumper):
    def ignore_aliases(self, data):
        return True


def _dump_yaml(data):
    return yaml.dump(data, Dumper=_ExpandingDumper, sort_keys=False)
