"""A value is masked on the evidence of its name, its shape and its flow together. « and » enclose each secret."""

import pytest

from daglens.engines.loading import resolve_project
from daglens.resolver.secrets import MASK
from daglens.resolver.secrets.known_secrets import KnownSecrets
from daglens.resolver.secrets.replacements import find_replaced_secrets
from daglens.resolver.sources import Source
from tests.resolver.test_secrets import mask_annotated_secrets, strip_annotations
from tests.secret_corpus import measure_error_rates

#: `§` is replaced by each of these. The second is a secret only by its context.
PASSWORDS = ["q7XvK2mZ9pLw", "Falcon2031"]
RANDOM_PASSWORD = PASSWORDS[0]

SECRET_VARIABLES = """API_KEY_PROD STRIPE_KEY_LIVE DB_PASS_PROD ENCRYPTION_KEY_V2 PRIVATE_KEY_B64 S3_KEY AZURE_REDIS_KEY
VAULT_SECRET_ID DB_PASSWORD_REPLICA""".split()
SECRET_COMMANDS = """
curl https://chat.example.com/hooks/«§»
curl 'https://api.example.com/forecast?q=Oslo&appid=«§»'
psql postgres://app:«12/§»@db
zip -P «§» out.zip report.csv
7z a -p«§» out.7z data
lftp -u bob,«§» files.example.com
smbclient //nas/share -U bob%«§»
ldapsearch -x -w «§» -b dc=example
expdp system/«§»@db schemas=hr
bcp sales out sales.dat -P «§»
vault login «§»
echo db:5432:app:bob:«§» > .pgpass
python -c "smtp.login('bob', '«§»')"
unknown-client -u bob -p «§»
""".strip().splitlines()
HARMLESS_VARIABLES = """
BUSINESS_KEY: customer_id
DATE_KEY: 20240131
JIRA_KEY: OPS-1423
KMS_KEY: alias/backups
FIRST_PASS: extract
TOKEN_REFRESH_INTERVAL: 300
TOKEN_ISSUER: https://login.example.com
PASSWORD_RESET_TEMPLATE: reset_email
SHEET_ID: q7XvK2mZ9pLwB4nR
RELEASE: 9fceb02d0ae598e95dc970b74767f19372d61af8
""".strip().splitlines()
HARMLESS_COMMANDS = """
fetch(pageToken=cursor)
docker run -u app:app alpine
curl https://example.com/rates?code=EUR
echo 'Rotating token: started'
curl http://localhost:8080/users/me@example.com
export-sheet --sheet-id q7XvK2mZ9pLwB4nR
""".strip().splitlines()

ANNOTATED_PROJECTS = {
    "reference": {"a.yaml": "env:\n  X: «sunshine»\n  DB_PASSWORD: ${X}\nsteps: [{run: a}]"},
    "chain of references": {"a.yaml": "params: A=«abc» B=2\nenv: [Y=$A]\nsteps: [{run: 'tool --password ${Y} $B'}]"},
    "cycle of references": {"a.yaml": "env: {X: $Y, Y: $X, TOKEN: $X}\nsteps: [{run: a}]"},
    "reference to a declared parameter": {
        "a.yaml": "params: [{name: word, default: «abc»}]\nsteps: [{run: 'curl -u me:${params.word} host'}]"
    },
    "reference to a shell variable": {"a.yaml": "steps:\n  - run: |\n      v='«a b»'\n      mysql --password=\"$v\""},
    "reference to the base": {"base.yaml": "env: {X: «abc»}", "a.yaml": "env: {API_KEY: $X}\nsteps: [{run: a}]"},
    "same name in an unrelated file": {
        "a.yaml": "env: {X: «abc», TOKEN: $X}\nsteps: [{run: a}]",
        "b.yaml": "env: {X: report}\nsteps: [{run: a}]",
    },
    "reference to a key file": {"a.yaml": "env: {X: /run/id.pem, SSH_KEY: $X}\nsteps: [{run: a}]"},
    "repetition in another file": {
        "a.yaml": "env: {DB_PASSWORD: «sunshine»}\nsteps: [{run: a}]",
        "b.yaml": "steps: [{run: ./connect «sunshine» -x«sunshine» sunshines}] # was «sunshine»",
    },
    "URL-encoded repetition": {"a.yaml": "env: {PASSWORD: «sun/shine»}\nsteps: [{run: 'open ?x=«sun%2Fshine»'}]"},
    "default password": {"a.yaml": "env: {DB_PASSWORD: «postgres»}\nsteps: [{run: psql -U postgres}]"},
    "password read as an anchor": {"a.yaml": "env:\n  DB_PASSWORD: «&sunshine»\n  A: b\nsteps: [{run: a}]"},
    "password read as an anchor and a value": {"a.yaml": "env:\n  DB_PASSWORD: «&sun» «shine»\nsteps: [{run: a}]"},
    "password read as a comment": {"a.yaml": "env:\n  DB_PASSWORD: «sun #shine»\nsteps: [{run: a}]"},
    "real comment": {"a.yaml": "env:\n  DB_PASSWORD: «sun» # rotated monthly\nsteps: [{run: a}]"},
}

