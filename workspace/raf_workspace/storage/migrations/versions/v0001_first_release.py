"""The first release's format. Nothing upgrades to it: a new database is made from ``tables`` at the newest version."""

revision = "0001"
down_revision = None
