"""Accessibility and horizontal overflow of every page, in both color schemes and at two widths."""

import pytest

from tests.browser.actions import find_serious_violations
from tests.samples import WAREHOUSE_FILES
from tests.web.review_driver import replace_in_file

PAGE_PATHS = [
    "",
    "p/nowhere/",
    "p/example-warehouse/",
    "p/example-warehouse/graph?w=nightly.yaml&step=load_orders&builtins=1",
    "p/example-warehouse/graph?w=nightly.yaml&step=load_orders&file=base.yaml&line=26&q=load",
    "p/example-operations/?sort=next&tz=Mars",
    "p/example-operations/schedule?at=08:00",
    "p/example-operations/schedule?range=week&date=2027-03-28",
    "p/example-warehouse/graph?w=nightly.yaml&expand=build_report&step=build_report>render",
    "p/example-operations/map",
    "p/example-warehouse/table",
    "p/example-warehouse/shared",
    "p/example-release/graph?step=deploy_production&effective=1",
    "p/example-release/graph?show=duration",
    "p/example-release/graph?step=build&whatif=build=fail,attempts:build=2,deploy_staging=timeout,typo=fail",
    "p/example-order-sync/problems",
    "p/example-mistakes/graph?file=backup.yaml",
    "p/example-release/changes?against=dagu-2.5&engine=dagu-2.15",
]
REVIEW_PAGE_PATHS = [
    "changes",
    "changes?step=fetch_users",
    "graph?w=nightly.yaml&rev=1",
    "schedule",
    "threads",
    "share",
]


def create_review(page, server_url):
    """Create a review owned by `page` and return its base URL.

    It has two revisions, a verdict, an outdated thread and a thread on a removed step.
    """
    client = page.context.request
    owner_url = client.post(f"{server_url}api/v1/reviews", data={"files": WAREHOUSE_FILES}).json()["links"]["owner"]
    review_url = client.get(owner_url).url.partition("graph")[0]
    comment = {"name": "Reviewer", "body": "Is `this` [right](https://example.com)?", "workflow": "nightly.yaml"}
    client.post(f"{review_url}threads", form={**comment, "step": "fetch_users", "field": "retry_policy"})
    client.post(f"{review_url}threads", form={**comment, "step": "publish"})
    client.post(f"{review_url}verdict", form={**comment, "opinion": "request-changes"})
    client.post(f"{review_url}embedding", form={"embedding": "on"})

    files = replace_in_file(WAREHOUSE_FILES, "nightly.yaml", "limit: 3", "limit: 0")
    files = replace_in_file(files, "report.yaml", "gzip", "zstd")
    files = replace_in_file(files, "nightly.yaml", "id: publish\n    run: ./publish.sh", "id: tell\n    run: mail")
    client.post(f"{server_url}api/v1/reviews/revisions", data={"files": files, "link": owner_url})
    return review_url


@pytest.mark.parametrize(("scheme", "width"), [("light", 1440), ("dark", 1440), ("light", 390)])
def test_pages_have_no_serious_violation_or_horizontal_overflow(open_page, server_url, scheme, width):
    page = open_page(server_url, color_scheme=scheme, viewport={"width": width, "height": 860}, bypass_csp=True)
    review_url = create_review(page, server_url)
    urls = [server_url + path for path in PAGE_PATHS] + [review_url + path for path in REVIEW_PAGE_PATHS]
    failures = []
    for url in urls:
        page.goto(url)
        failures += [(url, violation) for violation in find_serious_violations(page)]
        if page.evaluate("document.documentElement.scrollWidth") > width:
            failures.append((url, "horizontal overflow"))
    assert failures == []
