"""`daglens push` against a server subprocess, and the durability of reviews when that server is killed."""

import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import count
from threading import Event

import pytest
import requests
from bs4 import BeautifulSoup
from click.testing import CliRunner

from daglens.cli import main
from tests import harness, samples
from tests.cli.test_diff import repository as repository
from tests.cli.test_diff_git import create_diverged_branch
from tests.samples import WAREHOUSE_FILES

#: The number of comments, and of revisions, that the server must acknowledge before it is killed.
MIN_WRITE_COUNT = 10


@pytest.fixture(scope="module")
def server_url(tmp_path_factory):
    """Yield the URL of a server that the tests of this module share."""
    with harness.run_server(tmp_path_factory.mktemp("data")) as server:
        yield server.url


def run_push(*arguments, expected_exit_code=0, **environment):
    """Run `daglens push`, assert that it exits with `expected_exit_code`, and return its output."""
    result = CliRunner().invoke(main, ["push", *map(str, arguments)], env=environment)
    assert result.exit_code == expected_exit_code, result.output
    return result.output


def parse_links(output):
    """Return the links in the `output` of `daglens push`, keyed by role ("Owner", "Commenter", "Viewer")."""
    return dict(re.findall(r"(\w+) link: +(\S+)", output))


def open_review(session, link):
    """Open `link` in the HTTP `session`, which gets the link's role, and return the review's base URL."""
    page_url = session.get(link).url
    return page_url.partition("graph")[0].partition("changes")[0]


def test_push_preserves_file_bytes_and_paths_from_any_working_directory(server_url, tmp_path, monkeypatch):
    workflow_bytes = "steps:\r\n  - run: echo é\r\n".encode("utf-16")
    files = {
        "shared.yaml": "env: [A=1]",
        "dags/job.yaml": workflow_bytes,
        "daglens.toml": 'base = "shared.yaml"\nengine = "dagu-2.5"\n',
        "dags/.env": "x",
    }
    samples.write_files(tmp_path, files)
    owner_link = parse_links(run_push(tmp_path / "dags", "--title", "Nightly", "--server", server_url))["Owner"]
    monkeypatch.chdir(tmp_path / "dags")
    assert run_push(".", DAGLENS_REVIEW=owner_link).startswith("Nothing has changed since revision 1 of “Nightly”.")
    (tmp_path / "shared.yaml").write_text("env: [A=2]")
    message, changes_url = run_push(".", "--review", owner_link, "--note", "More A").splitlines()
    assert message == "Added revision 2 of “Nightly”."

    with requests.Session() as session:
        assert session.get(owner_link).url == changes_url
        changes_html = session.get(changes_url).text
        for expected_text in ("More A", "shared.yaml", "Dagu 2.5"):
            assert expected_text in changes_html
        review_url = changes_url.partition("changes")[0]
        assert session.get(f"{review_url}download?file=dags/job.yaml").content == workflow_bytes


def test_push_error_states_its_cause_and_omits_link_token(server_url):
    directory = samples.EXAMPLES_DIRECTORY / "warehouse"
    links = parse_links(run_push(directory, "--title", "Nightly", DAGLENS_SERVER=server_url))
    owner_link = links["Owner"]
    token_fragment = owner_link[-32:-1]
    unreachable_link = owner_link.replace(server_url, f"http://127.0.0.1:{harness.find_free_port()}/")
    for link, expected_message in [
        (links["Commenter"], "Only the review's owner link can add a revision."),
        (owner_link[:-1], "This link does not work."),
        (unreachable_link, "cannot be reached."),
        (owner_link.replace("/r/", "/elsewhere/r/"), "and not a DAG Lens response."),
        (server_url, "`--review` is not a review's link."),
    ]:
        output = run_push(directory, "--review", link, expected_exit_code=2)
        assert expected_message in output
        assert token_fragment not in output
    assert "Give --review LINK" in run_push(directory, expected_exit_code=2)


class ReviewWriter:
    """Creates a review, writes to it until the server stops responding, and records the acknowledged writes."""

    def __init__(self, server_url):
        self.server_url = server_url
        self.links = requests.post(f"{server_url}api/v1/reviews", json={"files": WAREHOUSE_FILES}).json()["links"]
        self.comment_bodies = []
        self.revisions_by_text = {}
        self.min_write_count_reached = Event()

    def post_comments(self, writer_index):
        """Post unique comments until a request fails."""
        with requests.Session() as session, suppress(requests.RequestException):
            review_url = open_review(session, self.links["commenter"])
            for sequence_number in count():
                form_data = {"body": f"comment-{writer_index}-{sequence_number}-end", "name": "Writer"}
                response = session.post(f"{review_url}threads", form_data, headers={"HX-Request": "true"})
                if response.status_code == 204:
                    self.comment_bodies.append(form_data["body"])

    def post_revisions(self, writer_index):
        """Post unique revisions until a request fails. Set `min_write_count_reached` at `MIN_WRITE_COUNT`."""
        with suppress(requests.RequestException):
            for sequence_number in count():
                text = f"steps: [echo {writer_index} {sequence_number}]"
                payload = {"files": {"dag.yaml": text}, "link": self.links["owner"]}
                response = requests.post(f"{self.server_url}api/v1/reviews/revisions", json=payload)
                self.revisions_by_text[text] = response.json()["revision"]
                if len(self.revisions_by_text) >= MIN_WRITE_COUNT and len(self.comment_bodies) >= MIN_WRITE_COUNT:
                    self.min_write_count_reached.set()


def test_acknowledged_writes_persist_after_server_is_killed(settings):
    environment = {"DAGLENS_DATABASE_URL": settings.database_url}
    with harness.run_server(settings.data_dir, env=environment) as server, ThreadPoolExecutor(4) as pool:
        writer = ReviewWriter(server.url)
        futures = [pool.submit(writer.post_comments, writer_index) for writer_index in range(2)]
        futures += [pool.submit(writer.post_revisions, writer_index) for writer_index in range(2)]
        writer.min_write_count_reached.wait(timeout=60)
        server.kill()
    for future in futures:
        future.result()  # Raises the exception of a writer thread, if any.
    assert len(writer.comment_bodies) >= MIN_WRITE_COUNT

    with harness.run_server(settings.data_dir, env=environment) as restarted_server, requests.Session() as session:
        review_url = open_review(session, writer.links["owner"].replace(server.url, restarted_server.url))
        summary = session.get(f"{review_url}summary.md").text.replace("\\", "")
        assert [body for body in writer.comment_bodies if body not in summary] == []
        for text, revision in writer.revisions_by_text.items():
            assert session.get(f"{review_url}download?file=dag.yaml&rev={revision}").text == text


@pytest.mark.parametrize("revision_range", ["trunk", "trunk...feature"])
def test_git_option_reviews_a_branch_against_its_merge_base(server_url, repository, revision_range):
    create_diverged_branch(repository)
    output = run_push("--git", revision_range, "dags", "--server", server_url)
    assert "Added revision 2 of “feature”." in output
    links = parse_links(output)
    page = BeautifulSoup(requests.Session().get(links["Viewer"]).text, "html.parser")
    assert page.select_one("#panel-title").text == "1 edit changes 2 steps in 1 workflow"
    assert "Nothing has changed" in run_push("--git", revision_range, "dags", "--review", links["Owner"])
