"""Rules, signatures, the locale, and slots' ranges and preferences. A run keeps only a record of what it said."""

import sqlalchemy as sa
from alembic import op

from raf_workspace.storage.rows import answer, load_frame

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    _add_statements()
    _count_implied_values(op.get_bind())
    _record_predictions()


def _add_statements() -> None:
    added = {"rules": ("template", "slots"), "stated_settings": ("value",), "signatures": ("signature", "slots")}
    for table, names in added.items():
        columns = [sa.Column(name, sa.Text, nullable=False) for name in names]
        id, written = sa.Column("id", sa.Text, primary_key=True), sa.Column("revision", sa.Integer, nullable=False)
        op.create_table(table, id, written, *columns)
    for name in ("min", "max"):
        op.add_column("slots", sa.Column(name, sa.Numeric(asdecimal=False)))
    op.add_column("slots", sa.Column("prefer", sa.Text, nullable=False, server_default="auto"))
    op.execute(
        "UPDATE past SET content = json_set(content, '$.min', NULL, '$.max', NULL, '$.prefer', 'auto') "
        "WHERE kind = 'slot'"
    )


def _count_implied_values(db: sa.Connection) -> None:
    """An example's ``answer`` now depends on the value of a slot that has no words."""
    for table, text, frame, assignment in (
        ("examples", "text", "frame", "answer = ?"),
        (
            "past",
            *(f"json_extract(content, '$.{name}')" for name in ("text", "frame")),
            "content = json_set(content, '$.answer', ?)",
        ),
    ):
        rows = db.exec_driver_sql(f"""SELECT id, {text}, {frame} FROM {table} WHERE instr({frame}, '"value":')""")
        if answers := [(answer(words, load_frame(source)), id) for id, words, source in rows]:
            db.exec_driver_sql(f"UPDATE {table} SET {assignment} WHERE id = ?", answers)


def _record_predictions() -> None:
    op.create_table(
        "recorded_predictions",
        sa.Column("run_id", sa.Integer, sa.ForeignKey("runs.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("text", sa.Text, primary_key=True),
        sa.Column("frame", sa.Text),
        sa.Column("confidence", sa.Float, nullable=False),
        sa.Column("familiarity", sa.Float),
    )
    op.execute("REPLACE INTO recorded_predictions SELECT run_id, text, frame, confidence, familiarity FROM predictions")
    op.drop_table("predictions")
