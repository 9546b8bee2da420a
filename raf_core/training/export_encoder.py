"""``python -m raf_core.training.export_encoder NAME FOLDER [int8]`` writes a frozen encoder's graph and tokenizer."""

import sys
from pathlib import Path

import torch
from tokenizers import Tokenizer

from raf_core.errors import RafError
from raf_core.encoder.runtime import ENCODER, TOKENIZER
from raf_core.training.export import PADDED_MASK, export_graph
from raf_core.training.torch_encoder import Featuriser, open_featuriser


def export_encoder(featuriser: Featuriser, tokenizer: Tokenizer, folder: Path, int8: bool) -> None:
    tokenizer.save(str(folder / TOKENIZER), pretty=False)
    tokens = ("batch", "tokens")
    inputs = {"ids": (torch.full_like(PADDED_MASK, 5), tokens), "mask": (PADDED_MASK, tokens)}
    export_graph(featuriser, inputs, {"features": tokens, "sentences": ["batch"]}, folder / ENCODER, int8=int8)


if __name__ == "__main__":
    try:
        export_encoder(*open_featuriser(sys.argv[1], torch.float32), Path(sys.argv[2]), "int8" in sys.argv[3:])
    except RafError as error:
        sys.exit(str(error))
