"""Frames and the parser. This package needs no database and no UI, and importing it does not import torch."""

from raf_core.data.examples import Example
from raf_core.data.frames import Frame
from raf_core.errors import RafError
from raf_core.parser import Parser
from raf_core.pipeline.predictions import Parse

__all__ = ["Example", "Frame", "Parse", "Parser", "RafError"]
