"""Fixtures for the command-line tests."""

import pytest
from click.testing import CliRunner

from daglens.cli import main
from tests.samples import write_files


@pytest.fixture
def run_cli(tmp_path, monkeypatch):
    """Return a function that writes `files` to the working directory, runs `daglens`, and returns Click's result.

    The working directory is `tmp_path / "repo"`. Its files persist between the calls of one test.
    """
    working_directory = tmp_path / "repo"
    working_directory.mkdir()
    monkeypatch.chdir(working_directory)
    monkeypatch.setenv("DAGLENS_DATA_DIR", str(tmp_path / "data"))

    def invoke_cli(files, *arguments, **environment):
        write_files(working_directory, files)
        return CliRunner().invoke(main, arguments, env=environment, catch_exceptions=False)

    return invoke_cli
