"""How threads, "viewed" marks and the selection are mapped from one revision to another."""

import pytest

from tests.samples import PASSWORD, WAREHOUSE_FILES
from tests.web.http_helpers import parse_html, select_texts
from tests.web.review_driver import ReviewDriver, replace_in_file

PRUNE_STEP = {"workflow": "cleanup.yaml", "step": "prune"}
SHORTER_TIMEOUT_FILES = replace_in_file(WAREHOUSE_FILES, "base.yaml", "timeout_sec: 300", "timeout_sec: 60")


@pytest.fixture
def review(app):
    return ReviewDriver(app)


def build_chain_files(*commands):
    """Return a project with one workflow of unnamed steps, which Dagu names `cmd_1`, `cmd_2` and so on."""
    return {"dag.yaml": "type: chain\nsteps:\n" + "".join(f"  - {command}\n" for command in commands)}


def test_thread_is_outdated_when_its_inherited_value_changes(review):
    review.post_comment("inherited", field="timeout_sec", **PRUNE_STEP)
    review.post_comment("other field", field="command", **PRUNE_STEP)
    review.post_comment("whole step", **PRUNE_STEP)
    review.post_comment("overridden", workflow="nightly.yaml", step="load_orders", field="timeout_sec")
    review.post_comment("general")
    review.upload_revision(SHORTER_TIMEOUT_FILES)
    assert review.summarize_threads() == {
        "inherited": ["cleanup: prune · timeout_sec", "outdated"],
        "other field": ["cleanup: prune · command"],
        "whole step": ["cleanup: prune", "outdated"],
        "overridden": ["nightly: load_orders · timeout_sec"],
        "general": ["The whole review"],
    }
    assert select_texts(review.get_page(review.viewer, "threads"), ".thread-context")[0] == "Since revision 1: 300 → 60"
    assert all(len(labels) == 1 for labels in review.summarize_threads("?rev=1").values())


def test_base_variable_change_outdates_only_threads_that_inherit_it(review):
    review.post_comment("inherits", field="env.LOG_LEVEL", **PRUNE_STEP)
    review.post_comment("overrides", workflow="nightly.yaml", step="load_orders", field="env.LOG_LEVEL")
    review.post_comment("workflow settings", workflow="nightly.yaml", field="env.LOG_LEVEL")
    review.upload_revision(replace_in_file(WAREHOUSE_FILES, "base.yaml", "LOG_LEVEL: info", "LOG_LEVEL: warn"))
    outdated_bodies = [body for body, labels in review.summarize_threads().items() if "outdated" in labels]
    assert outdated_bodies == ["inherits", "workflow settings"]


def test_changed_secret_outdates_its_thread_and_stays_masked(review):
    review.post_comment("rotate it", workflow="nightly.yaml", step="load_users", field="env.DB_PASSWORD")
    review.upload_revision(replace_in_file(WAREHOUSE_FILES, "base.yaml", PASSWORD, "a-new-made-up-one"))
    page = review.get_page(review.viewer, "threads")
    assert select_texts(page, ".thread-context") == ["Since revision 1: •••••••• → •••••••• a secret changed"]


def test_value_that_becomes_a_secret_is_masked_in_its_thread(app):
    files = {"dag.yaml": "steps:\n  - {id: a, run: x, env: [{UPSTREAM: Kk29sjjeUU7712}]}\n"}
    review = ReviewDriver(app, files)
    review.post_comment("hide it", workflow="dag.yaml", step="a", field="env.UPSTREAM")
    review.upload_revision(replace_in_file(files, "dag.yaml", "UPSTREAM", "UPSTREAM_TOKEN"))
    for path in ("threads", "summary.md"):
        assert "Kk29" not in review.viewer.get(review.base_url + path).text


