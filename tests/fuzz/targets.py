"""The fuzzing targets: a generator of files for each reader, and the code that the files are run through."""

import json
import pickle
import zipfile
from contextlib import suppress
from io import BytesIO

from daglens.analysis.line_impact import find_line_impacts
from daglens.analysis.search import SearchIndex
from daglens.analysis.table import build_settings_table
from daglens.engines.loading import resolve_project
from daglens.graph.cards import StepCardFactory
from daglens.graph.drawing import draw_workflow
from daglens.graph.subgraph import Subgraph
from daglens.graph.svg import to_svg
from daglens.inputs.errors import InputError
from daglens.inputs.upload_bundle import build_bundle_from_uploads
from daglens.render.csv_table import to_csv
from daglens.render.effective_yaml import render_effective_yaml
from daglens.render.json_report import build_json_report
from daglens.render.panel import PanelFilter, build_panel
from daglens.resolver.limits import LimitError
from daglens.services.jobs import run_job
from tests.recorded_cases import CASES_DIRECTORY, load_cases
from tests.resolver.test_secrets import ANNOTATED_SECRET_TEXTS

from .mutations import (
    build_action_workflow,
    generate_json_value,
    generate_schema,
    generate_template,
    insert_repeated_substring,
    mutate_bytes,
    mutate_text,
)

RECORDED_CASES = load_cases(CASES_DIRECTORY)
PIPELINE_CASES = [case for case in RECORDED_CASES if case["engine"] == "cannectors"]
PROJECT_CONFIG_TOML = (
    'base = "base.yaml"\nengine = "dagu-2.5"\nexclude = ["old/*", "[a-z]?.yml"]\nsilence = ["unused-type"]\n'
)


def build_case_mutator(cases, mutate=mutate_text):
    """Return a generator of recorded cases with one file mutated."""

    def generate_files(random):
        case = random.choice(cases)
        path = random.choice(sorted(case["files"]))
        return case["files"] | {
            path: mutate(case["files"][path], random),
            "daglens.toml": f'engine = "{case["engine"]}"',
        }

    return generate_files


def generate_secret_workflow(random, mutate=mutate_text):
    """Return a workflow with mutated secrets in a comment and in a value."""
    text = mutate("\n".join(random.sample(ANNOTATED_SECRET_TEXTS, 2)).replace("«", "").replace("»", ""), random)
    yaml_value = random.choice([text, json.dumps(text), "|\n      " + text.replace("\n", "\n      ")])
    return {"dag.yaml": f"# {text}\nsteps:\n  - {random.choice(['run', 'name', 'password', 'env'])}: {yaml_value}\n"}


def generate_corrupt_zip(random):
    """Return a zip with a few bytes mutated."""
    buffer = BytesIO()
    with zipfile.ZipFile(buffer, "w", random.choice([zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])) as archive:
        for name in ("dags/é.yaml", "base.yaml"):
            with archive.open(name, "w", force_zip64=random.random() < 0.5) as file:
                file.write(b"steps: [a]")
    return {"project.zip": mutate_bytes(buffer.getvalue(), random)}


TARGETS = {
    "dagu": build_case_mutator([case for case in RECORDED_CASES if case["engine"] != "cannectors"]),
    "cannectors": build_case_mutator(PIPELINE_CASES),
    "json": build_case_mutator(
        [case for case in PIPELINE_CASES if any(path.endswith(".json") for path in case["files"])]
    ),
    "bytes": lambda random: {
        "dag.yaml": mutate_bytes("steps: [é, b]\n".encode(random.choice(["utf-8-sig", "utf-16", "utf-32"])), random)
    },
    "templates": lambda random: {"dag.yaml": build_action_workflow({"type": "object"}, generate_template(random))},
    "schemas": lambda random: {
        "dag.yaml": build_action_workflow(
            generate_schema(random) | {"type": "object"},
            "x",
            json.dumps({"a": generate_json_value(random), "s": generate_json_value(random)}),
        )
    },
    "secrets": generate_secret_workflow,
    "long": build_case_mutator(RECORDED_CASES, insert_repeated_substring),
    "long-secrets": lambda random: generate_secret_workflow(random, insert_repeated_substring),
    "zips": generate_corrupt_zip,
    "toml": lambda random: {"daglens.toml": mutate_text(PROJECT_CONFIG_TOML, random), "old/dag.yaml": "steps: [a]"},
}


def resolve_and_render(files):
    """Resolve `files` and render every view. Must not raise, whatever the files contain."""
    with suppress(InputError, LimitError):
        bundle = build_bundle_from_uploads(
            [(path, content if isinstance(content, bytes) else content.encode()) for path, content in files.items()],
            run_job,
        )
        project = pickle.loads(pickle.dumps(resolve_project(bundle.files, bundle.base, bundle.engine)))
        json.dumps(
            [build_json_report(project, bundle), *render_all_views(project)], ensure_ascii=False, allow_nan=False
        ).encode()


def render_all_views(project):
    """Yield the text of every view of `project`."""
    secrets = project.secrets
    yield to_csv(build_settings_table(project, secrets)).decode()
    yield [hit.excerpt for hit in SearchIndex(project, secrets).find("e")]
    for source in project.sources.values():
        lines = secrets.mask_source_lines(source)
        yield lines
        assert len(lines) == len(source.split_lines())
        find_line_impacts(project, source.path, len(lines) // 2)
    for workflow in project.workflows:
        yield render_effective_yaml(workflow, secrets)
        drawing = draw_workflow(workflow, Subgraph(set(workflow.walk()), {}), StepCardFactory(secrets, {}))
        yield to_svg(drawing, workflow.name, lambda card: card.key)
        for step in (None, *workflow.walk()):
            panel = build_panel(
                workflow, step, secrets, dict.fromkeys(workflow.problems, ""), PanelFilter(include_built_ins=True)
            )
            yield [line.text for group in panel.groups for setting in group.settings for line in setting.lines]
