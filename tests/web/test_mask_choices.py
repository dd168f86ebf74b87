"""The owner's choices to mask and unmask values, and the secrets that one revision reveals about another."""

import re

import pytest
from sqlalchemy import select

from daglens.resolver.secrets import MASK
from daglens.store.mask_choices import mask_choices
from daglens.web.app_services import EXTENSION_NAME
from tests.web.http_helpers import parse_html, select_texts, upload_files
from tests.web.review_driver import ReviewDriver, replace_in_file

#: No evidence says that this is a secret.
WORD = "sunflower"
WORKFLOW = f"""\
env:
  PHRASE: {WORD}
  LOOKUP_TOKEN: customers
steps:
  - name: connect
    run: ./connect {WORD} eu
  - name: check {WORD}
    run: ./check
"""
FILES = {"a.yaml": WORKFLOW}
PAGES = ["", "graph?step=connect", "graph?step=", "graph?file=a.yaml", "graph?effective=1", "table", "shared"]
EXPORTS = [f"export/{name}" for name in ("html", "markdown", "yaml", "svg", "mermaid", "dot")]


def list_routes_showing(client, base_url, text, query=""):
    routes = [f"{route}{'&' if '?' in route else '?'}{query}" for route in PAGES + EXPORTS]
    responses = {route: client.get(base_url + route) for route in routes}
    assert {response.status_code for response in responses.values()} == {200}
    return [route for route, response in responses.items() if text in response.text]


def submit_button(client, page, button, status=303):
    form = page.select_one(f"#{button['form']}") if button.has_attr("form") else button.find_parent("form")
    response = client.post(form["action"], data={button["name"]: button["value"]})
    assert response.status_code == status, response.text
    return response


def click_panel_control(client, base_url, key):
    """Submit the control of the workflow's setting `key`, and return its label."""
    page = parse_html(client.get(f"{base_url}graph?step="))
    [setting] = [setting for setting in page.select(".setting") if setting.dt.text == key]
    button = setting.select_one("button.masking-control")
    submit_button(client, page, button)
    return button.text


def fetch_embed(review, query):
    frame_url = review.get_page(review.owner, "share").select_one("#embed h3 a")["href"].partition("?")[0]
    return review.viewer.get(f"{frame_url}?{query}").text


def test_one_click_masks_a_value_in_every_page_and_export_of_an_upload(app, client):
    url = upload_files(client, FILES)
    viewer = app.test_client()
    assert list_routes_showing(viewer, url, WORD)
    assert click_panel_control(client, url, "PHRASE") == "Mask"
    assert list_routes_showing(viewer, url, WORD) == []
    assert WORD in client.get(f"{url}graph?file=a.yaml&secrets=shown").text
    assert click_panel_control(client, url, "PHRASE") == "Unmask"
    assert WORD in viewer.get(f"{url}graph?step=connect").text


def test_unmasked_value_is_listed_and_can_be_masked_again(app, client):
    url = upload_files(client, FILES)
    click_panel_control(client, url, "LOOKUP_TOKEN")
    for route in ("graph?step=", "graph?file=a.yaml", "export/yaml"):
        assert "customers" in app.test_client().get(url + route).text
    page = parse_html(client.get(f"{url}secrets"))
    assert select_texts(page, "#masked h3 + ul code") == [f"LOOKUP_TOKEN: {MASK}"]
    submit_button(client, page, page.select_one(".secret-list button"))
    assert list_routes_showing(app.test_client(), url, "customers") == []


def test_owner_chooses_one_word_of_a_command(app, client):
    url = upload_files(client, FILES)
    link = parse_html(client.get(f"{url}graph?step=connect")).select_one("a.masking-control")
    page = parse_html(client.get(link["href"]))
    assert select_texts(page, ".value-parts button") == ["./connect", WORD, "eu"]
    response = submit_button(client, page, page.select(".value-parts button")[1])
    assert select_texts(parse_html(client.get(response.location)), "#rows pre") == [f"./connect {MASK} eu"]


