"""The live parser's reasons for a parse that it made without having seen the utterance."""

from __future__ import annotations

from raf_core.data.examples import text_key
from raf_core.model.scorer import learn
from raf_core.model.ridge.reasons import Explanation
from raf_workspace.live.parser import live_engine
from raf_workspace.storage.store import Store


def explain_held_out(store: Store, text: str) -> Explanation:
    """Rows with this text are left out, or they would be the main reason for their own frames."""
    engine, key = live_engine(store), text_key(text)
    others = [row for row in engine.fit.rows if text_key(row.text) != key]
    if len(others) < len(engine.fit.rows):
        engine = learn(others, engine.bank, engine.model.encoder, engine)
    return engine.explain(text)
