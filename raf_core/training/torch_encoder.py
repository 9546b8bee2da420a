"""Running a frozen encoder, once for each text."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import torch
from tokenizers import Encoding, Tokenizer
from torch import Tensor, nn
from torch.nn import functional

from raf_core.errors import RafError
from raf_core.encoder.features import FeatureCache, Features, split_features, token_inputs
from raf_core.encoder.bert import open_bert
from raf_core.training.devices import best_device, has_fast_bf16
from raf_core.encoder.hub import cannot_load, encoder_folder, first_line, load_pretrained
from raf_core.encoder.graphs import copy_encoder, fingerprint
from raf_core.progress import OnProgress, Progress, ignore_progress

_BATCH_TOKENS = {"cpu": 384, "gpu": 8192}
_MAX_TOKENS = 512
_CHUNK = 1024


class Featuriser(nn.Module):
    """Maps ``ids`` and ``mask`` to token features ``[batch, tokens, 3 * width]`` and unit sentence vectors."""

    def __init__(self, body: nn.Module) -> None:
        super().__init__()
        self.body = body

    def forward(self, ids: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        layers = self.body(ids, mask)
        return token_features(layers), sentence_features(layers[-1], mask)


def token_features(layers: Sequence[Tensor]) -> Tensor:
    kept = (layers[0], layers[len(layers) // 2], layers[-1])
    return torch.cat([functional.layer_norm(layer.float(), [int(layer.shape[-1])]) for layer in kept], dim=-1)


def sentence_features(last_layer: Tensor, mask: Tensor) -> Tensor:
    return functional.normalize((last_layer.float() * mask[..., None]).sum(1), dim=-1)


class _Pretrained(nn.Module):
    def __init__(self, model: Any, precision: torch.dtype) -> None:
        super().__init__()
        self.model, self.precision = model.eval(), precision

    def forward(self, ids: Tensor, mask: Tensor) -> Sequence[Tensor]:
        with torch.autocast(ids.device.type, torch.bfloat16, enabled=self.precision == torch.bfloat16):
            layers: Sequence[Tensor] = self.model(ids, attention_mask=mask, output_hidden_states=True).hidden_states
        return layers


def open_featuriser(name: str, precision: torch.dtype) -> tuple[Featuriser, Tokenizer]:
    """An encoder on the CPU, and its tokenizer, which truncates to what the encoder can take."""
    folder = encoder_folder(name)
    try:
        if bert := open_bert(folder, precision):
            tokenizer, limit = Tokenizer.from_file(str(folder / "tokenizer.json")), bert.max_tokens
            featuriser = Featuriser(bert)
        else:
            model, wrapper = load_pretrained(name)
            tokenizer = wrapper.backend_tokenizer
            limit = getattr(model.config, "max_position_embeddings", _MAX_TOKENS) - 2
            featuriser = Featuriser(_Pretrained(model, precision))
        tokenizer.no_padding()
        tokenizer.enable_truncation(min(limit, _MAX_TOKENS) // 4 * 4)
        trial = torch.tensor([tokenizer.encode("hello").ids])
        with torch.no_grad():
            featuriser(trial, torch.ones_like(trial))
    except RafError:
        raise
    except Exception as error:
        raise cannot_load(name, first_line(error)) from error
    return featuriser.eval(), tokenizer


@lru_cache(maxsize=2)
def _loaded(name: str, fingerprint: str, device: torch.device) -> tuple[Featuriser, Tokenizer]:
    featuriser, tokenizer = open_featuriser(name, torch.bfloat16 if has_fast_bf16(device) else torch.float32)
    return featuriser.to(device), tokenizer


class FrozenEncoder:
    """Features of texts, from the cache where it has them. The weights are loaded only when a text is new."""

    def __init__(self, name: str, cache: Path | None = None) -> None:
        self.name, self.device = name, best_device()
        self.cache = FeatureCache(cache / f"features-{self.fingerprint}.sqlite") if cache else None

    @cached_property
    def fingerprint(self) -> str:
        return fingerprint(self.name)

    @property
    def tokenizer(self) -> Tokenizer:
        return self._model[1]

    def stream(self, texts: Sequence[str], on_progress: OnProgress = ignore_progress) -> Iterator[tuple[int, Features]]:
        """Each text's index and features, in no set order, holding few in memory.

        Every batch of a given token length has one shape, so a text's features do not depend on the texts
        beside it, nor therefore on what was cached.
        """
        places: defaultdict[str, list[int]] = defaultdict(list)
        for index, text in enumerate(texts):
            places[text].append(index)
        distinct, missing = list(places), []
        for first in range(0, len(distinct), _CHUNK):
            if len(distinct) > _CHUNK:
                on_progress(Progress("Reading cached features", first, len(distinct)))
            chunk = distinct[first : first + _CHUNK]
            stored = self.cache.get(chunk) if self.cache else {}
            missing += [text for text in chunk if text not in stored]
            yield from ((index, features) for text, features in stored.items() for index in places[text])
        fresh: dict[str, Features] = {}
        done = 0
        for batch, shape in self._batches(missing):
            on_progress(Progress("Encoding utterances", done, len(missing)))
            fresh.update(zip(batch, self._run(list(batch.values()), shape), strict=True))
            done += len(batch)
            if len(fresh) >= _CHUNK // 2 or done == len(missing):
                if self.cache:
                    self.cache.put(fresh)
                yield from ((index, features) for text, features in fresh.items() for index in places[text])
                fresh = {}

    def encode(self, texts: Sequence[str], on_progress: OnProgress = ignore_progress) -> list[Features]:
        """The features of a few hundred texts, in order."""
        if len(texts) == 1:
            # One utterance is someone waiting for an answer: no padding to a full batch, and so no caching.
            if self.cache and (stored := self.cache.get(texts)):
                return list(stored.values())
            encoding = self.tokenizer.encode(texts[0])
            return self._run([encoding], (1, max(len(encoding), 1)))
        features = dict(self.stream(texts, on_progress))
        return [features[index] for index in range(len(texts))]

    def export(self, folder: Path, int8: bool) -> None:
        """Put the encoder's graph and tokenizer in a package's folder."""
        copy_encoder(self.name, folder, int8)

    @property
    def _model(self) -> tuple[Featuriser, Tokenizer]:
        return _loaded(self.name, self.fingerprint, self.device)

    def _batches(self, texts: list[str]) -> Iterator[tuple[dict[str, Encoding], tuple[int, int]]]:
        budget = _BATCH_TOKENS["cpu" if self.device.type == "cpu" else "gpu"]
        waiting: defaultdict[tuple[int, int], dict[str, Encoding]] = defaultdict(dict)
        for text in texts:
            encoding = self.tokenizer.encode(text)
            step = 2 if len(encoding) <= 16 else 4
            length = max(-(-len(encoding) // step), 1) * step
            shape = max(budget // length, 1), length
            waiting[shape][text] = encoding
            if len(waiting[shape]) == shape[0]:
                yield waiting.pop(shape), shape
        yield from ((batch, shape) for shape, batch in waiting.items())

    def _run(self, encodings: list[Encoding], shape: tuple[int, int]) -> list[Features]:
        inputs = (torch.from_numpy(array).to(self.device) for array in token_inputs(encodings, shape))
        with torch.no_grad():
            return split_features(encodings, *(output.half().cpu().numpy() for output in self._model[0](*inputs)))