def test_choice_holds_in_every_revision_the_diff_and_the_embed(app):
    review = ReviewDriver(app, FILES)
    review.post(review.owner, "embedding", embedding="on")
    review.upload_revision({"a.yaml": "steps: [{name: connect, run: ./connect}]"})
    assert WORD in fetch_embed(review, "rev=1")
    assert WORD in review.viewer.get(f"{review.base_url}changes").text
    review.post(review.owner, "secrets?rev=1", mask="text", text=WORD)
    review.upload_revision({"a.yaml": f"steps: [{{name: connect, run: './connect -x{WORD} user:{WORD}'}}]"})
    for revision in (1, 2, 3):
        assert list_routes_showing(review.viewer, review.base_url, WORD, f"rev={revision}") == []
        assert WORD not in fetch_embed(review, f"rev={revision}")
        assert WORD not in review.viewer.get(f"{review.base_url}changes?rev={revision}").text


@pytest.mark.parametrize(
    "second_revision",
    [
        WORKFLOW.replace("PHRASE", "DB_PASSWORD"),
        WORKFLOW.replace("LOOKUP_TOKEN: customers", "DB_PASSWORD: ${PHRASE}"),
        WORKFLOW.replace(WORD, "${DB_PASSWORD}"),
    ],
    ids=["renamed", "referenced", "replaced by a reference"],
)
def test_secret_that_a_later_revision_reveals_is_masked_in_earlier_ones(app, second_revision):
    review = ReviewDriver(app, FILES)
    review.post(review.owner, "embedding", embedding="on")
    assert WORD in fetch_embed(review, "rev=1")
    review.upload_revision({"a.yaml": second_revision})
    assert list_routes_showing(review.viewer, review.base_url, WORD, "rev=1") == []
    assert WORD not in fetch_embed(review, "rev=1")
    assert WORD not in review.viewer.get(f"{review.base_url}changes").text


def test_thread_on_a_step_stays_attached_when_its_name_is_masked_and_unmasked(app):
    review = ReviewDriver(app, FILES)
    review.post_comment("Before", workflow="a.yaml", step=f"check {WORD}")
    review.post(review.owner, "secrets", mask="text", text=WORD)
    review.post_comment("After", workflow="a.yaml", step=f"check {MASK}")
    page = review.get_page(review.viewer, f"graph?step=check {MASK}")
    assert select_texts(page, ".comment-body") == ["Before", "After"]
    review.upload_revision({"a.yaml": "steps: [{name: other, run: ./other}]"})
    assert WORD not in review.viewer.get(f"{review.base_url}threads").text
    review.post(review.owner, "secrets?rev=1", unmask="text", text=WORD)
    page = review.get_page(review.viewer, f"graph?rev=1&step=check {WORD}")
    assert select_texts(page, ".comment-body") == ["Before", "After"]


def test_viewer_cannot_confirm_a_guess_of_a_masked_value(app, client):
    url = upload_files(client, FILES)
    click_panel_control(client, url, "PHRASE")
    viewer = app.test_client()
    for route in ("graph?q=", "graph?step=&filter=", "table?rows=", "graph?step=check%20"):
        correct_page, wrong_page = (
            viewer.get(url + route + guess).text.replace(guess, "") for guess in (WORD, "x" * 9)
        )
        assert correct_page == wrong_page
    assert viewer.post(f"{url}secrets", data={"unmask": "text", "text": WORD}).status_code == 403
    assert viewer.get(f"{url}secrets").status_code == 403
    assert not parse_html(viewer.get(f"{url}graph")).select(".masking-control")


def test_stored_choice_is_a_salted_digest_and_is_deleted_with_its_upload(app, client):
    urls = [upload_files(client, {"a.yaml": f"{WORKFLOW}# {index}"}) for index in range(2)]
    for url in urls:
        click_panel_control(client, url, "PHRASE")
    database = app.extensions[EXTENSION_NAME].store.database
    rows = database.fetch_all(select(mask_choices))
    assert len({row.digest for row in rows}) == 2
    assert WORD not in repr(rows)
    client.post(f"{urls[0]}delete")
    assert len(database.fetch_all(select(mask_choices))) == 1


