"""The Schedule page of a project with many scheduled workflows."""

from statistics import median

from .context import print_header, print_row

_WORKFLOW_COUNTS = (50, 500)
_QUERIES = {"Day": "", "Week": "?range=week"}
_BASE_YAML = "env: {APP_ENV: production}\nhandler_on: {failure: {run: ./alert.sh, timeout_sec: 30}}\n"
_TIME_ZONES = ("Europe/Berlin", "America/New_York", "Asia/Kolkata")


def generate_expression(random):
    """Return a cron expression: mostly daily or weekly, a third hourly or more frequent, and some with a zone."""
    minute, hour = random.randrange(60), random.randrange(24)
    expression = random.choice(
        [
            *[f"{minute} {hour} * * *"] * 3,
            f"{minute} {hour} * * {random.randrange(7)}",
            f"{minute} {hour} {random.randrange(1, 29)} * *",
            f"{minute} */{random.choice([2, 4, 6])} * * *",
            f"{minute} * * * *",
            f"*/{random.choice([1, 2, 5, 10, 15, 30])} * * * *",
            f"*/{random.choice([5, 15])} {hour // 2}-{hour} * * 1-5",
        ]
    )
    return f"CRON_TZ={random.choice(_TIME_ZONES)} {expression}" if random.random() < 0.2 else expression


def generate_scheduled_project(workflow_count, random):
    """Return a base file and `workflow_count` scheduled one-step workflows, three quarters of them with a timeout."""
    files = {"base.yaml": _BASE_YAML}
    for index in range(workflow_count):
        timeout = random.randrange(10, 7_200) if random.random() < 0.75 else 0
        step = f"{{id: run, run: ./job{index}.sh, timeout_sec: {timeout}}}"
        files[f"job{index}.yaml"] = f'schedule: "{generate_expression(random)}"\nsteps: [{step}]\n'
    return files


def measure_timeline(context):
    """Time from the start of the navigation to the painted timeline, the first time that a project shows it."""
    print_header("Workflows", *(f"{label} (ms)" for label in _QUERIES))
    for workflow_count in _WORKFLOW_COUNTS:
        runs = []
        for _ in range(context.options.runs):
            files = generate_scheduled_project(workflow_count, context.random)
            paths = [f"schedule{query}" for query in _QUERIES.values()]
            runs.append(context.browser.measure_navigations(files, paths, ".timeline li"))
        print_row(workflow_count, *map(median, zip(*runs, strict=True)))
