"""Team rules, severities and waivers, through `daglens check`."""

import json
import subprocess

import pytest

NEEDS_TIMEOUT = '[[rules]]\nid = "needs-timeout"\nfield = "timeout_sec"\nrequired = true\n'
FEW_RETRIES = '[[rules]]\nid = "few-retries"\nfield = "retry_policy.limit"\nmax = 5\n'
BASE = "defaults:\n  retry_policy:\n    limit: 9\n    interval_sec: 1\n"
TWO_STEPS = "steps:\n  - name: a\n    run: echo a\n  - name: b\n    run: echo b\n"
WORKFLOW = """\
labels: [team=data, prod]
env:
  - REGION: eu
handler_on:
  failure:
    run: echo failed
steps:
  - name: a
    run: sudo make
    timeout_sec: 60
    env: {REGION: us}
  - name: b
    action: docker.run
    with: {image: "app:latest", command: ls}
    timeout_sec: 0
    retry_policy: {limit: "${COUNT}", interval_sec: 1}
"""
PIPELINE = """\
name: sync
tags: [prod]
defaults:
  retry: {maxAttempts: 8}
input:
  type: httpPolling
  schedule: "0 * * * *"
  endpoint: https://a.example.com
filters:
  - type: drop
output:
  type: httpRequest
  endpoint: http://b.example.com
  timeoutMs: 500
"""


@pytest.fixture
def check(run_cli):
    def run_check(files, *arguments):
        result = run_cli(files, "check", "--format", "json", *(arguments or ["."]))
        report = json.loads(result.stdout)
        assert result.exit_code == (0 if report["ok"] else 1)
        return report

    return run_check


def list_locations(report, *codes):
    return [(problem["file"], problem["line"]) for problem in report["problems"] if problem["code"] in codes]


def build_rule(keys):
    return '[[rules]]\nid = "rule"\n' + keys.replace("; ", "\n") + "\n"


def test_inherited_value_is_one_finding_with_the_steps_that_it_reaches(check, run_cli):
    report = check({"daglens.toml": FEW_RETRIES, "base.yaml": BASE, "a.yaml": TWO_STEPS, "b.yaml": TWO_STEPS})
    [problem] = report["problems"]
    assert (problem["code"], problem["severity"], problem["file"], problem["line"]) == (
        "few-retries",
        "error",
        "base.yaml",
        3,
    )
    assert problem["message"] == "`retry_policy.limit` is `9`, above the maximum of 5."
    assert problem["places"] == [{"workflow": file, "step": step} for file in ("a.yaml", "b.yaml") for step in "ab"]
    assert "Reaches 4 steps in 2 workflows." in run_cli({}, "check", ".").stdout
    sarif = json.loads(run_cli({}, "check", ".", "--format", "sarif").stdout)
    assert [rule["id"] for rule in sarif["runs"][0]["tool"]["driver"]["rules"]] == ["few-retries"]
    assert check({}, ".", "--silence", "few-retries")["problems"] == []


