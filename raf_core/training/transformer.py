"""A pretrained encoder that is trained further, and its tokenizer."""

from __future__ import annotations

import json
import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from tokenizers import Tokenizer
from torch import Tensor, nn
from transformers import AttentionInterface, AutoConfig, AutoModel, AutoTokenizer
from transformers.utils import logging

from raf_core.encoder.hub import cannot_load, encoder_folder, first_line
from raf_core.encoder.tokens import Tokens, token_batches

_CONFIG, _TOKENIZER = "encoder.json", "tokenizer.json"
_LONGEST = 512  # tokens
_ROW = 40  # tokens: wider rows pack better, and cost more attention
_ATTENTION = "raf_attention"
# These take a mask for each pair of tokens and a position for each token, so texts can share a row.
_PACKABLE = ("bert", "roberta", "xlm-roberta")


def load_pretrained(name: str) -> tuple[Any, Any]:
    """The encoder's transformers model, in float32, and its fast tokenizer."""
    folder = encoder_folder(name)
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        # On CUDA, kernels would be fetched from the Hub and run: downloaded code, and a failure with no network.
        model, loading = AutoModel.from_pretrained(
            folder, dtype="float32", trust_remote_code=False, use_kernels=False, output_loading_info=True
        )
    except Exception as error:
        raise cannot_load(name, first_line(error)) from error
    # transformers would fill these with random numbers.
    if missing := sorted(key for key in loading["missing_keys"] if not re.search(r"\b(pooler|decoder)\.", key)):
        raise cannot_load(name, f"its files lack {len(missing):,} of its weights, such as {missing[0]}")
    try:
        tokenizer = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
    except Exception as error:
        if any(folder.glob("*.model")) and not (folder / "tokenizer.json").is_file():
            advice = "Install the sentencepiece and protobuf packages, or choose an encoder that has a tokenizer.json."
            raise cannot_load(name, "its only tokenizer is a SentencePiece file that cannot be read", advice) from error
        raise cannot_load(name, first_line(error)) from error
    if not hasattr(tokenizer, "backend_tokenizer"):
        raise cannot_load(name, "its tokenizer does not give character offsets")
    # An encoder-only T5 is opened with a decoder too, though its config denies having one.
    return (model.get_encoder() if model.config.is_encoder_decoder or hasattr(model, "decoder") else model), tokenizer


def pool(states: Tensor, mask: Tensor, how: str) -> Tensor:
    """``[texts, width]`` from ``[texts, tokens, width]``: the ``first`` token's state, or the ``mean``."""
    return states[:, 0] if how == "first" else (states * mask[..., None]).sum(1) / mask.sum(1, keepdim=True)


def _attention(
    module: nn.Module, query: Tensor, key: Tensor, value: Tensor, mask: Tensor, dropout: float = 0.0, **_: Any
) -> tuple[Tensor, None]:
    """Attention for transformers' layers. On a CPU it runs in float32, since bfloat16 is slow on short sequences."""
    if query.device.type == "cpu":
        query, key, value = query.float(), key.float(), value.float()
    with torch.autocast("cpu", enabled=False):
        attended = nn.functional.scaled_dot_product_attention(query, key, value, mask, dropout)
    return attended.transpose(1, 2).contiguous(), None


AttentionInterface.register(_ATTENTION, _attention)


@dataclass(frozen=True, eq=False)
class TokenStates:
    """``states`` is ``[texts, tokens, width]``; ``mask`` is ``[texts, tokens]``, and false on padding."""

    states: Tensor
    mask: Tensor


