"""Alembic runs this file to apply migrations on the connection that ``upgrade`` hands it."""

from alembic import context

context.configure(connection=context.config.attributes["connection"], transactional_ddl=True, render_as_batch=True)
context.run_migrations()