@pytest.mark.parametrize(
    ("keys", "expected_lines"),
    [
        ('field = "timeout_sec"; required = true', [15]),
        ('field = "timeout_sec"; required = true; on = "handlers"', [5]),
        ('field = "timeout_sec"; required = true; on = ["workflows", "handlers"]', [1, 5]),
        ('field = "timeout_sec"; forbidden = true', [10]),
        ('field = "timeout_sec"; min = 61', [10, 15]),
        ('field = "timeout_sec"; min = 0; max = 60', []),
        ('field = "retry_policy.limit"; max = 1', []),
        ('field = "retry_policy.limit"; required = true', [8]),
        ('field = "env.REGION"; one_of = "us"', [3]),
        ('field = "env.REGION"; forbidden = ["us"]', [11]),
        ('field = "env.OWNER"; required = true', [8, 12]),
        ('field = "run"; forbidden = true; pattern = "^sudo "', [9]),
        ('field = "with.image"; pattern = ":[0-9]"', [14]),
        ('field = "mail_on_error"; one_of = [true]', [8, 12]),
        ('field = "description"; required = true; step_type = "docker"', [12]),
        ('field = "description"; required = true; type = ["run"]', [8]),
        ('field = "description"; required = true; label = "team"', [8, 12]),
        ('field = "description"; required = true; labels = ["team=web"]', []),
        ('field = "description"; required = true; path = "dags/**/*.yaml"', [8, 12]),
        ('field = "description"; required = true; path = "other"', []),
        ('on = "workflows"; field = "labels.team"; one_of = ["web"]', [1]),
        ('on = "workflows"; field = "handler_on.failure"; required = true', []),
        ('on = "workflows"; field = "handler_on.exit"; required = true', [1]),
        ('on = "workflows"; field = "worst_case_duration"; max = "1h"', [1]),
        ('field = "worst_case_duration"; max = 59', [10, 12]),
        ('field = "timeoutMs"; required = true', []),
    ],
)
def test_dagu_conditions(check, keys, expected_lines):
    report = check({"daglens.toml": build_rule(keys), "dags/w.yaml": WORKFLOW})
    assert list_locations(report, "rule", "bad-rule") == [("dags/w.yaml", line) for line in expected_lines]


@pytest.mark.parametrize(
    ("keys", "expected_lines"),
    [
        ('field = "retry.maxAttempts"; max = 5; label = "prod"', [4]),
        ('field = "timeoutMs"; required = true', [5]),
        ('field = "timeoutMs"; max = 1000', [5]),
        ('field = "endpoint"; pattern = "^https://"', [13]),
        ('field = "name"; required = true; step_type = "output"', [11]),
        ('field = "description"; required = true; on = "workflows"', [1]),
        ('field = "timeout_sec"; required = true', []),
    ],
)
def test_cannectors_conditions(check, keys, expected_lines):
    report = check({"daglens.toml": build_rule(keys), "p.yaml": PIPELINE})
    assert list_locations(report, "rule", "bad-rule") == [("p.yaml", line) for line in expected_lines]


@pytest.mark.parametrize("path", [".", "..", "w.yaml", "../etl"])
def test_path_is_relative_to_the_config_from_any_working_directory(check, monkeypatch, path):
    check(
        {"daglens.toml": NEEDS_TIMEOUT + 'path = "dags/etl/*"', "dags/etl/w.yaml": TWO_STEPS, "dags/x.yaml": TWO_STEPS}
    )
    monkeypatch.chdir("dags/etl")
    assert list_locations(check({}, path), "needs-timeout") == [("w.yaml", 2), ("w.yaml", 4)]


def test_message_and_severity(check):
    report = check({"daglens.toml": NEEDS_TIMEOUT + 'message = "Set one."\nseverity = "warning"', "w.yaml": TWO_STEPS})
    problem = report["problems"][0]
    assert report["ok"]
    assert (problem["severity"], problem["message"], problem["hint"]) == (
        "warning",
        "Set one.",
        "The step `a` has no `timeout_sec`.",
    )