class Reader(nn.Module):
    """A transformers encoder with its tokenizer. ``hidden_id`` is the token that token dropout puts in."""

    def __init__(self, model: Any, tokenizer: Tokenizer, hidden_id: int) -> None:
        super().__init__()
        self.model, self.tokenizer, self.hidden_id = model, tokenizer, hidden_id
        config = model.config
        self.width: int = config.hidden_size
        self.packs = config.model_type in _PACKABLE
        self.first_position = config.pad_token_id + 1 if self.packs and config.model_type != "bert" else 0
        if self.packs:
            model.set_attn_implementation(_ATTENTION)
            model.pooler = None
        tokenizer.no_padding()
        # Two positions are spare because several encoders start counting after their padding token.
        tokenizer.enable_truncation(min(getattr(config, "max_position_embeddings", _LONGEST) - 2, _LONGEST))
        tokenizer.encode_special_tokens = True

    @classmethod
    def pretrained(cls, name: str) -> Self:
        model, tokenizer = load_pretrained(name)
        hidden = next(index for index in (tokenizer.mask_token_id, tokenizer.unk_token_id, 0) if index is not None)
        return cls(model, Tokenizer.from_str(tokenizer.backend_tokenizer.to_str()), hidden)

    @classmethod
    def blank(cls, folder: Path) -> Self:
        """The reader that ``save`` described, with its weights still to be loaded."""
        saved = json.loads((folder / _CONFIG).read_text(encoding="utf-8"), object_hook=_without_code)
        model = AutoModel.from_config(AutoConfig.for_model(**saved["config"]), trust_remote_code=False)
        model = model.get_encoder() if saved["half"] else model
        return cls(model.float(), Tokenizer.from_file(str(folder / _TOKENIZER)), saved["hidden_id"])

    def save(self, folder: Path) -> None:
        """Write all but the weights."""
        config = {key: value for key, value in self.model.config.to_dict().items() if not key.startswith("_")}
        half = type(self.model).__name__.endswith(("Stack", "Encoder"))
        saved = {"config": config, "half": half, "hidden_id": self.hidden_id}
        (folder / _CONFIG).write_text(json.dumps(saved, indent=1) + "\n", encoding="utf-8")
        self.tokenizer.save(str(folder / _TOKENIZER), pretty=False)

    def prepare(self, *, dropout: bool, train_embeddings: bool) -> None:
        """Choose what training does to the encoder."""
        self.model.get_input_embeddings().requires_grad_(train_embeddings)
        for module in self.model.modules():
            if isinstance(module, nn.Dropout) and not dropout:
                module.p = 0.0

    def tokenize(self, text: str) -> Tokens:
        return Tokens.cut(text, self.tokenizer, self.hidden_id)

    def sentences(self, ids: Tensor, states: Tensor, mask: Tensor) -> Tensor:
        """``[texts, 2 * width]`` unit vectors for judging familiarity.

        Training draws any text towards some scenario, nonsense included, so half of the vector is the mean of the
        tokens' own embeddings.
        """
        halves = (states, self.model.get_input_embeddings()(ids))
        units = [nn.functional.normalize(pool(half.float(), mask, "mean"), dim=1) for half in halves]
        return torch.cat(units, 1) / math.sqrt(2)

    def forward(self, ids: Tensor, segments: Tensor, positions: Tensor, noise: float = 0.0) -> Tensor:
        """``[rows, tokens, width]`` from three ``[rows, tokens]`` tensors.

        A token sees those of its own segment; segment 0 is padding. ``positions`` count from 0 in each segment.
        """
        states: Tensor = self.outputs(ids, segments, positions, noise).last_hidden_state
        return states

    def outputs(self, ids: Tensor, segments: Tensor, positions: Tensor, noise: float = 0.0, **options: Any) -> Any:
        """All that the transformers model returns, given these ``options``."""
        embedded = self.model.get_input_embeddings()(ids)
        if noise:
            embedded = embedded + torch.empty_like(embedded).uniform_(-noise, noise)
        if not self.packs:
            return self.model(inputs_embeds=embedded, attention_mask=(segments > 0).long(), **options)
        mask, positions = segments[:, None, :, None] == segments[:, None, None, :], positions + self.first_position
        return self.model(inputs_embeds=embedded, attention_mask=mask, position_ids=positions, **options)

    def read(self, *groups: Sequence[np.ndarray], noise: float = 0.0) -> list[TokenStates]:
        """Encode groups of token ids in one pass, with several short texts to a row in place of padding."""
        texts = [ids for group in groups for ids in group]
        lengths = np.array([len(ids) for ids in texts])
        width = int(lengths.max())
        width, starts = _pack_tightly(lengths) if self.packs else (width, np.arange(len(texts)) * width)
        inputs = np.zeros((3, (starts.max() // width + 1) * width), dtype=np.int64)
        for segment, (ids, start) in enumerate(zip(texts, starts, strict=True), 1):
            inputs[:, start : start + len(ids)] = ids, np.full(len(ids), segment), np.arange(len(ids))
        device = next(self.parameters()).device
        states = self(*torch.from_numpy(inputs).to(device).view(3, -1, width), noise).flatten(0, 1)
        encoded, first = [], 0
        for group in groups:
            part = slice(first, first + len(group))
            places = np.arange(lengths[part].max())
            mask = places < lengths[part, None]
            index = torch.from_numpy((starts[part, None] + places) * mask).to(device)
            encoded.append(TokenStates(nn.functional.embedding(index, states), torch.from_numpy(mask).to(device)))
            first = part.stop
        return encoded

    def read_each(self, texts: Sequence[np.ndarray], batch_tokens: int = 0) -> Iterator[TokenStates]:
        """Each text's states, as a batch of one with no padding.

        With ``batch_tokens``, that many tokens share a pass. It is faster, but a text's last digits then depend on
        the texts beside it.
        """
        for part in token_batches([len(ids) for ids in texts], batch_tokens):
            (batch,) = self.read(texts[part])
            for row, ids in enumerate(texts[part]):
                yield TokenStates(batch.states[None, row, : len(ids)], batch.mask[None, row, : len(ids)])


def _without_code(config: dict[str, Any]) -> dict[str, Any]:
    """A model folder may come from anywhere, and these keys can name code for transformers to download and run."""
    return {key: value for key, value in config.items() if "_implementation" not in key and key != "auto_map"}


def _pack_tightly(lengths: np.ndarray) -> tuple[int, np.ndarray]:
    """The narrowest width, near ``_ROW``, at which the texts fill a whole number of rows; and ``_pack``'s starts."""
    total, longest = int(lengths.sum()), int(lengths.max())
    rows = max(total // max(longest, _ROW), 1)
    # In steps of four, because a CPU compiles its bfloat16 kernels for each shape.
    width = total if rows == 1 else -(-total // rows // 4) * 4
    while (starts := _pack(lengths, width)).max() >= rows * width:
        width += 4
    return width, starts


def _pack(lengths: np.ndarray, width: int) -> np.ndarray:
    """Where each text starts, counted through rows of ``width``: longest first, each in the first row with room."""
    starts, used = np.zeros_like(lengths), np.zeros_like(lengths)
    for index in np.argsort(-lengths, kind="stable"):
        row = (used + lengths[index] <= width).argmax()
        starts[index] = row * width + used[row]
        used[row] += lengths[index]
    return starts
