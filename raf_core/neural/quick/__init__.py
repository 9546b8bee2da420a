"""The ``quick`` recipe's network and training. Its decoding is in ``raf_core.quick``."""
