"""Which pretrained encoder suits a language, in each of two sizes."""

from __future__ import annotations

from raf_core.data.locales import language_of
from raf_core.encoder.hub import DEFAULT_ENCODER

FAST, ACCURATE = "fast", "accurate"
SIZES = {FAST: "Fast", ACCURATE: "More accurate, slower"}
ENGLISH = {FAST: DEFAULT_ENCODER, ACCURATE: "sentence-transformers/all-mpnet-base-v2"}
MULTILINGUAL = {
    FAST: "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    ACCURATE: "sentence-transformers/paraphrase-multilingual-mpnet-base-v2",
}


def encoder_for(locale: str, size: str) -> str:
    return (ENGLISH if language_of(locale) == "en" else MULTILINGUAL)[size]


def is_offered(encoder: str) -> bool:
    """Whether some language and size lead to this encoder."""
    return encoder in (*ENGLISH.values(), *MULTILINGUAL.values())
