"""Migrations, concurrent writers, the storage limit and the cleanup loop, on both databases."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import replace
from threading import Event, Thread

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import create_engine, func, insert, select, text, update

from daglens.inputs.bundle import Bundle
from daglens.resolver.limits import LimitError
from daglens.store import StoreError, UnstorableValueError, UserProfile, connect_store
from daglens.store.reviews.tables import contents, reviews
from daglens.store.schema import credentials, files, metadata, uploads, usage
from daglens.store.upgrade import upgrade_schema
from daglens.web.server.startup import run_cleanup_loop
from tests import harness
from tests.store.queries import count_rows

BUNDLE_10KB = Bundle({"a.yaml": b"x" * 10_000})
USER = UserProfile(id="1", issuer="https://id.example.com", name="Ana", email="", groups=[])

postgres_only = pytest.mark.parametrize("settings", ["postgres"], indirect=True)


@pytest.fixture
def unmigrated_settings(settings, request):
    """Settings for a database that has no tables."""
    settings.data_dir.mkdir()
    if not settings.database_url:
        yield settings
        return
    with request.getfixturevalue("postgres").create_temporary_database() as url:
        yield replace(settings, database_url=url)


def build_sqlalchemy_url(settings):
    if settings.database_url:
        return settings.database_url.replace("postgresql", "postgresql+psycopg")
    return f"sqlite:///{settings.data_dir}/daglens.sqlite"


def insert_review(connection):
    connection.execute(insert(reviews).values(key="r", title="", latest=0, cursor=0))


def test_migrations_produce_the_declared_schema(store):
    with store.database.open_transaction() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []


def test_upload_survives_migration_from_the_first_schema(unmigrated_settings):
    engine = create_engine(build_sqlalchemy_url(unmigrated_settings))
    with engine.begin() as connection:
        upgrade_schema(connection, "0001")
        row = {"key": "k", "owner": "o", "title": "Old", "version": "v", "silenced": ["x"], "skipped": {"y": "z"}}
        connection.execute(insert(uploads).values(**row, base="a.yaml", expires_at=2**40))
        connection.execute(insert(files).values(upload="k", path="a.yaml", original=b"1" * 15_000, edited=b"2"))
    engine.dispose()
    with closing(connect_store(replace(unmigrated_settings, max_stored_bytes=20_000))) as store:
        assert store.uploads.find("k").title == "Old"
        expected = Bundle({"a.yaml": b"2"}, "a.yaml", {"y": "z"}, None, ("x",), default_engine="dagu-2.15")
        assert store.uploads.load_bundle("k") == expected
        with pytest.raises(LimitError):
            store.uploads.add(BUNDLE_10KB, "title", "visitor")


def test_servers_can_migrate_one_database_concurrently(unmigrated_settings):
    env = {"DAGLENS_DATABASE_URL": unmigrated_settings.database_url}

    def start_server(_index):
        with harness.run_server(unmigrated_settings.data_dir, env=env) as server:
            return server.url.startswith("http://")

    with ThreadPoolExecutor() as pool:
        assert list(pool.map(start_server, range(3))) == [True] * 3


def test_database_from_a_newer_release_is_rejected(open_store):
    with open_store().database.open_transaction() as connection:
        connection.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(StoreError, match="a newer DAG Lens has migrated it"):
        open_store()


def test_row_lock_prevents_lost_updates(open_store):
    replicas = [open_store().database for _ in range(2)]
    with replicas[0].open_transaction() as connection:
        insert_review(connection)

    def increment_cursor(index):
        with replicas[index % 2].open_transaction(added_bytes=1) as connection:
            connection.execute(select(usage)).all()
            connection.execute(update(reviews).values(title="locked"))
            cursor = connection.scalar(select(reviews.c.cursor))
            connection.execute(update(reviews).values(cursor=cursor + 1))

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(increment_cursor, range(80)))
    assert replicas[1].fetch_all(select(reviews.c.cursor)) == [(80,)]


def test_failed_transaction_is_rolled_back(store):
    with pytest.raises(UnstorableValueError), store.database.open_transaction() as connection:
        insert_review(connection)
        connection.execute(update(reviews).values(latest=10**30))
    assert count_rows(store, reviews) == 0


def test_storage_limit_covers_uploads_and_reviews_and_deletion_frees_storage(open_store):
    store = open_store(max_stored_bytes=25_000)
    first_upload = store.uploads.add(BUNDLE_10KB, "title", "visitor")
    with store.database.open_transaction(added_bytes=10_000) as connection:
        insert_review(connection)
        connection.execute(insert(contents).values(review="r", digest="d", data=b"x" * 10_000))
    with pytest.raises(LimitError, match="limit of 25,000 bytes stored on this server"):
        store.uploads.add(BUNDLE_10KB, "title", "visitor")
    store.uploads.delete(first_upload.key)
    second_upload = store.uploads.add(BUNDLE_10KB, "title", "visitor")
    assert store.uploads.list_by_owner("visitor") == [second_upload]


def test_concurrent_writers_do_not_exceed_the_storage_limit(open_store):
    replicas = [open_store(max_stored_bytes=55_000) for _ in range(2)]

    def add_upload(index):
        with suppress(LimitError):
            replicas[index % 2].uploads.add(BUNDLE_10KB, "title", "visitor")

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(add_upload, range(16)))
    assert count_rows(replicas[0], uploads) == 5


def test_sessions_and_tokens_are_limited_per_user(store):
    for _ in range(100):
        store.credentials.add_token(USER, 60, "CI")
        store.credentials.add_session(USER, 60)
    newest_session = store.credentials.add_session(USER, 60)
    assert store.credentials.find_user(newest_session, is_token=False) == USER
    with pytest.raises(LimitError, match="100 personal tokens"):
        store.credentials.add_token(USER, 60, "CI")
    assert count_rows(store, credentials) == 200


@postgres_only
def test_synchronous_commit_is_off_only_for_non_durable_writes(store):
    synchronous_commit = select(func.current_setting("synchronous_commit"))
    with store.database.open_transaction() as connection:
        insert_review(connection)
        assert connection.scalar(synchronous_commit) == "on"
    store.database.execute_non_durable(update(reviews).values(title=synchronous_commit.scalar_subquery()))
    assert store.database.fetch_all(select(reviews.c.title)) == [("off",)]


@postgres_only
def test_write_after_a_database_restart_is_applied_once(store, postgres):
    postgres.stop()
    postgres.start()
    store.uploads.add(BUNDLE_10KB, "title", "visitor")
    assert count_rows(store, uploads) == 1


@postgres_only
def test_cleanup_loop_resumes_after_an_outage(open_store, postgres, caplog):
    store = open_store(retention_days=0)
    store.uploads.add(BUNDLE_10KB, "title", "visitor")
    store.credentials.add_session(USER, lifetime_seconds=0)
    store.credentials.add_session(USER, lifetime_seconds=int(time.time()))
    stop_event = Event()
    cleanup_thread = Thread(target=run_cleanup_loop, args=[store, stop_event, 0.02], daemon=True)
    with postgres.stop_temporarily():
        cleanup_thread.start()
        harness.wait_until(lambda: "The database is unavailable" in caplog.text)
    replica = open_store()
    harness.wait_until(lambda: count_rows(replica, files) == 0 and count_rows(replica, credentials) == 1)
    stop_event.set()
    cleanup_thread.join()
