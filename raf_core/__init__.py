"""Frames and the parser. This package needs no database and no UI, and importing it does not import torch."""

from raf_core.data.examples import Example
from raf_core.data.frames import Frame
from raf_core.errors import RafError
from raf_core.pipeline.predictions import Parse
from raf_core.parser import Parser

__all__ = ["Example", "Frame", "Parse", "Parser", "RafError"]
