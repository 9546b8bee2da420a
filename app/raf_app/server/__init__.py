"""The HTTP service behind ``raf serve``."""
