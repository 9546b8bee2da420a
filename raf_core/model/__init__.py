"""The ``tuned`` recipe: the head of ``quick``, and then its encoder trained along with it."""
