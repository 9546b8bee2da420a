"""``python -m raf_core.encoder.prepare SPEC FOLDER [int8]`` writes an encoder's ONNX graph and its tokenizer.

It is a process of its own, so that a page or a command does not keep the memory that this takes.
"""

from __future__ import annotations

import json
import sys
from contextlib import nullcontext
from pathlib import Path
from pkgutil import resolve_name

from safetensors.numpy import load_file
from tokenizers import Tokenizer

from raf_core.encoder.bert import is_plain_bert, write_bert
from raf_core.encoder.hub import cannot_load, encoder_folder, first_line
from raf_core.encoder.runtime import ENCODER, TOKENIZER, quantise
from raf_core.encoder.spec import TUNED_CONFIG, TUNED_WEIGHTS, EncoderSpec
from raf_core.errors import RafError, reading_model

_MAX_TOKENS = 512


def prepare(spec: EncoderSpec, folder: Path, int8: bool) -> None:
    source = spec.tuned or encoder_folder(spec.name)
    config = json.loads((source / (TUNED_CONFIG if spec.tuned else "config.json")).read_bytes())
    config, weights = (config["config"], TUNED_WEIGHTS) if spec.tuned else (config, "model.safetensors")
    if is_plain_bert(config) and (source / weights).is_file() and (source / TOKENIZER).is_file():
        write_bert(config, load_file(source / weights), spec.pooling, folder / ENCODER)
        tokenizer = Tokenizer.from_file(str(source / TOKENIZER))
    else:
        tokenizer = resolve_name("raf_core.training.torch_encoder:export_encoder")(spec, folder / ENCODER)
    if int8:
        quantise(folder / ENCODER)
    tokenizer.no_padding()
    # Two positions are spare because several encoders start counting after their padding token.
    tokenizer.enable_truncation(min(config.get("max_position_embeddings", _MAX_TOKENS) - 2, _MAX_TOKENS))
    tokenizer.save(str(folder / TOKENIZER), pretty=False)


if __name__ == "__main__":
    name, fingerprint, pooling, prefix, tuned = json.loads(sys.argv[1])
    spec = EncoderSpec(name, fingerprint, pooling, prefix, tuned and Path(tuned))
    try:
        with reading_model(spec.tuned) if spec.tuned else nullcontext():
            prepare(spec, Path(sys.argv[2]), "int8" in sys.argv[3:])
    except RafError as error:
        sys.exit(str(error))
    except KeyError as error:
        sys.exit(str(cannot_load(name, f"its files lack {error}")))
    except Exception as error:  # The tokenizers library raises plain exceptions.
        sys.exit(str(cannot_load(name, first_line(error))))
