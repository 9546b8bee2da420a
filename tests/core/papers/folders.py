"""Opening and packaging the papers' scorers, without the stages that ``Parser`` puts around them."""

from pkgutil import resolve_name

from raf_core.config import Config
from raf_core.pipeline.model_folder import read_config, read_model_folder, write_model_folder
from raf_core.recipes import RECIPES


def open_scorer(folder, config=None):
    manifest, bank = read_model_folder(folder)
    load = resolve_name(RECIPES[manifest.recipe].engines[manifest.engine])
    return load(folder, manifest, bank, config or read_config(folder, manifest), None)


def packaged(scorer, folder, int8=False):
    write_model_folder(folder, scorer.export(folder, int8), scorer.bank, Config())
    return open_scorer(folder)


def predict(scorer, rows, **options):
    return scorer.predict([row.text for row in rows], [row.gold for row in rows], **options)
