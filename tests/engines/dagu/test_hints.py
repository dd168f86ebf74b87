"""The hints for unknown keys and actions."""

import pytest

from tests.engines.dagu.resolve_helpers import list_problem_messages, load_project

NEWER = "It may be newer than Dagu 2.32."
CRON_TZ = "Put the zone in the cron expression: `CRON_TZ=Europe/Paris 0 6 * * *`."


def get_hint(text, engine):
    [(_, _, hint)] = list_problem_messages(load_project(text, engine=engine))
    return hint


@pytest.mark.parametrize(
    ("step", "engine", "expected_hint"),
    [
        ("{action: js.run, with: {script: x}}", "dagu-2.15", "Dagu 2.32 has it."),
        ("{run: x, repeat_policy: {repeat: true, on_limit: fail}}", "dagu-2.15", "Dagu 2.32 has it."),
        ("{id: a, action: human.task, with: {prompt: x, push_back: {}}}", "dagu-2.15", "Dagu 2.32 has it."),
        ("{type: js}", "dagu-2.15", "Dagu 2.32 has it."),
        ("{run: x, fail_on: {output: a}}", "dagu-2.15", "Dagu 2.32 has it."),
        ("{command: x, shell_args: [a]}", "dagu-2.5", "Dagu 2.15 and Dagu 2.32 have it."),
        ("{run: x, agent: {}}", "dagu-2.32", "Dagu 2.5 has it."),
        ("{run: x, retry_polcy: {}}", "dagu-2.32", "Did you mean `retry_policy`?"),
        ("{run: x, nmae: a}", "dagu-2.32", "Did you mean `name`?"),
        ("{run: x, timeout: 3}", "dagu-2.32", "Did you mean `timeout_sec`?"),
        ("{run: x, needs: [a]}", "dagu-2.32", "Did you mean `depends`?"),
        ("{run: x, run_as: root}", "dagu-2.32", f"Check the spelling. {NEWER}"),
        ("{run: x, cache_policy: a}", "dagu-2.32", f"Check the spelling. {NEWER}"),
        ("{action: http.reqest}", "dagu-2.32", "Did you mean `http.request`?"),
        ("{action: gcs.upload}", "dagu-2.32", f"If it is defined in a base file, add that file. {NEWER}"),
        ("{action: py.run}", "dagu-2.32", f"If it is defined in a base file, add that file. {NEWER}"),
        ("{action: sftp.list}", "dagu-2.32", f"{NEWER} Dagu 2.32 has `sftp.download` and `sftp.upload`."),
        ("{action: mail.send, with: {to: a, cc: b}}", "dagu-2.32", f"Check the spelling. {NEWER}"),
    ],
)
def test_hint_for_unknown_name_in_step(step, engine, expected_hint):
    assert get_hint(f"steps: [{step}]", engine) == expected_hint


@pytest.mark.parametrize(
    ("setting", "engine", "expected_hint"),
    [
        ('schedule: {start: "0 6 * * *", tz: UTC}', "dagu-2.32", CRON_TZ),
        ('schedule: [{expression: "0 6 * * *", timezone: UTC}]', "dagu-2.15", CRON_TZ),
        ("timezone: UTC", "dagu-2.32", CRON_TZ),
        ("watch: {path: in}", "dagu-2.15", "Dagu 2.32 has it."),
        ("defaults: {max_concurrent: 2}", "dagu-2.15", "Dagu 2.32 has it."),
        ("defaults: {secrets: []}", "dagu-2.32", "Set it on each step, or in the template of a custom action."),
        ("watch: {path: in, depth: 2}", "dagu-2.32", f"{NEWER} The known keys: `interval`, `path` and `pattern`."),
    ],
)
def test_hint_for_unknown_name_at_root(setting, engine, expected_hint):
    assert get_hint(f"{setting}\nsteps: [x]", engine) == expected_hint
