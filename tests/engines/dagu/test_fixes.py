"""The exact text that each Dagu fix produces."""

import pytest

from daglens.services import fix as fix_service
from tests.fixing import apply_fixes, build_bundle, fix_texts

STEP_MIGRATIONS = {
    "command": ("- command:  'echo a'  # note\n", "- run:  'echo a'  # note\n"),
    "string": (
        "- echo a\n- [b, c]\n- |\n  d\n  e\n",
        "- run: echo a\n- [{run: b}, {run: c}]\n- run: |\n    d\n    e\n",
    ),
    "one-line script": ("- script: echo a # note\n  name: a\n", "- run: | # note\n    echo a\n  name: a\n"),
    "stripped script": ("- script: |-\n    echo a\n", "- run: |\n    echo a\n"),
    "quoted script": ('- {script: "echo a"}\n', '- {run: "echo a\\n"}\n'),
    "shell": (
        "- shell: bash # note\n  script: |\n    a\n\n    # b\n  # why\n  shell_args: [-x]\n",
        "- with:\n    shell: bash # note\n    # why\n    shell_args: [-x]\n  run: |\n    a\n\n    # b\n",
    ),
    "local type": ("- type: shell # note\n  name: a\n  command: a\n", "- # note\n  name: a\n  run: a\n"),
    "exec": ("- exec:\n    command: ls\n", "- action: exec\n  with:\n    command: ls\n"),
    "call": (
        "- params: A=1\n  name: a\n  call: child\n",
        "- action: dag.run\n  with:\n    params: A=1\n    dag: child\n  name: a\n",
    ),
    "flow call": (
        "- {call: child, name: a, params: A=1}\n",
        "- {action: dag.run, with: {dag: child, params: A=1}, name: a}\n",
    ),
    "ssh": (
        "- command: |\n    a\n    b\n  type: 'ssh'\n  config:\n      host: h\n",
        "- action: 'ssh.run'\n  with:\n      host: h\n      command: |\n        a\n        b\n",
    ),
    "flow config": (
        "- type: ssh\n  config: {host: h}\n  command: echo a, b # note\n",
        '- action: ssh.run\n  with: {host: h, command: "echo a, b"}\n  # note\n',
    ),
    "config before command": (
        "- type: docker\n  config:\n    image: a\n  command: b\n",
        "- action: docker.run\n  with:\n    image: a\n    command: b\n",
    ),
    "request": (
        "- type: http\n  command: GET https://example.com/a?b=1 # note\n",
        '- action: http.request\n  with:\n    method: GET\n    url: "https://example.com/a?b=1" # note\n',
    ),
    "request with config": (
        "- type: http\n  config:\n    timeout: 5\n  command: POST ${URL}\n",
        '- action: http.request\n  with:\n    method: POST\n    url: "${URL}"\n    timeout: 5\n',
    ),
    "flow request": (
        "- {type: http, command: 'GET ${URL}', config: {timeout: 5}}\n",
        '- {action: http.request, with: {method: GET, url: "${URL}", timeout: 5}}\n',
    ),
    "operation": (
        "- type: s3\n  command: list\n  config: {bucket: b}\n",
        "- action: s3.list\n  with: {bucket: b}\n",
    ),
    "redis": (
        "- type: redis\n  config: {command: GET, key: a}\n",
        "- action: redis.get\n  with: {command: GET, key: a}\n",
    ),
    "chat": (
        "- type: chat\n  llm:\n    provider: openai\n    model: m\n  messages:\n  - {role: user, content: a}\n",
        "- action: chat.completion\n  with:\n    provider: openai\n    model: m\n    messages:\n"
        "    - {role: user, content: a}\n",
    ),
    "anchors": (
        "- &first\n  name: a\n  command: &text echo a\n- <<: *first\n  name: b\n- name: c\n  command: *text\n",
        "- &first\n  name: a\n  run: &text echo a\n- <<: *first\n  name: b\n- name: c\n  run: *text\n",
    ),
    "merge key with an override": (
        "- &first {name: a, command: a}\n- {<<: *first, name: b, command: b}\n",
        "- &first {name: a, run: a}\n- {<<: *first, name: b, run: b}\n",
    ),
    "map form": ("  a:\n    command: a\n", "  a:\n    run: a\n"),
    "foreach body": (
        "- foreach: {items: [a], steps: [{command: a}]}\n",
        "- foreach: {items: [a], steps: [{run: a}]}\n",
    ),
}


@pytest.mark.parametrize(("steps", "expected"), STEP_MIGRATIONS.values(), ids=STEP_MIGRATIONS)
def test_step_is_migrated(steps, expected):
    assert fix_texts({"a.yaml": f"steps:\n{steps}"}) == ({"a.yaml": f"steps:\n{expected}"}, [])