@pytest.mark.parametrize(
    ("keys", "line", "expected_text"),
    [
        ('field = "timeout"; required = true', 7, "Did you mean `timeout_sec`?"),
        ('field = "retry_policy.limt"; max = 1', 7, "Did you mean `retry_policy.limit`?"),
        ('field = "retry.maxAtempts"; max = 1', 7, "Did you mean `retry.maxAttempts`?"),
        ('field = "queue"; required = true', 7, '`on = "workflows"`'),
        ('field = "timeout_sec"; requird = true', 8, "Did you mean `required`?"),
        ('field = "timeout_sec"; maximum = 1', 8, "Did you mean `max`?"),
        ('field = "timeout_sec"; max = "five"', 8, "must be a number"),
        ('field = "timeout_sec"; max = "5m"', 8, "must be a number"),
        ('field = "timeout_sec"; min = 2; max = 1', 8, "greater than"),
        ('field = "timeout_sec"; max = 1; severity = "warn"', 9, "Did you mean `warning`?"),
        ('field = "timeout_sec"; max = 1; on = "stpes"', 9, "Did you mean `steps`?"),
        ('field = "timeout_sec"; max = 1; step_type = "dokcer"', 9, "Did you mean `docker`?"),
        ('message = """\n[[rules]]\nid = 1"""; field = "run"; pattern = "(?=a)"', 11, "regular expression"),
        ('field = "timeout_sec"', 5, "no condition"),
        ("required = true", 5, "needs `field`"),
        ('field = "id"; forbidden = true; [severity]; unknown-kye = "info"', 10, "Did you mean `unknown-key`?"),
    ],
)
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_mistake_is_an_error_at_its_line_and_other_rules_run(check, keys, line, expected_text, line_end):
    config = (NEEDS_TIMEOUT + build_rule(keys)).replace("\n", line_end)
    mistake, *findings = check({"daglens.toml": config.encode(), "w.yaml": TWO_STEPS})["problems"]
    assert (mistake["code"], mistake["file"], mistake["line"]) == ("bad-rule", "daglens.toml", line)
    assert expected_text in f"{mistake['message']} {mistake['hint']}"
    assert [finding["code"] for finding in findings] == ["needs-timeout"] * 2


def test_mistake_in_an_inline_table_is_located(check):
    config = """rules = [
  {id = "a", field = "id", required = true}, # ]
  {"id" = "a", field = "id", max = 1979-05-27 07:32:00},
]"""
    report = check({"daglens.toml": config, "w.yaml": "steps:\n  - {id: a, run: a}\n"})
    assert [(problem["line"], problem["column"]) for problem in report["problems"]] == [(3, 4), (3, 30)]


def test_secret_is_judged_but_not_shown(check):
    rule = build_rule('field = "env.DB_PASSWORD"; forbidden = true; pattern = "^hun"')
    report = check({"daglens.toml": rule, "w.yaml": "env:\n  - DB_PASSWORD: hunter2hunter2\n" + TWO_STEPS})
    assert list_locations(report, "rule") == [("w.yaml", 2)]
    assert "hunter2" not in json.dumps(report)


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        ("  - run: a # daglens: ignore[needs-timeout] why\n  - run: b\n", [("needs-timeout", 3)]),
        ("  # daglens: ignore[needs-timeout] why\n  # more\n  - run: a\n", []),
        ("  - run: a # daglens: ignore[few-retries, needs-timeout]\n", [("unused-waiver", 2)]),
        ("  # daglens: ignore[needs-timeout]\n\n  - run: a\n", [("unused-waiver", 2), ("needs-timeout", 4)]),
        ("  - run: a # daglens: ignore[needs-timout]\n", [("needs-timeout", 2), ("unused-waiver", 2)]),
        ("  - run: a # daglens: ignore\n", [("needs-timeout", 2), ("unused-waiver", 2)]),
        (
            "  - run: |\n      a\n      # daglens: ignore[needs-timeout]\n  - run: b\n",
            [("needs-timeout", 2), ("needs-timeout", 5)],
        ),
        ('  - run: "a # daglens: ignore[needs-timeout]"\n', [("needs-timeout", 2)]),
        ("  - run: | # daglens: ignore[needs-timeout]\n      a\n", []),
        ("  - run: a\n    newer: 1 # daglens: ignore[unknown-key]\n", [("needs-timeout", 2)]),
        ("  - run: a # daglens: ignore[needs-timeout]\n    newer: 1\n", [("unknown-key", 3)]),
        ("  - command: a # daglens: ignore[needs-timeout,deprecated-spelling]\n", []),
    ],
)
def test_waivers(check, steps, expected):
    report = check({"daglens.toml": NEEDS_TIMEOUT + FEW_RETRIES, "w.yaml": "steps:\n" + steps})
    assert [(problem["code"], problem["line"]) for problem in report["problems"]] == expected


