"""No page, API response or CLI output shows a secret unless its owner requests it.

Fake secrets contain `zq` and two digits, except for the numeric and escaped ones in `SECRET_PATTERN`.
"""

import json
import re
from base64 import b64encode
from urllib.parse import urlencode

import pytest
from click.testing import CliRunner

from daglens.cli import main
from daglens.engines.loading import resolve_project
from tests.web.http_helpers import upload_files

BASE_YAML = """\
env:
  - DB_PASSWORD: zq01 shadowed
  - SHARED_TOKEN=zq02
smtp: {host: mail, port: "25", username: me, password: zq03}
defaults:
  env: {API_KEY: zq04}
"""

SECRET_VALUES_YAML = r"""
# password: zq01 and zq02
# Before: postgres://app:zq03@db/app
consts:
  - api_token: zq04
  - anchored: &pw zq05
env:
  - DB_PASSWORD: two zq06 words
  - API_TOKEN=zq07 'and' "zq08"=zq09
  - PIN_SECRET: 90817263
  - ODD_SECRET: 0090817264
  - ALIAS_PASSWORD: *pw
  - COPY: *pw
  - ESCAPED_TOKEN: "z\x7110\tzq11"
  - BLOCK_SECRET: |
      zq12
      zq13
  - FOLDED_SECRET: >-
      zq14
      zq15
  - FALLBACK_PASSWORD: ${FROM_OUTSIDE:-zq16}
  - SAME: postgres://app:zq17@db/app
  - SLASHED: amqp://app:zq18/a@zq19@mq:5672/
  - REDIS: redis://:zq20@cache:6379
  - GO: app:zq21@tcp(db:3306)/app
  - ADO: Server=db;User Id=app;Password=zq22 zq23;Encrypt=true
  - LIBPQ: host=db password='zq24 zq25' user=app
  - JDBC: jdbc:mysql://db/app?user=app&password=zq26
  - ORACLE: jdbc:oracle:thin:app/zq27@db:1521/app
  - AZURE: AccountName=a;AccountKey=zq28+/a==;EndpointSuffix=example
  - HOOK: https://hooks.slack.com/services/T000/B000/zq29aaaaaaaaaaaa
  - SHAPED: ghp_zq30aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa
  - PEM: |
      -----BEGIN RSA PRIVATE KEY-----
      zq31
      -----END RSA PRIVATE KEY-----
params: TOKEN=zq32 PASSWORD="zq33 \"zq34\"" SECRET='zq35 zq36' REGION=eu
steps:
  - name: script
    env: {DB_PASSWORD: zq37}
    run: |
      export API_KEY="zq38 zq39"
      curl -u me:zq40 -H "X-Api-Key: zq41" -H 'Authorization: Basic zq42' https://example.com/?token=zq43
      curl -su 'me:zq44 zq45' -d '{"password": "zq46 \" zq47"}' -d "{\"token\":\"zq48\"}" example.com
      tool --password zq49 --client-secret=zq50 "${DB_PASSWORD:-zq51}"
      mysql -h db -pzq52; sshpass -p zq53 ssh host; redis-cli -a zq54; docker login -u me -p zq55
      psql -c "ALTER USER app PASSWORD 'zq56'"
      OUT=$(login --token zq57)
      cat <<END
      password: zq58 zq59
      END
  - name: http
    action: http.request
    with:
      method: GET
      url: https://me:zq60@example.com/?api_key=zq61
      headers: {Authorization: Bearer zq62, Cookie: a=zq63; b=zq64}
  - name: direct
    run: tool --password "zq65 zq66" -u me:zq67
    with: {shell: direct}
  - name: arguments
    action: exec
    with: {command: tool, args: [--token, zq68, -u, "me:zq69", --password=zq70 zq71]}
  - name: child
    action: dag.run
    with: {dag: json, params: {PASSWORD: zq72 "zq73", URL: "ftp://a:zq74@b"}}
  - name: query
    action: jq.filter
    with: {filter: ., data: {password: *pw, api_keys: [zq75], tokens: {prod: zq76}}}
  - name: listed
    env:
      - DB_PASSWORD=zq88: zq89
    preconditions: [{condition: "${API_TOKEN}", expected: zq90}]
    run:
      - curl -u me:zq77 -H "Authorization: Bearer zq78"
---
name: json
params: '{"password": "zq79 zq80", "db": {"token": "zq81"}, "secret": 90817265}'
steps: [{run: a}]
---
name: declared
params:
  - {name: api_token, default: zq82, enum: [zq83]}
  - PASSWORD=zq84 zq85
steps: [{run: a}]
---
name: schema
params:
  type: object
  properties:
    password: {type: string, default: zq86, examples: [zq87]}
steps: [{run: a}]
"""

