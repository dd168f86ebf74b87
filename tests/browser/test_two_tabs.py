"""A stateful test: two tabs edit one file, comment and reload over a faulty network, in a seeded random order.

It checks that no stored line is lost without the user's choice, that a tab reports as saved only a text that the server
has stored, and that each accepted comment exists exactly once. These hold for every timing of the requests.
`DAGLENS_TEST_SEEDS` is a space-separated list of other seeds to run.
"""

import os
import re
from collections import Counter
from itertools import count
from random import Random

import pytest
from bs4 import BeautifulSoup

from tests.browser.editing import (
    fetch_stored_bytes,
    get_editor_text,
    locate_conflict,
    open_editor,
    open_second_tab,
    type_at_end,
    type_at_start,
)
from tests.browser.faulty_network import FaultyNetwork
from tests.browser.network import wait_in_page
from tests.browser.review_actions import locate_comment_input, start_review

SEEDS = os.environ.get("DAGLENS_TEST_SEEDS", "1").split()
ACTION_COUNT = 40
WRITE_URL_PATTERN = re.compile(r"/(edit|threads)(\?|$)")
EDIT_PATTERN = re.compile(r"# edit \d+")
COMMENT_PATTERN = re.compile(r"comment-number-\d+")

#: Records the editor's text whenever the status claims that it is saved.
STATUS_RECORDER_SCRIPT = """
window.textsShownAsSaved = new Set();
window.readEditorText = () => {
  const lines = document.querySelector("#editor > div")?.shadowRoot.querySelectorAll(".cm-line");
  return lines?.length ? [...lines].map((line) => line.textContent).join("\\n") : null;
};
window.recordStatus = () => {
  const isSaved = ["Edits saved", "No edits"].includes(document.querySelector("[data-saved]")?.textContent);
  if (isSaved && readEditorText() !== null) textsShownAsSaved.add(readEditorText());
};
new MutationObserver(recordStatus).observe(document, { subtree: true, childList: true, characterData: true });
"""
#: Clicks a button of the conflict panel if it is shown, and returns the lines that the choice gives up. A single script
#: does both, so that no response can change the panel in between.
CHOICE_SCRIPT = """(action) => {
  const button = document.querySelector(`#conflict:not([hidden]) [data-editor-action=${action}]:not([hidden])`);
  if (!button) return null;
  const textBefore = readEditorText();
  const savedLines = [...document.querySelectorAll("#conflict .removed")].map((line) => line.textContent);
  button.click();
  const linesAfter = readEditorText().split("\\n");
  return action === "overwrite" ? savedLines : textBefore.split("\\n").filter((line) => !linesAfter.includes(line));
}"""
IS_BUSY_SCRIPT = """Boolean(document.querySelector("[data-state=saving], [data-review-form][aria-busy]"))"""


