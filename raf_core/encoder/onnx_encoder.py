"""A frozen encoder on ONNX Runtime."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from raf_core.encoder.features import FeatureCache, Features, split_features, token_inputs
from raf_core.encoder.runtime import ENCODER, Graph, batch_tokens, open_tokenizer
from raf_core.progress import OnProgress, Progress, ignore_progress

_CHUNK = 256
_TOKENS_A_CALL = 20  # Another call of the graph costs about as much as this much padding.


class OnnxEncoder:
    """``folder`` holds the graph and the tokenizer. Features are in half precision, cached or not."""

    def __init__(self, folder: Path, *, int8: bool = False, cache: FeatureCache | None = None, name: str = "") -> None:
        self.folder, self.cache, self.name = folder, cache, name
        self._graph, self.tokenizer = Graph(folder, ENCODER), open_tokenizer(folder)
        self._batch_tokens = batch_tokens(int8)

    def encode(self, texts: Sequence[str], on_progress: OnProgress = ignore_progress) -> list[Features]:
        # One utterance is someone waiting for an answer, whom the disk would only hold up.
        cache = self.cache if len(texts) > 1 else None
        features = cache.get(texts) if cache else {}
        missing = sorted(set(texts) - features.keys(), key=lambda text: (-len(text), text))
        for first in range(0, len(missing), _CHUNK):
            on_progress(Progress("Encoding utterances", first, len(missing)))
            fresh = self._run(missing[first : first + _CHUNK])
            features |= fresh
            if cache:
                cache.put(fresh)
        return [features[text] for text in texts]

    def _run(self, texts: list[str]) -> dict[str, Features]:
        encodings = {text: self.tokenizer.encode(text) for text in texts}
        waiting = sorted(texts, key=lambda text: -len(encodings[text]))
        features: dict[str, Features] = {}
        while waiting:
            length = max(len(encodings[waiting[0]]), 1)
            fitting = waiting[: max(self._batch_tokens // length, 1)]
            padding = ((length - len(encodings[text])) * (len(fitting) - at) for at, text in enumerate(fitting))
            size = next((at for at, tokens in enumerate(padding) if tokens > _TOKENS_A_CALL), len(fitting))
            batch, waiting = waiting[:size], waiting[size:]
            tokens = [encodings[text] for text in batch]
            outputs = (output.astype("<f2") for output in self._graph(*token_inputs(tokens, (len(batch), length))))
            features.update(zip(batch, split_features(tokens, *outputs), strict=True))
        return features
