"""Driving a review over HTTP, with one test client per role."""

from tests.samples import WAREHOUSE_FILES
from tests.web.http_helpers import build_multipart_files, parse_html, select_texts, upload_files

_LINK_LABELS = {"owner": "Owner link", "commenter": "Commenter link", "viewer": "Viewer link"}


def replace_in_file(files, name, old, new):
    """Return a copy of `files` with `old`, which must occur, replaced by `new` in the file `name`."""
    assert old in files[name]
    return {**files, name: files[name].replace(old, new)}


class ReviewDriver:
    """A new review of `files`. `owner`, `commenter` and `viewer` are clients that have joined with that role.

    `base_url` is the review's path, with a trailing slash. The `path` parameters of the methods are relative to it.
    """

    def __init__(self, app, files=WAREHOUSE_FILES):
        self.owner = app.test_client()
        self.upload_url = upload_files(self.owner, files)
        response = self.owner.post(f"{self.upload_url}review", data={"title": "Fewer retries", "name": "Owner"})
        self.base_url = response.location.removesuffix("share")
        links = self.links
        self.commenter = app.test_client()
        self.commenter.get(links["commenter"])
        self.viewer = app.test_client()
        self.viewer.get(links["viewer"])
        self.post(self.commenter, "name", name="Commenter")

    @property
    def key(self):
        """The review's key."""
        return self.base_url.split("/")[2]

    @property
    def links(self):
        """The share link of each role, read from the owner's Share page."""
        page = self.get_page(self.owner, "share")
        return {role: page.select_one(f'input[aria-label="{label}"]')["value"] for role, label in _LINK_LABELS.items()}

    @property
    def link_tokens(self):
        """The token in the share link of each role."""
        return {role: link.rpartition("/")[2] for role, link in self.links.items()}

    def get_page(self, client, path):
        """Return the parsed HTML of `path`, which must respond with 200."""
        return parse_html(client.get(self.base_url + path))

    def post(self, client, path, status=303, **form):
        """Post `form` to `path`, assert that the response has `status`, and return it."""
        response = client.post(self.base_url + path, data=form)
        assert response.status_code == status, response.text
        return response

    def upload_revision(self, files, field="files", status=303):
        """Post `files` as the owner, in the form field `field`: "files" for all files, or "changed" for some."""
        return self.post(self.owner, "revisions", status, **{field: build_multipart_files(files)})

    def post_comment(self, body, client=None, rev="", **anchor_fields):
        """Start a thread, by default as the commenter. `anchor_fields` are `workflow`, `step` and `field`."""
        self.post(client or self.commenter, f"threads?rev={rev}", body=body, **anchor_fields)

    def list_ids(self, kind):
        """Return the ids of all records of `kind`, which is "thread" or "comment"."""
        elements = self.get_page(self.owner, "threads").select(f".{kind}")
        return [element["id"].removeprefix(f"{kind}-") for element in elements]

    def summarize_threads(self, query=""):
        """Return each thread's subject and status labels as a list, keyed by its first comment."""
        threads = self.get_page(self.viewer, f"threads{query}").select(".thread")
        return {
            select_texts(thread, ".comment-body")[0]: select_texts(thread, "summary > :is(.subject, .chip)")
            for thread in threads
        }
