"""A Markdown preview masks its secrets and keeps all other prose. « and » enclose each secret."""

import pytest

from daglens.resolver.secrets import MASK
from tests.resolver.test_secrets import mask_annotated_secrets, strip_annotations
from tests.web.http_helpers import parse_html, select_texts, upload_files

EXAMPLE = "```yaml\nsteps: [{run: a}]\n```\n\n"
PARAGRAPHS = [
    "Set `DB_PASSWORD=${DB_PASSWORD}` in your shell, then run the job.",
    "Set `DB_PASSWORD=«abc»` in your shell, then run the job.",
    "Token: ask the platform team",
    "Pass `--password «abc»` to the tool, or use --token to sign in.",
    "Password: `«Falcon2031»` for the staging database.",
    "The value «q7XvK2mZ9pLw» is for staging.",
    "Run `login --password «sunflower»`, and type «sunflower» again when asked.",
]


def fetch_article(client, markdown, other_files=()):
    url = upload_files(client, {"guide.md": EXAMPLE + strip_annotations(markdown), **dict(other_files)})
    return parse_html(client.get(f"{url}preview")).select_one("article")


@pytest.mark.parametrize("paragraph", PARAGRAPHS)
def test_paragraph_loses_only_its_secrets(client, paragraph):
    article = fetch_article(client, paragraph)
    assert select_texts(article, "p")[-1] == mask_annotated_secrets(paragraph).replace("`", "")


def test_table_cell_beside_a_secret_name_is_masked(client):
    rows = ["Variable | Default | Notes", "-|-|-", "`DB_PASSWORD` | `sunflower` | Required", "DB_USER | app | Ask ops"]
    article = fetch_article(client, "\n".join(f"| {row} |" for row in rows))
    assert select_texts(article, "td") == ["DB_PASSWORD", MASK, "Required", "DB_USER", "app", "Ask ops"]


def test_secret_of_a_workflow_file_is_masked_in_prose_headings_and_examples(client):
    markdown = "# About sunflower\n\nType **sunflower**.\n\n```yaml\nsteps: [{run: ./connect sunflower}]\n```\n"
    article = fetch_article(client, markdown, {"a.yaml": "env: {DB_PASSWORD: sunflower}\nsteps: [{run: a}]"})
    assert select_texts(article, "strong") == [MASK]
    assert "sunflower" not in str(article)