def test_json_stays_json():
    text = (
        '{\n  "steps": [\n    "a",\n    {\n      "call": "child",\n      "params": "é",\n'
        '      "name": "b"\n    }\n  ]\n}'
    )
    expected = (
        '{\n  "steps": [\n    {"run": "a"},\n    {\n      "action": "dag.run",\n'
        '      "with": {"dag": "child", "params": "é"},\n      "name": "b"\n    }\n  ]\n}'
    )
    assert fix_texts({"a.yaml": text}) == ({"a.yaml": expected}, [])


def test_byte_order_mark_and_line_endings_stay():
    text = "\ufeffsteps:\r\n  - {name: 😀, command: a}\n  - call: child\r\n"
    expected = "\ufeffsteps:\r\n  - {name: 😀, run: a}\n  - action: dag.run\r\n    with:\r\n      dag: child\r\n"
    fixed, _ = apply_fixes(build_bundle({"a.yaml": text}))
    assert fixed.files["a.yaml"] == expected.encode()


@pytest.mark.parametrize(
    ("root", "step", "reason"),
    [
        ("name: a", "{type: shell, command: b}", "It would rename the step `shell_2`. Give the step a name first."),
        ("container: {image: a}", "{name: b, type: shell, command: b}", "It would change `container` of the step `b`."),
        ("name: a", "{command: sh, script: b}", "Neither `run` nor an action takes `command` and `script` together."),
    ],
)
def test_only_the_fix_that_fails_is_skipped(root, step, reason):
    text = f"{root}\nsteps:\n- command: a\n- {step}\n- command: c\n"
    texts, skipped = fix_texts({"a.yaml": text, "b.yaml": "steps: [a]"})
    assert texts == {"a.yaml": text.replace("- command", "- run"), "b.yaml": "steps: [{run: a}]"}
    assert skipped == [f"a.yaml:4: {reason}"]


def test_file_that_does_not_load_is_skipped():
    files = {"a.yaml": "typo: 1\nsteps: [a]"}
    assert fix_texts(files) == (
        files,
        ["a.yaml:2: The file does not load, so there is nothing to verify a fix against. Correct its errors first."],
    )


def test_release_without_run_is_not_migrated():
    assert apply_fixes(build_bundle({"a.yaml": "steps: [a]"}, "dagu-2.5"))[1].changes == {}


def test_step_types_of_the_base_are_merged_into_actions_with_their_callers():
    action = "actions:\n  old:\n    input_schema: {type: object}\n    template: {run: a}\n"
    definition = (
        "  greet:\n    type: command\n    input_schema: {type: object}\n    template:\n"
        "      command: hi {{ .input.who }}\n"
    )
    migrated = definition.replace("    type: command\n", "").replace("command:", "run:")
    files = {"base.yaml": f"step_types:\n{definition}{action}", "a.yaml": "steps:\n- type: greet\n  config: {who: a}\n"}
    expected = {"base.yaml": action + migrated, "a.yaml": "steps:\n- action: greet\n  with: {who: a}\n"}
    assert fix_texts(files) == (expected, [])


def test_base_fix_is_skipped_if_it_breaks_one_workflow():
    files = {
        "base.yaml": "handler_on:\n  failure: {command: a}\n  exit: {command: b}\n",
        "a.yaml": "steps: [a]",
        "b.yaml": "handler_on:\n  failure: {command: sh, script: b}\nsteps: [{run: a}]",
    }
    texts, skipped = fix_texts(files)
    assert texts == {**files, "base.yaml": texts["base.yaml"], "a.yaml": "steps: [{run: a}]"}
    assert "exit: {run: b}" in texts["base.yaml"]
    assert skipped[0].startswith("b.yaml:2: Neither")


def test_redundant_overrides_are_removed_and_their_comments_stay():
    base = "queue: q\nenv: {A: 1, B: 2}\ndefaults:\n  timeout_sec: 5\n  retry_policy: {limit: 1, interval_sec: 2}\n"
    text = (
        "queue: q\nenv:\n  A: 1\n  C: 3\n  B: 2\nsteps:\n"
        "  - timeout_sec: 5\n    retry_policy:\n      limit: 1 # once\n      interval_sec: 2\n    command: a\n"
        "  - {run: b, timeout_sec: 5}\n"
    )
    expected = "env:\n  C: 3\nsteps:\n  - # once\n    run: a\n  - {run: b}\n"
    texts, skipped = fix_texts({"base.yaml": base, "a.yaml": text, "b.yaml": "env:\n- A: 1\nsteps: [{run: a}]"})
    assert (texts, skipped) == ({"base.yaml": base, "a.yaml": expected, "b.yaml": "steps: [{run: a}]"}, [])


