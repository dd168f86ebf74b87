"""Sample projects shared by several tests."""

import zipfile
from io import BytesIO
from pathlib import Path

EXAMPLES_DIRECTORY = Path(__file__).parent.parent / "examples"
WAREHOUSE_FILES = {path.name: path.read_text() for path in sorted((EXAMPLES_DIRECTORY / "warehouse").iterdir())}
NIGHTLY_FILES = {name: WAREHOUSE_FILES[name] for name in ("base.yaml", "nightly.yaml")}
PASSWORD = "not-a-real-password"

#: Files that must never be sent to or stored by a server.
PRIVATE_FILES = {
    "dags/.env": "API_TOKEN=private-env",
    "dags/deploy.pem": "private-key",
    "config.yaml": "port: 8080\nauth: {password: private-config}\n",
}


def build_job_yaml(number):
    """Return a one-step scheduled workflow. Number 7 sets its own timeout."""
    timeout = "    timeout_sec: 9\n" if number == 7 else ""
    return f'schedule: "{number} 3 * * *"\nsteps:\n  - id: job_{number}\n    run: ./job.sh {number}\n{timeout}'


def build_project_files():
    """Return a project of thirty files that DAG Lens reads, and some that it must skip."""
    base_variables = "".join(f"  - SETTING_{number}: value {number}\n" for number in range(9))
    shard_steps = "".join(f"  - {{id: shard_{n}, run: ./shard.sh {n}, depends: split}}\n" for n in range(12))
    shards = ", ".join(f"shard_{n}" for n in range(12))
    script = "".join(f"      echo line {number}\n" for number in range(40))
    return {
        "base.yaml": WAREHOUSE_FILES["base.yaml"].replace("env:\n", f"env:\n{base_variables}", 1),
        **{f"dags/{name}": text for name, text in WAREHOUSE_FILES.items() if name != "base.yaml"},
        **{f"dags/jobs/job{number}.yaml": build_job_yaml(number) for number in range(1, 21)},
        "dags/fan.yaml": f"steps:\n  - {{id: split, run: ./split.sh}}\n{shard_steps}"
        f"  - {{id: join, run: ./join.sh, depends: [{shards}]}}\n",
        "dags/long.yaml": f"steps:\n  - id: everything\n    run: |\n{script}",
        "dags/broken.yaml": "steps:\n  - id: first\n    run: ./first.sh\n"
        "  - id: second\n    run: ./second.sh\n    depends: frist\n",
        "dags/ledger.yaml": "labels: [workspace=finance]\nsteps:\n  - id: close\n    run: ./close.sh\n",
        "dags/workspaces/finance/base.yaml": "defaults:\n  timeout_sec: 77\n",
        "pipelines/order-sync.yaml": (EXAMPLES_DIRECTORY / "order-sync/order-sync.yaml").read_text(),
        "README.md": "# Our workflows\n",
        "compose.yaml": "services:\n  dagu: {image: dagu}\n",
        **PRIVATE_FILES,
    }


def write_files(directory, files):
    """Write `files`, given as text or bytes, under `directory`, and return `directory`."""
    for name, text in files.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return directory


def encode_files(files):
    """Return `files` with each text encoded as UTF-8."""
    return {path: text.encode() for path, text in files.items()}


def build_unflagged_zip(files, encoding="utf-8"):
    """Return a zip of `files` whose names are in `encoding`, without the UTF-8 flag, as macOS and Windows write it."""
    placeholders = {name: f"{index}~".rjust(len(name.encode(encoding)), "^") for index, name in enumerate(files)}
    buffer = BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in files.items():
            archive.writestr(placeholders[name], text)
    data = buffer.getvalue()
    for name, placeholder in placeholders.items():
        data = data.replace(placeholder.encode(), name.encode(encoding))
    return data


#: Calls over `parallel` items, a missing child, a cycle, a queued call, and an inherited handler that calls.
CALLING_FILES = {
    "base.yaml": "handler_on: {failure: {call: notify}}",
    "top.yaml": """\
schedule: "0 8 * * *"
steps:
  - {name: load, call: "${ITEM}", parallel: [eu, us, gone]}
  - {name: later, action: dag.enqueue, with: {dag: notify}, depends: load}
""",
    "eu.yaml": "steps: [{name: again, call: top}, {name: next, call: us}]",
    "us.yaml": "steps: [{name: copy, run: ./copy}, {name: check, run: ./check, depends: copy}]",
    "notify.yaml": "steps: [{name: send, run: ./send}]",
    "alone.yaml": "steps: [{name: work, run: ./work}]",
}
