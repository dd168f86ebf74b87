"""The Alembic environment: runs the migrations on the connection that `upgrade_schema` passes in."""

from alembic import context

context.configure(connection=context.config.attributes["connection"])
with context.begin_transaction():
    context.run_migrations()
