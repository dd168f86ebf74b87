import pytest

from daglens import resolve_project
from daglens.render.json_report import build_json_report

CHILD_FILES = {"etl_eu.yaml": b"steps: [a]", "etl_us.yaml": b"steps: [a]"}


def load_caller(step_yaml):
    project = resolve_project({"parent.yaml": f"steps:\n  - {step_yaml}\n".encode(), **CHILD_FILES})
    assert project.problems == []
    return project, project.workflows_by_id["parent.yaml"].steps[0]


@pytest.mark.parametrize(
    ("step_yaml", "expected_children"),
    [
        ("{call: etl_eu}", {"etl_eu": "etl_eu.yaml"}),
        ("{call: etl_eu, parallel: [1, 2]}", {"etl_eu": "etl_eu.yaml"}),
        ("{call: '${ITEM}', parallel: [etl_us, gone, etl_us]}", {"etl_us": "etl_us.yaml", "gone": None}),
        ("{call: etl_$ITEM, parallel: [eu, us]}", {"etl_eu": "etl_eu.yaml", "etl_us": "etl_us.yaml"}),
        (
            "{action: dag.run, with: {dag: 'etl_${ITEM.kind}'}, parallel: {items: [{kind: eu}, {other: us}]}}",
            {"etl_eu": "etl_eu.yaml", "etl_${ITEM.kind}": None},
        ),
        ("{call: '${ITEM}', parallel: '${NAMES}'}", {"${ITEM}": None}),
        ("{call: '$ITEMS', parallel: [etl_eu]}", {"$ITEMS": None}),
        (
            "{type: chat, llm: {provider: openai, model: m, tools: [etl_us]}, messages: [{role: user, content: hi}]}",
            {"etl_us": "etl_us.yaml"},
        ),
        ("{command: a}", {}),
    ],
)
def test_step_lists_each_distinct_child(step_yaml, expected_children):
    _, step = load_caller(step_yaml)
    assert [(child.name, child.workflow) for child in step.children] == list(expected_children.items())


def test_json_has_call_as_written_and_each_child():
    project, _ = load_caller("{call: 'etl_${ITEM}', parallel: [eu, us]}")
    [parent] = [workflow for workflow in build_json_report(project)["workflows"] if workflow["id"] == "parent.yaml"]
    assert parent["steps"][0]["child"] == {
        "name": "etl_${ITEM}",
        "workflow": None,
        "note": "Each item supplies the name.",
    }
    assert parent["steps"][0]["children"] == [
        {"name": "etl_eu", "workflow": "etl_eu.yaml", "note": ""},
        {"name": "etl_us", "workflow": "etl_us.yaml", "note": ""},
    ]
