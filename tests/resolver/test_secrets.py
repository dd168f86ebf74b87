"""Secret detection and masking. The samples enclose each expected secret in « and »."""

import re

import pytest

from daglens.engines.loading import resolve_project
from daglens.resolver.secrets import MASK, NO_MASKING
from daglens.resolver.secrets.detectors import find_secrets
from daglens.resolver.secrets.names import is_secret_name
from daglens.resolver.secrets.ranges import mask_ranges

SECRET_NAMES = """password PGPASSWORD db_pass MYSQL_PWD clientSecret X-Api-Key Authorization GITHUB_PAT SECRET_KEY_BASE
secret_access_key ENCRYPTION_KEY api_keys TOKEN_2""".split()
NON_SECRET_NAMES = """max_tokens tokenId tokenUrl resultKey key keys passwordType api_key_name strict_host_key author
PWD PASSWORD_FILE connectionStringRef bypass access_key_id token_expires_in""".split()

ANNOTATED_SECRET_TEXTS = r"""
postgres://app:«app»@db:5432/app
amqp://app:«a/b@c»@mq/
redis://:«hunter2»@cache
https://example.com/?page=2&api_key=«abc»&size=5
app:«hunter2»@tcp(db:3306)/app
Server=db;Password=«two words»;Encrypt=true
export API_KEY="«two words»" REGION=eu
export DB_PASSWORD=«a.b»; run
curl -u me:«hunter2» -H "X-Api-Key: «abc»" -H 'Authorization: Bearer «abc»'
tool --password «hunter2» --verbose
tool --token=«abc» ${DB_PASSWORD:-«hunter2»}
echo «hunter2» | docker login --password-stdin
echo «hunter2» | sudo -S systemctl restart app
printf '%s\n' "«two words»" | ssh host sudo -u root -kS reboot
sudo -S reboot <<< '«hunter2»'
echo "$PASSWORD" | sudo -S true; echo on | sudo tee /sys/x; echo y | sudo pacman -S git
echo "deploy:«hunter2»" | chpasswd
openssl enc -aes-256-cbc -k «hunter2» -in a.tar
openssl rsa -passin pass:«hunter2» -in key.pem
openssl req -key key.pem; curl -k https://example.com
aws configure set aws_secret_access_key «abc»
OUT=$(login --token «abc»)
password = "«hunter2»"
password = «hunter2»
os.environ["API_TOKEN"] = "«abc»"
connect(user="me", password="«hunter2»")
{"token": "«abc»", "user": "me"}
[ "$X" = y ] && PASSWORD=«hunter2» run
<Password>«hunter2»</Password>
use «ghp_aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa» here
# old password: «correct horse»
tool --password=«my.word» host=db password=«my.word»
PASSWORD='«it'\''s»' run
$password = "«hunter2»"
{"password":«12345»}
{"api_keys": [«"a", "b"»]}
request.setHeader("X-Api-Key", "«abc»")
os.getenv("DB_PASSWORD", "«hunter2»")
machine example.com login me password «hunter2»
docker build --secret id=npm,src=.npmrc .
login(token=args.token)
postgres://app:${DB_PASSWORD}@db/app
http://localhost:8080/users/@me
curl -u "$USER:$PASS" -H "Authorization: Bearer ${TOKEN}"
TOKEN=$(cat "$(dirname "$0")/token")
tool --token "$token" --password-file /run/pw --password --verbose
grep "^rpc-secret=" aria2.conf | cut -d= -f2
read -p "Password: " answer
token = get_token()
token = response.json()["access_token"]
password = os.environ.get("DB_PASSWORD")
token = args.token
login(token=token, password=password)
if token == expected:
def login(token: str, password: str):
print(f"token: {token}")
pass: 3
echo "Invalid token: please log in again"
Refresh the token before it expires, and use Bearer authentication.
docker run -u 1000:1000 -p 8080:80 registry:5000/auth:1.2 token-api:latest
date -u +%H:%M
mkdir -p out && ssh -p 2222 git@example.com:team/repo.git
SSH_KEY=~/.ssh/id_ed25519 GOOGLE_APPLICATION_CREDENTIALS=/secrets/gcp.json
image: app:1.2@sha256:abcdef
""".strip().splitlines()

