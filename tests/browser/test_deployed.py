"""A production deployment: two replicas on PostgreSQL behind nginx, with TLS, a path prefix and OIDC sign-in."""

import re
from contextlib import ExitStack
from types import SimpleNamespace
from urllib.parse import urlsplit

import pytest
from click.testing import CliRunner
from playwright.sync_api import expect

from daglens.cli import main
from tests import harness, nginx, oidc, samples
from tests.browser.actions import locate_card, open_tab, paste_workflow

WORKFLOW_YAML = "steps:\n  - {id: one, run: echo 1}\n  - {id: two, run: echo 2}"


@pytest.fixture
def deployment(tmp_path, postgres_url, oidc_provider):
    """Yield the public `url` and the `replicas` of a running deployment, which logs to `tmp_path`."""
    port = harness.find_free_port()
    url = f"https://127.0.0.1:{port}/daglens/"
    env = {**oidc_provider.env, "DAGLENS_DATABASE_URL": postgres_url, "DAGLENS_PUBLIC_URL": url, "DAGLENS_PROXIES": "1"}
    with ExitStack() as stack:
        log_file = stack.enter_context((tmp_path / "replicas.log").open("a"))
        replicas = [stack.enter_context(harness.run_server(tmp_path, env=env, stderr=log_file)) for _ in range(2)]
        stack.enter_context(nginx.run_proxy(tmp_path, port, replicas))
        yield SimpleNamespace(url=url, replicas=replicas)


def sign_in(open_page, url, claims):
    """Open `url` in a new browser context, sign in with `claims` and return the page."""
    page = open_page(url, ignore_https_errors=True)
    oidc.submit_login_form(page, claims)
    expect(page.locator("summary", has_text=claims["name"])).to_be_visible()
    page.wait_for_load_state()
    return page


def read_logs(directory):
    """Return the concatenated content of the log files in `directory`."""
    return "".join(path.read_text() for path in directory.glob("*.log"))


def test_proxy_keeps_prefix_fails_over_and_logs_no_secrets(
    deployment, open_page, oidc_provider, tmp_path, project_directory
):
    ana = sign_in(open_page, deployment.url, oidc.ANA_CLAIMS)
    unexpected_responses = []

    def record_unexpected_response(response):
        if response.status >= 400 or not response.url.startswith(deployment.url):
            unexpected_responses.append(response)

    ana.on("response", record_unexpected_response)
    ana.get_by_label("Choose a directory").set_input_files(project_directory)
    ana.get_by_role("heading", name="acme").wait_for()
    for tab in ("Table", "Shared", "Problems", "Source", "Graph"):
        open_tab(ana, tab)
        expect(ana.locator("#app-header .tabs [aria-current]")).to_contain_text(tab)
        urls = ana.eval_on_selector_all("a, form", "(nodes) => nodes.map((node) => node.href || node.action)")
        assert [url for url in urls if isinstance(url, str) and not url.startswith(deployment.url)] == []
    ana.goto(deployment.url)
    paste_workflow(ana, WORKFLOW_YAML)
    locate_card(ana, "two").click()
    expect(ana.locator("#panel")).to_contain_text("echo 2")
    assert unexpected_responses == []
    [session_cookie] = [cookie for cookie in ana.context.cookies() if cookie["name"].startswith("daglens")]
    cookie_attributes = [session_cookie[name] for name in ("path", "secure", "httpOnly", "sameSite")]
    assert cookie_attributes == ["/daglens", True, True, "Lax"]

    deployment.replicas[0].terminate()
    assert deployment.replicas[0].wait() == 0
    bo = sign_in(open_page, ana.url, oidc.BO_CLAIMS)
    assert bo.url == ana.url
    expect(bo.locator("#panel")).to_contain_text("echo 2")

    logs = read_logs(tmp_path)
    assert "GET /p/<key>/graph 200" in logs
    project_key = urlsplit(ana.url).path.split("/")[3]
    secrets = (project_key, session_cookie["value"], "step=", "code=", samples.PASSWORD, "pg-pass", "s3cret")
    assert [secret for secret in secrets if secret in logs] == []
    assert project_key not in oidc_provider.get_request_log()


def test_review_uses_account_names_and_push_requires_token(deployment, open_page, oidc_provider, tmp_path):
    ana = sign_in(open_page, deployment.url, oidc.ANA_CLAIMS)
    paste_workflow(ana, WORKFLOW_YAML)
    ana.locator("#start-review summary").click()
    ana.get_by_role("button", name="Start the review").click()
    owner_url = ana.get_by_label("Owner link", exact=True).input_value()
    commenter_url = ana.get_by_label("Commenter link", exact=True).input_value()
    assert commenter_url.startswith(f"{deployment.url}r/")
    bo = sign_in(open_page, commenter_url, oidc.BO_CLAIMS)
    ana.get_by_role("link", name="Go to the review").click()
    bo.get_by_label("Comment on this step").fill("Why one?")
    bo.get_by_role("button", name="Comment").click()
    expect(ana.locator(".comment b")).to_have_text(oidc.BO_CLAIMS["name"])

    account_html = ana.context.request.post(f"{deployment.url}account", form={"label": "CI", "days": "7"}).text()
    env = {"DAGLENS_REVIEW": owner_url, "REQUESTS_CA_BUNDLE": str(next(tmp_path.glob("*.crt")))}
    directory = samples.write_files(tmp_path / "dags", {"workflow.yaml": "steps: [{id: one, run: echo 9}]"})
    arguments = ["push", str(directory)]
    assert "needs a token" in CliRunner().invoke(main, arguments, env=env).output
    token = re.search(r"daglens_[\w-]{20,}", account_html)[0]
    result = CliRunner().invoke(main, arguments, env={**env, "DAGLENS_TOKEN": token})
    assert result.output.splitlines()[1].startswith(f"{deployment.url}p/")
    bo.get_by_role("link", name="Revision 2 is newer").click()
    expect(bo.locator(".thread .chip")).to_have_text("outdated")

    logs = oidc_provider.get_request_log() + read_logs(tmp_path)
    assert [url for url in (owner_url, commenter_url) if url.rpartition("/")[2] in logs] == []


def test_pasted_text_survives_database_outage_and_sign_out(deployment, open_page, postgres):
    page = sign_in(open_page, deployment.url, oidc.ANA_CLAIMS)
    with postgres.stop_temporarily():
        paste_workflow(page, WORKFLOW_YAML)
        expect(page.get_by_role("alert")).to_contain_text("cannot reach its database")
    second_tab = page.context.new_page()
    second_tab.goto(deployment.url)
    second_tab.locator("summary", has_text="Ana").click()
    second_tab.get_by_role("button", name="Sign out").click()
    second_tab.get_by_role("heading", name="Signed out").wait_for()
    page.get_by_role("button", name="Show the graph").click()
    expect(page.get_by_role("alert")).to_contain_text("You are not signed in")
    second_tab.get_by_role("link", name="Sign in").click()
    oidc.submit_login_form(second_tab, oidc.ANA_CLAIMS)
    second_tab.wait_for_url(deployment.url)
    page.get_by_role("button", name="Show the graph").click()
    expect(page.locator(".card")).to_have_count(2)