def test_syntax_error_does_not_mark_steps_as_removed(review):
    review.post_comment("still here", workflow="nightly.yaml", step="publish")
    review.upload_revision(replace_in_file(WAREHOUSE_FILES, "nightly.yaml", "steps:", "steps: ["))
    assert review.summarize_threads() == {"still here": ["nightly: publish", "file cannot be read"]}
    review.upload_revision(replace_in_file(WAREHOUSE_FILES, "nightly.yaml", "./staging", "./tmp"))
    for revision, headline in ((2, "1 workflow newly fails to load"), (3, "1 workflow now loads")):
        page = review.get_page(review.viewer, f"changes?rev={revision}")
        assert select_texts(page, "#panel-title") == [headline]
        assert set(select_texts(page, ".steps .tag")) == {"unknown"}


def test_switching_revision_maps_the_selected_step(app):
    review = ReviewDriver(app, build_chain_files("echo one"))
    review.upload_revision(build_chain_files("./notify.sh", "echo one"))
    first_page = review.get_page(review.viewer, "graph?rev=1&step=cmd_1")
    switch_url = first_page.select_one("#revisions a:not([aria-current])")["href"]
    second_page = parse_html(review.viewer.get(switch_url, follow_redirects=True))
    assert select_texts(second_page, "#panel-title, .missing p") == ["cmd_2"]
    response = review.viewer.get(f"{review.base_url}switch?onto=graph&rev=2&to=1&step=cmd_1", follow_redirects=True)
    assert "no step cmd_1 of revision 2" in select_texts(parse_html(response), ".missing p")[0]


def test_embed_follows_a_renamed_workflow(review):
    review.post(review.owner, "embedding", embedding="on")
    image_url = review.get_page(review.owner, "share?w=cleanup.yaml").select_one('[href*="graph.svg"]')["href"]
    review.upload_revision({name.replace("cleanup", "purge"): text for name, text in WAREHOUSE_FILES.items()})
    assert "Steps of purge" in review.viewer.get(image_url).text


def test_edit_without_effective_change_outdates_no_thread(app):
    review = ReviewDriver(app, {"dag.yaml": "steps:\n  - {id: a, command: ./a.sh, timeout_sec: 5}\n"})
    for field in ("", "command", "timeout_sec"):
        review.post_comment(f"on {field}", workflow="dag.yaml", step="a", field=field)
    review.upload_revision({"dag.yaml": "defaults: {timeout_sec: 5}\nsteps:\n  - {run: ./a.sh, id: a}\n"})
    assert list(review.summarize_threads().values()) == [["a"], ["a · command"], ["a · timeout_sec"]]


def test_thread_follows_a_renumbered_unnamed_step(app):
    review = ReviewDriver(app, build_chain_files("echo one", "echo two"))
    review.post_comment("about two", workflow="dag.yaml", step="cmd_2", field="command")
    review.upload_revision(build_chain_files("echo zero", "echo one", "echo two"))
    assert review.summarize_threads() == {"about two": ["cmd_3 · command"]}
    assert select_texts(review.get_page(review.viewer, "graph?step=cmd_3"), "#threads .comment-body") == ["about two"]
    assert select_texts(review.get_page(review.viewer, "graph?step=cmd_2"), "#threads .comment-body") == []


def test_thread_follows_a_step_that_is_renamed_and_then_rewritten(app):
    def build_files(step_id, command):
        return {"dag.yaml": f"steps:\n  - {{id: {step_id}, run: {command}}}\n  - {{id: other, run: make}}\n"}

    review = ReviewDriver(app, build_files("old", "./load.sh --all"))
    review.post_comment("follow me", workflow="dag.yaml", step="old", field="command")
    review.upload_revision(build_files("fresh", "./load.sh --all"))
    assert review.summarize_threads() == {"follow me": ["fresh · command"]}
    review.upload_revision(build_files("fresh", "python -m something_else"))
    assert review.summarize_threads() == {"follow me": ["fresh · command", "outdated"]}