class TwoTabModel:
    """Performs the actions of a user with two `tabs`, and checks the invariants against what the server has stored."""

    def __init__(self, tabs, review_url, seed):
        self.tabs = tabs
        self.editor_url = tabs[0].url
        self.review_url = review_url
        self.rng = Random(seed)
        self.network = FaultyNetwork(tabs[0].context, WRITE_URL_PATTERN, self.deliver_write, Random(f"faults {seed}"))
        self.numbers = count()
        self.stored_texts = [self.fetch_stored_text()]
        self.typed_edits = set()
        self.discarded_edits = set()
        self.overwritable_edits = {tab: set() for tab in tabs}
        self.accepted_comments = set()
        self.typed_comments = dict.fromkeys(tabs, "")

    def fetch_stored_text(self):
        return fetch_stored_bytes(self.tabs[0], self.editor_url).decode()

    def deliver_write(self, write):
        """Send `write` to the server, and assert that it removes only edits that its tab chose to overwrite."""
        self.check_statuses()
        request = write.route.request
        body = request.post_data_buffer
        response = write.page.request.post(request.url, headers=request.headers, data=body)
        assert response.status in (200, 204, 409)
        if response.ok:
            self.accepted_comments.update(COMMENT_PATTERN.findall(body.decode()))
        stored_text = self.fetch_stored_text()
        removed_edits = set(EDIT_PATTERN.findall(self.stored_texts[-1])) - set(EDIT_PATTERN.findall(stored_text))
        assert removed_edits <= self.overwritable_edits[write.page], "A save overwrote a stored edit without asking"
        self.discarded_edits |= removed_edits
        self.stored_texts.append(stored_text)
        return response

    def check_statuses(self):
        for tab in self.tabs:
            texts = tab.evaluate("recordStatus(), [...textsShownAsSaved]")
            assert set(texts) <= set(self.stored_texts), "A tab showed a text as saved that the server never stored"

    def process_tab_requests(self, tab, is_faulty=True):
        """Process requests until `tab` has none in progress, or waits for a delayed one."""
        while True:
            self.network.process_queue(is_faulty)
            wait_in_page(tab, lambda: self.network.has_write_for(tab) or not tab.evaluate(IS_BUSY_SCRIPT))
            if not self.network.queued_writes:
                return

    def load_page(self, tab, url):
        """Load `url` in `tab`, whatever requests it has in progress."""
        self.check_statuses()
        self.network.record_page_unload(tab)
        tab.goto(url)
        if url == self.editor_url:
            tab.locator(".cm-content").wait_for()
        else:
            tab.wait_for_url(re.compile("rev="))  # The page's script adds `rev` after it has restored the drafts.

    def open_page(self, tab, url):
        if tab.url.partition("?")[0] != url.partition("?")[0]:
            self.load_page(tab, url)

    def edit_file(self, tab):
        self.open_page(tab, self.editor_url)
        line = f"# edit {next(self.numbers)}"
        self.typed_edits.add(line)
        self.rng.choice([type_at_start, type_at_end])(tab, f"{line}\n")
        self.check_statuses()
        wait_in_page(tab, lambda: self.network.has_write_for(tab))

    def reload_editor(self, tab):
        self.load_page(tab, self.editor_url)

    def resolve_conflict(self, tab, action=None):
        """Make a choice if `tab` shows a conflict."""
        action = action or self.rng.choice(["overwrite", "discard", "merge"])
        lines = tab.evaluate(CHOICE_SCRIPT, action)
        if lines is not None:
            print(f"  choice: {action}")
            (self.overwritable_edits[tab] if action == "overwrite" else self.discarded_edits).update(lines)

    def post_comment(self, tab):
        """Send a new comment, or send again the one that is still in the form."""
        self.open_page(tab, self.review_url)
        comment_input = locate_comment_input(tab)
        unsent_comment = comment_input.input_value()
        assert self.typed_comments[tab] in {unsent_comment, *self.accepted_comments}, "A typed comment disappeared"
        if self.rng.random() < 0.5 or not unsent_comment:
            self.typed_comments[tab] = f"comment-number-{next(self.numbers):03}"
            comment_input.fill(self.typed_comments[tab])
        comment_input.press("Control+Enter")

    def release_requests(self, _tab):
        self.network.release_delayed_writes()

    def run_random_action(self):
        weight_by_action = {self.edit_file: 9, self.post_comment: 3, self.release_requests: 4, self.reload_editor: 1}
        tab = self.rng.choice(self.tabs)
        if locate_conflict(tab).is_visible():
            weight_by_action[self.resolve_conflict] = 30
        [action] = self.rng.choices(list(weight_by_action), weight_by_action.values())
        print(f"tab {self.tabs.index(tab)}: {action.__name__}")
        action(tab)
        self.process_tab_requests(tab)

    def save_everything(self):
        """With a working network, reopen each editor and keep its version in a conflict."""
        self.network.release_delayed_writes()
        for tab in self.tabs:
            self.reload_editor(tab)
            self.process_tab_requests(tab, is_faulty=False)
            self.resolve_conflict(tab, "overwrite")
            self.process_tab_requests(tab, is_faulty=False)
            assert tab.locator("#editor-status").get_attribute("data-state") == "saved"
            assert get_editor_text(tab) == self.fetch_stored_text()
        self.check_statuses()

    def count_stored_comments(self):
        html = self.tabs[0].request.get(self.review_url.replace("/graph", "/threads")).text()
        return Counter(body.get_text().strip() for body in BeautifulSoup(html, "html.parser").select(".comment-body"))


@pytest.mark.parametrize("seed", SEEDS)
def test_no_edit_or_comment_is_lost_and_status_is_true(page, server_url, seed):
    page.context.add_init_script(STATUS_RECORDER_SCRIPT)
    start_review(page)
    review_url = page.url.replace("/share", "/graph")
    page.goto(server_url)
    open_editor(page, "type: graph\nsteps: [a]\n")
    model = TwoTabModel([page, open_second_tab(page)], review_url, seed)

    for _ in range(ACTION_COUNT):
        model.run_random_action()
    model.save_everything()

    assert model.typed_edits - model.discarded_edits <= set(EDIT_PATTERN.findall(model.fetch_stored_text()))
    assert model.count_stored_comments() == Counter(model.accepted_comments)
