"""Alembic migrations. Versions are numbered, so that an older program can tell a newer database."""

from pathlib import Path

from alembic import command
from alembic.config import Config
from sqlalchemy import Connection, inspect

from raf_workspace.storage.tables import metadata


def upgrade(db: Connection) -> None:
    """Bring the database to the newest version, or give an empty one its tables, inside the caller's transaction."""
    config = Config(attributes={"connection": db})
    config.set_main_option("script_location", str(Path(__file__).parent).replace("%", "%%"))
    if inspect(db).get_table_names():
        command.upgrade(config, "head")
    else:
        metadata.create_all(db)
        command.stamp(config, "head")
