"""`PageContext` resolves its project in `load`, not in its constructor."""

import pytest

from daglens.inputs.bundle import Bundle
from daglens.resolver.limits import LimitError
from daglens.services.projects import ProjectRef
from daglens.web.app_services import EXTENSION_NAME
from daglens.web.page_context import PageContext

OVER_LIMIT_BUNDLE = Bundle({"dag.yaml": b"steps: " + b"[" * 200}, None)


def test_load_resolves_the_project_and_the_constructor_does_not(app):
    unread_bundles = [OVER_LIMIT_BUNDLE]
    project_ref = ProjectRef("key", "Title", "1", read_bundle=unread_bundles.pop, is_owner=True)
    with app.test_request_context():
        PageContext(project_ref, "graph", {})
        assert unread_bundles
        with pytest.raises(LimitError):
            PageContext.load(project_ref, "graph", {})


@pytest.mark.parametrize("page_path", ["", "map", "graph", "changes", "table", "table.csv", "shared", "problems"])
def test_page_of_a_project_over_a_limit_gives_413(app, client, monkeypatch, page_path):
    project_ref = ProjectRef("key", "Title", "1", read_bundle=lambda: OVER_LIMIT_BUNDLE, is_owner=True)
    monkeypatch.setattr(app.extensions[EXTENSION_NAME], "get_project_ref", lambda *args: project_ref)
    assert client.get(f"/p/key/{page_path}").status_code == 413
