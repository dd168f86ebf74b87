"""Fixtures that create the Flask app and its test client."""

from contextlib import ExitStack

import pytest
from jinja2 import FileSystemBytecodeCache

from daglens.settings import Settings
from daglens.web import create_app
from daglens.web.app_services import EXTENSION_NAME


@pytest.fixture(scope="session")
def template_cache(tmp_path_factory):
    """Return a cache that all apps share. Compiling the templates takes longer than most tests."""
    return FileSystemBytecodeCache(str(tmp_path_factory.mktemp("templates")))


@pytest.fixture
def app(tmp_path, template_cache):
    """Yield an app in testing mode with a temporary data directory."""
    flask_app = create_app(Settings(tmp_path / "data", allowed_hosts=("lens.example.com",)))
    flask_app.testing = True
    flask_app.jinja_env.bytecode_cache = template_cache
    yield flask_app
    flask_app.extensions[EXTENSION_NAME].store.close()


@pytest.fixture
def client(app):
    return app.test_client()


@pytest.fixture
def make_app(tmp_path, template_cache):
    """Yield a function that creates an app from `DAGLENS_*` variables. The apps share one database by default."""
    with ExitStack() as stack:

        def create_app_from_env(**env):
            flask_app = create_app(Settings.from_environ({"DAGLENS_DATA_DIR": str(tmp_path / "data"), **env}))
            stack.callback(flask_app.extensions[EXTENSION_NAME].store.close)
            flask_app.testing = True
            flask_app.jinja_env.bytecode_cache = template_cache
            return flask_app

        yield create_app_from_env
