"""`daglens export`: pages against `daglens resolve` on the same input, then the other formats."""

from daglens.render.export import FORMATS

from . import workflows
from .client_timings import create_temporary_project, measure_command
from .context import print_header, print_row
from .timeline import generate_expression

_PAGE_FORMAT_NAMES = ("html", "markdown")


def generate_shared_base_project(workflow_count, variable_count, random):
    """Return scheduled one-step workflows over a base file of variables. A third of them override one variable."""
    names = [f"SETTING_{random.getrandbits(24):X}_{index}" for index in range(variable_count)]
    variables = "".join(f"  - {name}: value-{random.randrange(10_000)}\n" for name in names)
    files = {"base.yaml": f"env:\n{variables}handler_on: {{failure: {{run: ./alert.sh ${names[0]}}}}}\n"}
    for index in range(workflow_count):
        env = f"env: [{random.choice(names)}: own-{index}]\n" if random.random() < 1 / 3 else ""
        step = f"{{id: run, run: ./job{index}.sh ${random.choice(names)}}}"
        files[f"job{index}.yaml"] = f'schedule: "{generate_expression(random)}"\n{env}steps: [{step}]\n'
    return files


def measure_exports(context):
    """Time and weigh the page formats, and time the others."""
    random = context.random
    inputs = {
        "20 steps": workflows.generate_single_workflow_project("layered", 20, random),
        "3,000 steps": workflows.generate_single_workflow_project("layered", 3_000, random),
        "200 files": workflows.generate_multi_workflow_project(200, random),
        "100 files over 500 base variables": generate_shared_base_project(100, 500, random),
    }
    titles = [f"{FORMATS[name].title} {unit}" for name in _PAGE_FORMAT_NAMES for unit in ("(ms)", "ratio", "(KB)")]
    print_header("Input", "`daglens resolve` (ms)", *titles)
    for label, files in inputs.items():
        with create_temporary_project(files) as directory:
            resolve_duration = measure_command("resolve", directory)
            cells = []
            for format_name in _PAGE_FORMAT_NAMES:
                duration, kilobytes = _measure_export(directory, format_name, run_count=3)
                cells += [duration, f"{duration / resolve_duration:.1f}x", kilobytes]
        print_row(label, resolve_duration, *cells)

    other_names = [name for name in FORMATS if name not in _PAGE_FORMAT_NAMES]
    print_header("`daglens export` (ms)", *(FORMATS[name].title for name in other_names))
    for label, files in inputs.items():
        with create_temporary_project(files) as directory:
            print_row(label, *(_measure_export(directory, name, run_count=1)[0] for name in other_names))


def _measure_export(directory, format_name, run_count):
    """Return the milliseconds of an export of `directory` to a directory, and the kilobytes of all its files."""
    output_directory = directory.parent / f"{format_name}-export"
    duration = measure_command(
        "export", directory, "--format", format_name, "-o", output_directory, run_count=run_count
    )
    return duration, sum(path.stat().st_size for path in output_directory.iterdir()) / 1_000