STORED_SECRET_REFERENCES = """\
secrets: [{name: db_token, provider: connection, key: warehouse-2}]
identity: aws-prod
ssh: {user: me, host: h, key: {secret: ops/ssh-key}, passphrase: {secret: ops/ssh-passphrase}}
registry_auths: {ghcr.io: {username: me, password: {secret: ci/registry2024}}}
mail_accounts: {a@b.example: {provider: google, connection: mail-prod}}
steps:
  - {id: local, run: a, secrets: [db_token]}
  - {id: remote, action: ssh.run, with: {user: me, host: h, password: {secret: ops/login}, command: a}}
"""


def assert_sources_are_masked(annotated_files):
    files = {path: strip_annotations(text).encode() for path, text in annotated_files.items()}
    project = resolve_project(files, "base.yaml" if "base.yaml" in files else None)
    masked_files = {path: "\n".join(project.secrets.mask_source_lines(project.sources[path])) for path in files}
    assert masked_files == {path: mask_annotated_secrets(text) for path, text in annotated_files.items()}


def assert_command_is_masked(command):
    assert_sources_are_masked({"a.yaml": f"steps:\n  - run: |\n      {command}\n"})


@pytest.mark.parametrize("password", PASSWORDS)
@pytest.mark.parametrize("name", SECRET_VARIABLES)
def test_telling_word_anywhere_in_a_name_masks_a_password(name, password):
    assert_sources_are_masked({"a.yaml": f"env:\n  {name}: «{password}»\nsteps: [{{run: a}}]"})


@pytest.mark.parametrize("password", PASSWORDS)
@pytest.mark.parametrize("command", SECRET_COMMANDS)
def test_password_in_a_command_or_url_is_masked(command, password):
    assert_command_is_masked(command.replace("§", password))


def test_random_token_is_masked_without_any_context():
    assert_command_is_masked(f"./sync eu «{RANDOM_PASSWORD}» https://example.com/a/«acme_{RANDOM_PASSWORD[::-1]}»/list")


@pytest.mark.parametrize("entry", HARMLESS_VARIABLES)
def test_harmless_variable_is_not_masked(entry):
    assert_sources_are_masked({"a.yaml": f"env:\n  {entry}\nsteps: [{{run: a}}]"})


@pytest.mark.parametrize("command", HARMLESS_COMMANDS)
def test_harmless_command_is_not_masked(command):
    assert_command_is_masked(command)


@pytest.mark.parametrize("files", ANNOTATED_PROJECTS.values(), ids=ANNOTATED_PROJECTS)
def test_secret_is_masked_along_its_flow(files):
    assert_sources_are_masked(files)


def test_references_to_stored_secrets_are_not_masked():
    assert_sources_are_masked({"a.yaml": STORED_SECRET_REFERENCES})
    project = resolve_project({"a.yaml": STORED_SECRET_REFERENCES.encode()})
    [workflow] = project.workflows
    sections = [section for step in (None, *workflow.steps) for section in workflow.explain(step).sections]
    values = [row.value for section in sections for row in section.rows]
    assert [project.secrets.mask(value).to_python() for value in values] == [value.to_python() for value in values]


def test_literal_passphrase_and_mail_password_are_masked():
    text = "ssh: {passphrase: «two words»}\nmail_accounts: {a@b.example: {password: «abc»}}\nsteps: [{run: a}]"
    assert_sources_are_masked({"a.yaml": text})


@pytest.mark.parametrize("other_count", [0, 500])
def test_known_secrets_are_found_among_few_and_among_many(other_count):
    long_secret = "".join(map(str, range(200)))
    known_secrets = KnownSecrets(["sunshine", long_secret, *(f"other-{index}" for index in range(other_count))])
    assert known_secrets.find_ranges("a sunshine, no sunshines") == [(2, 10)]
    assert sorted(known_secrets.find_ranges(f"x {long_secret}"))[-1][1] == 2 + len(long_secret)


@pytest.mark.parametrize(
    ("new_line", "expected_secrets"),
    [('run: ./connect "${DB_PASSWORD}" eu', {"sunshine"}), ("run: ./connect ${REGION} eu", set())],
)
def test_literal_that_a_secret_reference_replaces_is_a_secret(new_line, expected_secrets):
    old_sources = {"a.yaml": Source("a.yaml", "run: ./connect sunshine eu")}
    assert find_replaced_secrets(old_sources, {"a.yaml": Source("a.yaml", new_line)}) == expected_secrets


@pytest.mark.parametrize(
    ("stored_key", "expected_index"),
    [
        ("use sunshine", 0),
        ("use moonshine", 1),
        (f"use {MASK}~2", 1),
        (f"{MASK} moonshine", 1),
        (f"plain {MASK}", 2),
        ("use starshine", None),
    ],
)
def test_stored_step_key_finds_its_step_after_masking_changed(stored_key, expected_index):
    steps = [f"{{name: {name}, run: a}}" for name in ("use sunshine", "use moonshine", "plain name")]
    text = f"env: {{A_TOKEN: sunshine, B_TOKEN: moonshine}}\nsteps: [{', '.join(steps)}]"
    project = resolve_project({"a.yaml": text.encode()})
    [workflow] = project.workflows
    expected_step = None if expected_index is None else workflow.steps[expected_index]
    assert project.secrets.find_stored_step(workflow, stored_key) is expected_step


def test_error_rates_on_the_development_corpus_are_below_one_in_twenty():
    rates = measure_error_rates("development")
    assert len(rates.shown_secrets) * 20 <= rates.secret_count
    assert len(rates.masked_harmless) * 20 <= rates.harmless_count
