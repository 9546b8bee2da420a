"""A run keeps only a record of what it said of each text. All other predictions are now a cache."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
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