CUSTOM_ACTIONS_YAML = r"""
actions:
  carry:
    input_schema:
      type: object
      properties:
        a: {type: string, default: zq01}
        b: {type: string, default: zq02}
    template:
      env:
        - API_TOKEN: {$input: c}
        - PLAIN: {$input: token}
      run: |
        {{ $v := .input.d }}curl -u me:{{ .input.a }} --password {{ $v }}
        curl -H "Authorization: Basic {{ printf "me:%s" .input.b | b64enc }}"
        echo {{ .input.token | b64enc }} {{ .input.token | upper }} {{ json .input }}
        psql {{ printf "postgres://me:%s@db/app" .input.e }}
  outer:
    input_schema: {type: object}
    template:
      action: carry
      with: {a: "{{ .input.x }}", c: {$input: y}, d: "pre{{ .input.z }}", e: zq03, token: "{{ .input.w }}"}
  direct:
    input_schema: {type: object}
    template:
      run: "{{ $v := .input.b }}tool --password {{ .input.a }} --token {{ $v }} {{ .input.secret }}"
      with: {shell: direct}
  query:
    input_schema: {type: object}
    template:
      action: jq.filter
      with: {filter: ., data: {plain: "{{ .input.token }}", other: {$input: secret}, password: {$input: a}}}
  failing:
    input_schema: {type: object}
    template:
      run: '{{ fail (printf "bad %s" (b64enc .input.token)) }} --password {{ .input.a }}'
  misplaced:
    input_schema: {type: object}
    template:
      run: a
      signal_on_stop: "{{ .input.token }}"
      env: {NESTED: {inner: "{{ b64enc .input.token }}"}}
  strict:
    input_schema:
      type: object
      properties:
        token: {type: string, enum: [zq04], pattern: "^x"}
        a: {type: string, enum: [zq05]}
    template: {run: "tool --password {{ .input.a }}"}
steps:
  - {name: carry, action: carry, with: {b: zq06, c: zq07, d: zq08 zq09, e: zq10, token: zq11}}
  - {name: outer, action: outer, with: {x: zq12, y: zq13, z: zq14, w: zq15}}
  - {name: direct, action: direct, with: {a: zq16, b: zq17, secret: zq18 zq19}}
  - {name: query, action: query, with: {token: zq20, secret: zq21, a: zq22}}
  - {name: failing, action: failing, with: {token: zq23, a: zq24}}
  - {name: misplaced, action: misplaced, with: {token: zq25}}
  - {name: strict, action: strict, with: {token: zq26, a: zq27}}
"""

LEGACY_SYNTAX_YAML = """\
mailOn: {failure: true}
env:
  SECRET_KEY_BASE: zq01
tags: token=zq02!
steps:
  - name: remote
    executor: {type: ssh, config: {user: me, ip: host, password: zq03}}
    command: tool --token zq04
  - name: child
    run: other
    params: PASSWORD=zq05
"""

DUPLICATE_KEYS_YAML = """\
env:
  DB_PASSWORD: zq01 zq02
  DB_PASSWORD: zq03
  A_TOKEN: |
    zq04
    zq05
  A_TOKEN: *zq06
params:
  - name: password
    default: zq07
  - API_TOKEN=zq08 zq09
params: []
steps: [{run: a}]
"""

INVALID_YAML_LINES = [
    'password: "zq01 zq02',
    "password: zq01: zq02",
    "password: 'zq01' zq02",
    "password: @zq01 zq02",
    "password: !zq01",
    "password: [zq01, zq02",
    "\tpassword: zq01 zq02",
    "password:zq01",
    "password: zq01\n    zq02\n     token: zq03",
]

PIPELINE = {
    "name": "sync",
    "input": {
        "type": "httpPolling",
        "endpoint": "https://me:zq01@example.com/?key=zq02#access_token=zq03",
        "headers": {"X-Api-Key": "zq04"},
        "queryParams": {"apikey": "zq05", "key": "zq20"},
        "authentication": {"type": "api-key", "credentials": {"location": "query", "key": "zq06"}},
    },
    "filters": [
        {"type": "sql_call", "connectionString": "file:a.db?_pragma_key=zq07&_auth_pass=zq08&_auth_crypt=zq09"},
        {"type": "http_call", "enabled": False, "authentication": {"credentials": {"clientSecret": 'zq10"\n'}}},
        {"type": "script", "script": 'const token = "zq11";\nfunction transform(r) { return r; }'},
        {"type": "condition", "expression": 'record.token == "zq12"', "then": [{"type": "drop"}]},
        {"type": "set", "target": "auth.password", "value": "zq13"},
        {"type": "webhook", "signature": {"secret": "zq14"}, "body": '{"password": "zq15"}'},
    ],
    "output": {
        "type": "soapRequest",
        "wsSecurity": {"username": "me", "password": "zq16"},
        "headers": [{"xml": "<a:Password>zq17</a:Password>"}],
        "httpHeaders": {"Authorization": "Basic zq18"},
        "authentication": {"type": "bearer", "credentials": {"token": "zq19"}},
    },
}

