"""No simulated run outlasts the stated worst case, on random workflows and scenarios."""

import json
import random

import pytest

from daglens.engines.loading import resolve_project
from daglens.resolver.secrets import NO_MASKING
from daglens.resolver.simulation import Scenario, StepScenario, build_scenario_key

WORKFLOWS_PER_SEED = 60
SCENARIOS_PER_WORKFLOW = 6


def generate_policies(generator):
    """Return a random subset of the settings that affect how long a step takes."""

    def generate_waits():
        backoff = generator.choice([{}, {}, {"backoff": 2.0}, {"backoff": 3.0, "max_interval_sec": 20}])
        return {"limit": generator.randint(1, 3), "interval_sec": generator.choice([0, 4, 15]), **backoff}

    repeat_mode = generator.choice([{"repeat": True}, {"repeat": "until", "exit_code": [0]}, {"condition": "x"}])
    choices = {
        "timeout_sec": (0.9, generator.choice([5, 30, 100])),
        "retry_policy": (0.4, generate_waits()),
        "repeat_policy": (0.2, generate_waits() | repeat_mode),
        "continue_on": (0.4, {"failure": True, "skipped": True, "mark_success": generator.random() < 0.3}),
        "preconditions": (0.1, "x"),
    }
    return {key: value for key, (probability, value) in choices.items() if generator.random() < probability}


def generate_workflow(generator, can_call):
    steps = []
    for index in range(generator.randint(1, 7)):
        step = {"name": f"s{index}", "command": "x", **generate_policies(generator)}
        if can_call and generator.random() < 0.2:
            del step["command"]
            step["call"] = "child"
            if generator.random() < 0.4:
                step["parallel"] = {"items": list("abc"), "max_concurrent": generator.randint(1, 3)}
        step["depends"] = [earlier["name"] for earlier in steps if generator.random() < 0.3]
        steps.append(step)
    events = [event for event in ("init", "success", "failure", "abort", "exit") if generator.random() < 0.3]
    return {
        "type": "graph",
        "steps": steps,
        "handler_on": {event: {"command": "x", **generate_policies(generator)} for event in events},
        "timeout_sec": generator.choice([0, 0, 40, 200]),
        "max_active_steps": generator.choice([0, 0, 1, 2, 3]),
        "delay_sec": generator.choice([0, 0, 0, 7]),
    }


def generate_scenario(generator, project):
    """Return a scenario in which most attempts end just short of their timeout, and many fail."""
    step_scenarios = {}
    for workflow in project.workflows:
        for step in (step for step in workflow.walk() if not step.child):  # A call takes as long as its child run.
            timeout_seconds = step.values["timeout_sec"].data if "timeout_sec" in step.values else 1_000
            step_scenarios[build_scenario_key(workflow, step, is_child=workflow.name == "child")] = StepScenario(
                exit_codes=generator.choice([[0], [1], [1, 1, 0], [1, 0], [0, 1]]),
                duration_sec=timeout_seconds * generator.choice([0.999, 0.999, 0.999, 0.5, 0]),
                timeout=generator.random() < 0.1,
                precondition=generator.random() < 0.8,
            )
    return Scenario(steps=step_scenarios)


def iter_runs(seed, engine):
    """Yield the files, the worst case and the simulated seconds of random runs that have a bounded worst case."""
    generator = random.Random(seed)
    for _ in range(WORKFLOWS_PER_SEED):
        files = {f"{name}.yaml": json.dumps(generate_workflow(generator, name == "main")) for name in ("main", "child")}
        project = resolve_project({path: text.encode() for path, text in files.items()}, None, engine)
        workflow = project.workflows_by_id["main.yaml"]
        worst_seconds = project.get_duration(workflow).seconds
        for _ in range(SCENARIOS_PER_WORKFLOW if worst_seconds is not None else 0):
            simulation = workflow.engine.simulate(project, workflow, generate_scenario(generator, project), NO_MASKING)
            yield files, worst_seconds, simulation.run.elapsed_sec


@pytest.mark.parametrize("engine", ["dagu-2.32", "dagu-2.15", "dagu-2.5"])
@pytest.mark.parametrize("seed", range(3))
def test_no_simulated_run_outlasts_the_worst_case(seed, engine):
    runs = list(iter_runs(seed, engine))
    assert [run for run in runs if run[2] > run[1]] == []
    # The bound is also reached, so it is not trivially large.
    assert sum(elapsed >= 0.99 * worst for _, worst, elapsed in runs) >= 5