def test_waiver_in_a_base_is_not_unused_when_only_some_workflows_are_checked(check):
    base = BASE.replace("limit: 9", "limit: 9 # daglens: ignore[few-retries] Flaky API")
    own_policy = "steps:\n  - run: a\n    retry_policy: {limit: 1, interval_sec: 1}\n"
    report = check({"daglens.toml": FEW_RETRIES, "base.yaml": base, "a.yaml": TWO_STEPS, "b.yaml": own_policy})
    assert [(finding["code"], finding["reason"]) for finding in report["waived"]] == [("few-retries", "Flaky API")]
    assert report["problems"] == check({}, "b.yaml")["problems"] == []


@pytest.mark.parametrize(
    ("finding_id", "workflow"),
    [
        ("unknown-key", "steps:\n  - run: a\n    newer: 1\n"),
        ("deprecated-spelling", "steps:\n  - command: a\n"),
        ("cycle", "steps:\n  - {id: a, run: a, depends: b}\n  - {id: b, run: b, depends: a}\n"),
        ("unused-waiver", "steps:\n  - run: a # daglens: ignore[cycle]\n"),
    ],
)
@pytest.mark.parametrize("severity", ["error", "warning", "info", "off"])
def test_severity_of_any_id(check, finding_id, workflow, severity):
    report = check({"daglens.toml": f'[severity]\n{finding_id} = "{severity}"', "w.yaml": workflow})
    assert [problem["severity"] for problem in report["problems"]] == ([] if severity == "off" else [severity])
    assert report["ok"] is (severity != "error")


def test_severities_and_rules_apply_to_markdown_examples(check):
    page = "```yaml\nsteps:\n  - id: a\n    run: a\n    newer: 1\n```\n"
    report = check({"daglens.toml": NEEDS_TIMEOUT + '[severity]\nunknown-key = "warning"', "page.md": page})
    assert [(problem["code"], problem["severity"]) for problem in report["problems"]] == [
        ("needs-timeout", "error"),
        ("unknown-key", "warning"),
    ]


def test_deeply_nested_config_is_rejected(run_cli):
    result = run_cli({"daglens.toml": f"[[rules]]\nid{'.a' * 2000} = 1", "w.yaml": TWO_STEPS}, "check", ".")
    assert (result.exit_code, "levels of nesting" in result.output) == (2, True)


def commit_files():
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    for arguments in (["init", "-q"], ["add", "-A"], [*identity, "commit", "-qm", "Add files"]):
        subprocess.run(["git", *arguments], check=True)


def test_since_reports_only_new_findings(check, run_cli, tmp_path, monkeypatch):
    unnamed = "steps:\n  - run: one\n  - command: two\n"
    check({"dags/base.yaml": BASE, "dags/a.yaml": TWO_STEPS, "dags/b.yaml": unnamed, "dags/c.yaml": TWO_STEPS})
    commit_files()
    report = check({"daglens.toml": NEEDS_TIMEOUT + FEW_RETRIES}, "dags", "--since", "HEAD")
    assert (report["ok"], report["problems"], report["preexisting"]) == (True, [], 8)

    (tmp_path / "repo/dags/c.yaml").rename("dags/renamed.yaml")
    edits = {
        "dags/base.yaml": "# Moved down.\n" + BASE,
        "dags/a.yaml": TWO_STEPS.replace("steps:\n", "steps:\n  - name: new\n    run: echo a\n"),
        "dags/b.yaml": unnamed.replace("steps:\n", "steps:\n  - run: zero\n"),
    }
    report = check(edits, ".", "--since", "HEAD")
    assert [(problem["file"], problem["line"]) for problem in report["problems"]] == [
        ("dags/a.yaml", 2),
        ("dags/b.yaml", 2),
    ]

    report = check({"dags/base.yaml": BASE.replace("9", "10")}, ".", "--since", "HEAD")
    assert list_locations(report, "few-retries") == [("dags/base.yaml", 3)]
    monkeypatch.chdir("dags")
    assert list_locations(check({}, "a.yaml", "--since", "HEAD"), "needs-timeout") == [("a.yaml", 2)]
    assert run_cli({}, "check", ".", "--since", "no-such-revision").exit_code == 2