ANNOTATED_FILES = {
    "scalars": """\
env:
  A_TOKEN: "«a\\tb»"  # quoted
  B_TOKEN: &b «12345»
  C_TOKEN: *b
  D_TOKEN: | # a block
    «one»

    «two»
  E_TOKEN: ${FROM_OUTSIDE}
  URL: postgres://app:«app»@db/app
steps:
  - run: >
      echo app &&
      tool --password «app»
  - run: "echo \\"«hunter2»\\"\\ntool --password «hunter2»"
""",
    "non-secret names": """\
secrets:
  # From the vault
  - {name: DB_PASSWORD, provider: env, key: PROD_DB_PASSWORD}
ssh: {user: me, host: example.com, key: ~/.ssh/id_rsa}
steps:
  refresh_token:
    command: echo hello
  route:
    type: router
    value: ${RESULT}
    routes:
      pass: [refresh_token]
  upload:
    type: s3
    config: {key: daily/report.csv, max_tokens: 400}
""",
    "unparsed text": """\
# password: «two words»
# credentials:
#   key: «abc»
env:
  TOKEN: «overridden one»
  TOKEN: «effective»
  SECRET: |
    «overridden»
  SECRET: «effective»
steps: [{run: a}]
""",
    "inputs": """\
actions:
  call:
    input_schema:
      type: object
      properties:
        who: {type: string, default: me}
        word: {type: string, default: «unused»}
        variable: {type: string}
    template:
      run: curl -u {{ .input.who }}:{{ .input.word }} --token ${{ .input.variable }}
steps:
  - action: call
    with: {who: you, word: «hunter2», variable: API_TOKEN}
""",
}


def strip_annotations(sample):
    """Return `sample` without « and »: the input of a test."""
    return re.sub("[«»]", "", sample)


def mask_annotated_secrets(sample):
    """Return `sample` with `MASK` for each annotated secret: the expected output of a test."""
    return re.sub("«.*?»", MASK, sample)


def resolve_sample(sample):
    return resolve_project({"a.yaml": strip_annotations(sample).encode()})


def test_is_secret_name_accepts_only_secret_names():
    assert [name for name in SECRET_NAMES + NON_SECRET_NAMES if is_secret_name(name)] == SECRET_NAMES


@pytest.mark.parametrize("sample", ANNOTATED_SECRET_TEXTS)
def test_find_secrets_returns_exactly_the_annotated_ranges(sample):
    text = strip_annotations(sample)
    assert mask_ranges(text, find_secrets(text)) == mask_annotated_secrets(sample)


@pytest.mark.parametrize("sample", ANNOTATED_FILES.values(), ids=ANNOTATED_FILES)
def test_source_masking_preserves_line_numbers(sample):
    project = resolve_sample(sample)
    source = project.sources["a.yaml"]
    assert project.secrets.mask_source_lines(source) == mask_annotated_secrets(sample).split("\n")
    assert NO_MASKING.mask_source_lines(source) == strip_annotations(sample).split("\n")


def test_values_of_step_with_secret_like_name_are_not_masked():
    project = resolve_sample(ANNOTATED_FILES["non-secret names"])
    values = [value for step in project.workflows[0].steps for value in step.values.values()]
    assert [project.secrets.mask(value).to_python() for value in values] == [value.to_python() for value in values]


def test_only_secret_items_of_split_string_are_masked():
    project = resolve_sample("params: A=1 TOKEN='x1 y2' B=two\nsteps: [{run: a}]")
    params = project.secrets.mask(project.workflows[0].values["params"])
    assert params.to_python() == ["A=1", f"TOKEN={MASK}", f"3={MASK}", "B=two"]


def test_masked_fragments_concatenate_to_masked_text():
    project = resolve_sample(ANNOTATED_FILES["inputs"])
    [command] = project.secrets.mask(project.workflows[0].steps[0].values["command"]).items
    fragment_texts = [fragment.text for fragment in command.fragments]
    assert fragment_texts == ["curl -u ", "you", ":", MASK, " --token $", "API_TOKEN"]


def test_mask_message_masks_quoted_secret_and_keeps_quoted_key():
    project = resolve_sample("env: {TOKEN: &t hunter2}\nsteps: [{run: a, signal_on_stop: *t}]")
    message = project.secrets.mask_message("`signal_on_stop` cannot be `HUNTER2`.", project.problems[0].span)
    assert message == f"`signal_on_stop` cannot be `{MASK}`."
