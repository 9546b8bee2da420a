"""``python -m raf_app.cli`` is ``raf``."""

from raf_app.cli import main

main()