def test_v1_keys_are_replaced_only_on_request_and_then_migrated():
    text = (
        "handlerOn:\n  cancel: {command: a}\nsteps:\n- dir: /a\n  retryPolicy: {limit: 1, intervalSec: 2}\n"
        "  executor:\n    type: ssh # remote\n    config:\n      host: h\n  command: a\n- run: child\n  params: A=1\n"
    )
    expected = (
        "handler_on:\n  abort: {run: a}\ntype: chain\nsteps:\n- working_dir: /a\n"
        "  retry_policy: {limit: 1, interval_sec: 2}\n  action: ssh.run # remote\n  with:\n"
        "    host: h\n    command: a\n"
        "- action: dag.run\n  with:\n    dag: child\n    params: A=1\n"
    )
    assert fix_texts({"a.yaml": text})[0] == {"a.yaml": text}
    assert fix_texts({"a.yaml": text}, "old-key", "order-by-version") == ({"a.yaml": expected}, [])


@pytest.mark.parametrize(("engine", "has_effective_diff"), [("dagu-2.5", False), ("dagu-2.32", True)])
def test_pinning_the_chain_shows_its_effective_diff(engine, has_effective_diff):
    bundle = build_bundle({"a.yaml": "name: a\n# Steps\nsteps: [a, b]\n"}, engine)
    fixed, report = apply_fixes(bundle, "order-by-version")
    assert fixed.files["a.yaml"].startswith(b"name: a\ntype: chain\n# Steps\n")
    assert bool(report.effective_diff_lines) is has_effective_diff


def test_repeated_values_move_to_defaults():
    step = "  - run: a\n    timeout_sec: 5\n    env:\n      A: b\n"
    expected = "defaults:\n  timeout_sec: 5\n  env:\n    - A: b\nsteps:\n  - run: a\n  - run: a\n"
    assert fix_texts({"a.yaml": f"steps:\n{step * 2}"}, "repeated-value") == ({"a.yaml": expected}, [])


@pytest.mark.parametrize(
    ("base", "expected"),
    [
        ("# Shared\n", "# Shared\nqueue: q\nenv:\n  - A: b\ndefaults:\n  timeout_sec: 5\n"),
        ("env:\n- Z: 1\n", "env:\n- Z: 1\n- A: b\nqueue: q\ndefaults:\n  timeout_sec: 5\n"),
        ("env: {Z: 1}\n", "env: {Z: 1, A: b}\nqueue: q\ndefaults:\n  timeout_sec: 5\n"),
    ],
)
def test_values_of_several_workflows_move_to_the_base(base, expected):
    text = "queue: q\nenv:\n  A: b\nsteps:\n- run: a\n  timeout_sec: 5\n"
    files = {"base.yaml": base, "a.yaml": text, "b.yaml": text, "c.yaml": text.replace("5", "6")}
    texts, skipped = fix_texts(files, "repeated-in-workflows")
    steps = "steps:\n- run: a\n"
    assert texts == {"base.yaml": expected, "a.yaml": steps, "b.yaml": steps, "c.yaml": f"{steps}  timeout_sec: 6\n"}
    assert skipped == []


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_utf_16_file_is_never_rewritten_in_another_encoding(encoding):
    fixed, report = apply_fixes(
        build_bundle({"a.yaml": "\ufeffsteps: [{dir: a, command: a}]".encode(encoding)}), "old-key"
    )
    assert (fixed.files["a.yaml"].decode(encoding)[:7], bool(report.skipped)) == ("\ufeffsteps:", True)


def test_many_failing_fixes_take_few_resolves(monkeypatch):
    bundles = []
    resolve_bundle = fix_service.resolve_bundle
    monkeypatch.setattr(fix_service, "resolve_bundle", lambda bundle: bundles.append(bundle) or resolve_bundle(bundle))
    text = "steps:\n" + "- {type: shell, command: a}\n- command: b\n" * 50
    report = fix_service.fix_bundle(build_bundle({"a.yaml": text}), fix_service.FixRequest())
    assert report.changes["a.yaml"].content.decode() == text.replace("- command", "- run")
    assert len(report.skipped) == 50
    assert len(bundles) <= 6


def test_removing_the_last_line_keeps_the_line_break_of_a_script():
    files = {"a.yaml": "defaults: {timeout_sec: 5}\nsteps:\n- run: |\n    a\n  timeout_sec: 5"}
    assert fix_texts(files) == ({"a.yaml": files["a.yaml"].removesuffix("  timeout_sec: 5")}, [])


def test_waived_finding_is_not_fixed():
    text = (
        "defaults: {timeout_sec: 5}\nsteps:\n- command: a # daglens: ignore[deprecated-spelling] old server\n"
        "  # daglens: ignore[redundant-override] pinned\n  timeout_sec: 5\n"
    )
    files = {"a.yaml": f"{text}- command: b\n  timeout_sec: 5\n"}
    assert fix_texts(files) == ({"a.yaml": f"{text}- run: b\n"}, [])


def test_file_with_old_keys_is_told_which_fix_makes_it_load():
    _, [skipped] = fix_texts({"a.yaml": "histRetentionDays: 3\nsteps:\n  - command: a\n"})
    assert skipped.endswith("Add the fix `old-key`.")
