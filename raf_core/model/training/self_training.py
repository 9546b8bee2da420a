"""Self-training: the ridge parses unlabelled utterances, and a head learns from its surest parses.

Only the head's weights come of them. The ridge keeps a vector of each word that it learns from, so it never sees them.
"""

from __future__ import annotations

from collections import defaultdict

from raf_core.config import Config
from raf_core.data.editing import as_annotation
from raf_core.data.examples import Example, text_key
from raf_core.encoder.features import Encoder
from raf_core.model.fitting import fit_model
from raf_core.model.ridge.instances import rank
from raf_core.pipeline.decide import DEFAULT_THRESHOLD, is_declined
from raf_core.pipeline.predictions import Prediction
from raf_core.progress import OnProgress, Progress
from raf_core.training.request import TrainingRequest

_CHUNK = 100


def pseudo_labelled(
    request: TrainingRequest, most: int, share: float, encoder: Encoder, on_progress: OnProgress
) -> list[Example]:
    """The surest ``share`` of each intent's parses, of at most so many utterances. Declined ones are left out.

    Taking the surest of all would teach only the intents that the ridge already knows best.
    """
    labelled = {text_key(row.text) for row in (*request.train, *request.eval)}
    distinct = {text_key(text): text for text in sorted(request.unlabelled) if text_key(text) not in labelled}
    if not (texts := sorted(distinct.values(), key=lambda text: rank("unlabelled", text))[:most]):
        return []
    teacher, _ = fit_model(request.train, request.bank, Config(), encoder, on_progress=on_progress)
    by_intent: defaultdict[str, list[Prediction]] = defaultdict(list)
    for first in range(0, len(texts), _CHUNK):
        on_progress(Progress("Parsing the inbox", first, len(texts)))
        for prediction in teacher.predict(texts[first : first + _CHUNK]):
            if prediction.frame and not is_declined(prediction, request.bank, DEFAULT_THRESHOLD):
                by_intent[prediction.frame.label].append(prediction)
    ranked = (sorted(own, key=lambda each: -each.confidence) for own in by_intent.values())
    surest = (each for own in ranked for each in own[: round(share * len(own))])
    return [Example(each.text, as_annotation(each.candidates[0].frame)) for each in surest]