def test_choices_pass_from_an_upload_to_its_review_and_from_a_draft_to_its_revision(app, client):
    url = upload_files(client, FILES)
    click_panel_control(client, url, "PHRASE")
    review_url = client.post(f"{url}review", data={"title": "T", "name": "N"}).location.removesuffix("share")
    assert list_routes_showing(client, review_url, WORD) == []
    draft_url = re.match("/p/[^/]+/", client.post(f"{review_url}copy").location)[0]
    assert list_routes_showing(client, draft_url, WORD) == []
    client.post(f"{draft_url}secrets", data={"mask": "text", "text": "./check"})
    client.post(f"{draft_url}submit")
    assert list_routes_showing(client, review_url, "./check") == []


def test_share_page_lists_masked_values_to_the_owner_before_the_links(app):
    guide = "```yaml\nsteps: [a]\n```\n\nRun `login --password Falcon2031` first.\n"
    review = ReviewDriver(app, {**replace_in_file(FILES, "a.yaml", "env:", "# password: abc\nenv:"), "guide.md": guide})
    page = review.get_page(review.owner, "share")
    assert page.select_one("main section")["id"] == "masked"
    assert select_texts(page, ".secret-list li") == [
        f"# password: {MASK} a.yaml:1 Unmask",
        f"LOOKUP_TOKEN: {MASK} a.yaml:4 Unmask",
        f"Run `login --password {MASK}` first. guide.md:5 Unmask",
    ]
    assert not review.get_page(review.viewer, "share").select("#masked")
    submit_button(review.owner, page, page.select(".secret-list button")[2])
    assert "Falcon2031" in review.viewer.get(f"{review.base_url}preview").text


@pytest.mark.parametrize(
    ("form", "expected_status", "expected_message"),
    [
        ({"mask": "text", "text": "sunflowr"}, 400, "These files have no such value."),
        ({"mask": "text", "text": "nightly"}, 400, "This is the name of a workflow or a file"),
        ({"mask": "value:000000000000"}, 409, "This value has changed since the page was loaded."),
        ({"unmask": "occurrence:000000000000"}, 409, "This value has changed since the page was loaded."),
    ],
)
def test_choice_that_cannot_apply_is_refused(client, form, expected_status, expected_message):
    url = upload_files(client, {"nightly.yaml": f"name: nightly\n{WORKFLOW}"})
    response = client.post(f"{url}secrets", data=form)
    assert response.status_code == expected_status
    assert expected_message in response.text


def test_commenter_cannot_confirm_a_guess_with_the_field_of_a_thread(app):
    review = ReviewDriver(app, FILES)
    review.post_comment("Guess", workflow="a.yaml", step="connect", field="customers")
    assert review.summarize_threads()["Guess"][0].endswith("customers")


@pytest.mark.parametrize(
    ("entry", "expected_lines"),
    [
        ("- CODE=417", [f"- CODE={MASK}"]),
        ("CODE: 417", [f"CODE: {MASK}"]),
        ('CODE: "a\\tb \\"c\\" d"', [f'CODE: "{MASK}"']),
        ("CODE: |\n    first line\n    second line", ["CODE: |", MASK, MASK]),
    ],
)
def test_entire_value_of_any_form_is_masked_in_the_source_and_unmasked_again(client, entry, expected_lines):
    url = upload_files(client, {"a.yaml": f"steps: [{{run: a}}]\nenv:\n  {entry}"})

    def fetch_entry_lines():
        return select_texts(parse_html(client.get(f"{url}graph?file=a.yaml")), ".listing [data-line]")[2:]

    original_lines = fetch_entry_lines()
    [setting] = [row for row in parse_html(client.get(f"{url}graph?step=")).select(".setting") if row.dt.text == "CODE"]
    value_id = re.search("value[:=]([0-9a-f]{12})", str(setting))[1]
    client.post(f"{url}secrets?step=&value={value_id}", data={"mask": "part:all"})
    assert fetch_entry_lines() == expected_lines
    page = parse_html(client.get(f"{url}secrets"))
    submit_button(client, page, page.select_one(".secret-list button"))
    assert fetch_entry_lines() == original_lines