def test_thread_on_a_removed_step_is_listed_and_reattached_when_it_is_restored(review):
    review.post_comment("keep this", **PRUNE_STEP)
    review.upload_revision({name: text for name, text in WAREHOUSE_FILES.items() if name != "cleanup.yaml"})
    assert review.summarize_threads() == {"keep this": ["cleanup: prune", "step is gone"]}
    page = review.get_page(review.viewer, "changes?w=cleanup.yaml&step=removed:prune")
    assert select_texts(page, "#threads .comment-body") == ["keep this"]
    review.upload_revision(WAREHOUSE_FILES)
    assert review.summarize_threads() == {"keep this": ["cleanup: prune"]}


def test_comment_is_anchored_in_the_revision_of_its_page(review):
    review.upload_revision(SHORTER_TIMEOUT_FILES)
    review.post_comment("typed meanwhile", rev=1, field="timeout_sec", **PRUNE_STEP)
    assert review.summarize_threads() == {"typed meanwhile": ["cleanup: prune · timeout_sec", "outdated"]}


def test_viewed_marks_are_per_member_and_cleared_when_the_step_changes(review):
    def list_viewed_steps(client):
        page = review.get_page(client, "graph?w=nightly.yaml")
        return select_texts(page, ".steps a:-soup-contains('viewed') > span:first-child")

    for step in ("load_orders", "publish"):
        review.post(review.commenter, "viewed", workflow="nightly.yaml", step=step, viewed="yes")
    assert list_viewed_steps(review.commenter) == ["load_orders", "publish"]
    assert list_viewed_steps(review.owner) == []
    review.upload_revision(replace_in_file(WAREHOUSE_FILES, "nightly.yaml", "timeout_sec: 600", "timeout_sec: 60"))
    assert list_viewed_steps(review.commenter) == ["load_orders"]
    review.post(review.commenter, "viewed", workflow="nightly.yaml", step="load_orders", viewed="no")
    assert list_viewed_steps(review.commenter) == []


@pytest.mark.parametrize(
    ("later_revisions", "expected_labels"),
    [
        ([[], ["curl https://example.com"]], ["cmd_2", "step is gone"]),
        ([[], ["python scripts/notify.py"]], ["cmd_2", "step is gone"]),
        ([["./notify.sh --all"]], ["cmd_2", "step is gone"]),
        ([[], ["python scripts/load.py --all"]], ["cmd_2"]),
        ([["python scripts/load.py --since 1d"]], ["cmd_2", "outdated"]),
        ([["uv run scripts/load.py"], ["uv run etl"]], ["cmd_2", "outdated"]),
        ([["[broken"]], ["cmd_2", "outdated"]),
        ([["[broken"], ["python scripts/load.py"]], ["cmd_2", "outdated"]),
    ],
)
def test_thread_on_an_unnamed_step_follows_its_edits_but_not_its_replacement(app, later_revisions, expected_labels):
    review = ReviewDriver(app, build_chain_files("./start.sh", "python scripts/load.py --all", "./finish.sh"))
    review.post_comment("about loading", workflow="dag.yaml", step="cmd_2")
    for commands in later_revisions:
        review.upload_revision(build_chain_files("./start.sh", *commands, "./finish.sh"))
    assert review.summarize_threads() == {"about loading": expected_labels}
    panel_comments = select_texts(review.get_page(review.viewer, "graph?step=cmd_2"), "#threads .comment-body")
    assert panel_comments == ([] if "step is gone" in expected_labels else ["about loading"])


def test_thread_stays_on_the_only_step_when_it_is_rewritten(app):
    review = ReviewDriver(app, build_chain_files("cp -r a b"))
    review.post_comment("use rsync", workflow="dag.yaml", step="cmd_1")
    review.upload_revision(build_chain_files("./sync.sh"))
    assert review.summarize_threads() == {"use rsync": ["cmd_1", "outdated"]}
