"""Helpers that resolve inline Dagu YAML and convert the result to plain data for assertions."""

from daglens.engines.loading import resolve_project


def load_project(text, base=None, engine="dagu-2.15"):
    """Resolve `text` as `dag.yaml`, with the YAML text `base`, if passed, as its base file `base.yaml`."""
    if base is None:
        return resolve_project({"dag.yaml": text.encode()}, None, engine)
    return resolve_project({"dag.yaml": text.encode(), "base.yaml": base.encode()}, "base.yaml", engine)


def list_problem_messages(project):
    """Return `("file:line", message, hint)` for each problem."""
    return [(str(problem.span), problem.message, problem.hint) for problem in project.problems]


def list_problem_codes(project):
    """Return `(severity, code, "file:line")` for each problem."""
    return [(problem.severity, problem.code, str(problem.span)) for problem in project.problems]


def to_python_dict(fields):
    """Return `fields` as plain data, without origins."""
    return {key: value.to_python() for key, value in fields.items()}


def get_step_values(project):
    """Return the effective values of every step in `project` as plain data, by step key."""
    return {step.key: to_python_dict(step.values) for workflow in project.workflows for step in workflow.walk()}
