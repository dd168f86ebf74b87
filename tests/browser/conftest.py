"""Fixtures that provide a server, a Chromium browser and pages."""

from urllib.parse import urlsplit

import pytest

from tests import harness, samples
from tests.browser.review_actions import open_nightly, start_review

DEFAULT_VIEWPORT = {"width": 1440, "height": 860}


@pytest.fixture(scope="session")
def server_url(tmp_path_factory):
    """Run a server for the whole session and yield its URL."""
    with harness.run_server(tmp_path_factory.mktemp("data")) as server:
        yield server.url


@pytest.fixture(scope="session")
def browser():
    """Yield a headless Chromium."""
    with harness.launch_chromium() as chromium:
        yield chromium


@pytest.fixture
def open_page(browser):
    """Yield a function that opens a URL in a new browser context and returns the page.

    A script error, a Content Security Policy violation or a request to another host fails the test.
    """
    contexts = []
    errors = []

    def record_csp_violation(message):
        if "Content Security Policy" in message.text:
            errors.append(message.text)

    def record_external_request(request):
        if urlsplit(request.url).hostname != "127.0.0.1":
            errors.append(request.url)

    def open_url(url, viewport=DEFAULT_VIEWPORT, **context_options):
        context = browser.new_context(viewport=viewport, **context_options)
        contexts.append(context)
        page = context.new_page()
        page.set_default_timeout(15_000)
        page.on("pageerror", lambda error: errors.append(str(error)))
        page.on("console", record_csp_violation)
        page.on("request", record_external_request)
        page.goto(url)
        return page

    yield open_url
    for context in contexts:
        context.close()
    assert errors == []


@pytest.fixture
def page(open_page, server_url):
    """Return the home page in a new browser context."""
    return open_page(server_url)


@pytest.fixture(scope="session")
def project_directory(tmp_path_factory):
    """Return a directory named `acme` that holds the thirty-file sample project."""
    return samples.write_files(tmp_path_factory.mktemp("upload") / "acme", samples.build_project_files())


@pytest.fixture
def project_page(page, project_directory):
    """Upload `project_directory` and return its overview page, in the uploader's browser context."""
    page.get_by_label("Choose a directory").set_input_files(project_directory)
    page.get_by_role("heading", name="acme").wait_for()
    return page


@pytest.fixture
def review_pages(open_page, server_url):
    """Return the owner's page and a reviewer's page, both on the `nightly` workflow of a new review."""
    owner = open_page(server_url)
    reviewer = open_page(start_review(owner))
    owner.get_by_role("link", name="Go to the review").click()
    for page in (owner, reviewer):
        open_nightly(page)
    return owner, reviewer
