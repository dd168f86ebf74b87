"""Applies the Alembic migrations."""

from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import Connection

from .errors import StoreError


def upgrade_schema(connection: Connection, target_revision: str = "head") -> None:
    """Migrate the database to `target_revision`. Raise `StoreError` if it is at a revision unknown to this release."""
    config = Config(attributes={"connection": connection})
    migrations_directory = Path(__file__).parent / "migrations"
    config.set_main_option("script_location", str(migrations_directory).replace("%", "%%"))  # ConfigParser expands `%`.
    known_revisions = {script.revision for script in ScriptDirectory.from_config(config).walk_revisions()}
    current_revisions = MigrationContext.configure(connection).get_current_heads()
    if not known_revisions.issuperset(current_revisions):
        raise StoreError("a newer DAG Lens has migrated it. Upgrade DAG Lens, or restore an earlier backup")
    command.upgrade(config, target_revision)