SECRETS_IN_NAMES_YAML = """\
schedule: https://me:zq01@calendar
env: [postgres://app:zq02@db/app, {"PASSWORD=zq03": x}]
actions:
  login:
    input_schema: {type: object}
    template: {name: "log in with {{ .input.password }}", run: ./login, output: SESSION}
steps:
  - {id: first, action: login, with: {password: zq04}}
  - {name: "curl -u me:zq05 host", run: a, depends: first, PASSWORD=zq06: x}
  - {id: child, call: "https://me:zq07@host/dag", depends: ["curl -u me:zq05 host"]}
  - {id: pick, type: router, value: x, routes: {ghp_zq08aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa: [child]}}
---
name: chained
type: chain
actions:
  login:
    input_schema: {type: object}
    template: {name: "log in with {{ .input.password }}", run: ./login}
steps: [{action: login, with: {password: zq09}}, {action: login, with: {password: zq09}}, last]
"""

PROJECTS = {
    "names": {"names.yaml": SECRETS_IN_NAMES_YAML},
    "values": {"base.yaml": BASE_YAML, "values.yaml": SECRET_VALUES_YAML},
    "types": {"types.yaml": CUSTOM_ACTIONS_YAML},
    "old": {"old.yaml": LEGACY_SYNTAX_YAML},
    "repeated": {"repeated.yaml": DUPLICATE_KEYS_YAML},
    "broken": {
        f"{index}.yaml": f"steps: [{{run: a}}]\nenv:\n  A: b\n  {line}\n"
        for index, line in enumerate(INVALID_YAML_LINES)
    },
    "pipeline": {"sync.json": json.dumps(PIPELINE, indent=2), "flat.yaml": json.dumps(PIPELINE)},
}

BASE64_SECRETS = [
    b64encode(f"{prefix}zq{number:02}".encode()).decode().rstrip("=") for prefix in ("", "me:") for number in range(30)
]
SECRET_PATTERN = re.compile("|".join([r"[zZ][qQ]\d\d", r"9081726\d", r"x7110", *BASE64_SECRETS]))

run_for_each_project = pytest.mark.parametrize("files", PROJECTS.values(), ids=PROJECTS)


def iter_page_routes(files):
    """Yield the URL of each page that displays data from `files`, relative to the project URL."""
    yield from ("", "map", "table", "table.csv", "shared", "problems")
    yield from (f"graph?file={name}&secrets=shown&edit=1" for name in files)
    base = "base.yaml" if "base.yaml" in files else None
    project = resolve_project({name: text.encode() for name, text in files.items()}, base)
    for workflow in project.workflows:
        for query in iter_graph_queries(workflow):
            yield "graph?" + urlencode({"w": workflow.id, **query})


def iter_graph_queries(workflow):
    """Yield graph page query parameters for each panel and setting of `workflow`, its effective YAML and a search."""
    for step_key in ("", *workflow.steps_by_key):
        yield {"step": step_key, "builtins": 1}
    setting_keys = {key for step in workflow.walk() for key in (*step.values, *step.run_time)}
    for setting_key in setting_keys:
        yield {"show": setting_key}
    yield {"file": workflow.file, "effective": 1}
    yield {"q": "zq"}


def find_leaks(text):
    """Return each fake secret in `text`, with its surrounding characters for the failure message."""
    return {text[max(match.start() - 50, 0) : match.end() + 10] for match in SECRET_PATTERN.finditer(text)}


@run_for_each_project
def test_no_page_shows_secret_to_viewer(app, files):
    project_url = upload_files(app.test_client(), files)
    viewer = app.test_client()
    responses = {route: viewer.get(project_url + route) for route in iter_page_routes(files)}
    assert {response.status_code for response in responses.values()} == {200}
    assert {leak: route for route, response in responses.items() for leak in find_leaks(response.text)} == {}


@run_for_each_project
def test_search_and_filter_results_do_not_depend_on_secrets(app, files):
    project_url = upload_files(app.test_client(), files)
    viewer = app.test_client()
    for route in ("graph?q=", "graph?filter=", "table?rows="):
        matching_page = viewer.get(f"{project_url}{route}zq0").text.replace("zq0", "")
        non_matching_page = viewer.get(f"{project_url}{route}zq_").text.replace("zq_", "")
        assert matching_page == non_matching_page


@run_for_each_project
def test_api_masks_secrets_unless_show_secrets_is_set(app, files):
    client = app.test_client()
    assert find_leaks(client.post("/api/v1/resolve", json={"files": files}).text) == set()
    assert find_leaks(client.post("/api/v1/resolve", json={"files": files, "show_secrets": True}).text)


@run_for_each_project
def test_cli_masks_secrets_unless_show_secrets_is_set(tmp_path, files):
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    assert find_leaks(CliRunner().invoke(main, ["resolve", str(tmp_path)]).output) == set()
    assert find_leaks(CliRunner().invoke(main, ["resolve", str(tmp_path), "--show-secrets"]).output)


def test_owner_can_reveal_secrets(app):
    owner = app.test_client()
    source_url = upload_files(owner, PROJECTS["old"]) + "graph?file=old.yaml"
    assert find_leaks(owner.get(source_url).text) == set()
    assert find_leaks(owner.get(f"{source_url}&secrets=shown").text)
