"""Decoding for the ``finetune`` recipe, in numpy, whichever runtime runs its network."""
