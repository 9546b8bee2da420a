"""The stages of a parse that every recipe shares. ``raf_core.parser`` puts them in order."""
