"""The papers' experiments, on raf_core alone. DATA is the folder with topv2/ and mtop/.

python benchmarks/papers.py DATA weather --recipe finetune --spis 25 [--set verify=false] [--split valid] [--keep DIR]
python benchmarks/papers.py DATA transfer [--source-rows 2000]
python benchmarks/papers.py DATA ablations
python benchmarks/papers.py DATA languages
python benchmarks/papers.py DATA table2 --processes 8 [--top FOLDER]

--keep saves the model, or scores the one already there, so that one training serves both valid and test.
"""

import argparse
import json
import tempfile
import time
from pathlib import Path
from statistics import mean

from common import SOURCE_DOMAINS, descriptions, read, sample, topv2

from raf_core import Parser, RafError
from raf_core.analysis.scoring import score
from raf_core.data.bank import build_bank
from raf_core.data.examples import make_example
from raf_core.recipes import train
from raf_core.training.request import TrainingRequest

# Each ablation's setting, and the change in EM that the paper reports for it (Tables 6 and 7).
ABLATIONS = {
    "no hard negatives": ({"negatives": "none"}, -3.34),
    "no identity masking": ({"identity_masking": False}, -1.16),
    "no scenario fusion": ({"fusion": False}, -0.77),
    "no handmade descriptions": ({"handmade": False}, +0.53),
}
TABLE_2 = {"roberta-base": {"TOPv2": 87.14, "TOP": 86.00}, "roberta-large": {"TOPv2": 87.52, "TOP": 86.14}}
TABLE_5 = {"en": 81.1, "es": 56.0, "fr": 54.9, "de": 40.1, "hi": 32.1, "th": 30.0}


def trained(request, keep=None):
    """The parser, and what training it took. The CPU time is this process's own."""
    wall, cpu = time.perf_counter(), time.process_time()
    with tempfile.TemporaryDirectory() as folder:
        result = train(request, keep or Path(folder))
        parser = Parser.load(keep or folder)
    cost = f"{time.process_time() - cpu:.0f} s CPU, {time.perf_counter() - wall:.0f} s wall, on {result.device}"
    return parser, f"{len(request.train):,} rows, {result.settings['epochs']} epochs, {cost}"


def scored(parser, examples):
    return score(examples, parser.predict(examples))


def summary(scores):
    measures = {"EM": "exact_match", "EM-S": "scenario_match", "top scenario": "recall_at_1"}
    measures |= {"EM given the scenario": "oracle_retrieval", "malformed": "malformed"}
    rates = [f"{name} {100 * scores.rate(key):.1f}" for name, key in measures.items() if scores.saw[key]]
    return f"n {scores.n:,}, {', '.join(rates)}"


def weather_request(data, spis, **options):
    rows, valid = (read(topv2(data, "weather", split, spis)) for split in ("train", "eval"))
    return TrainingRequest(rows, valid, build_bank(rows, descriptions=descriptions()), **options)


def weather(args):
    request = weather_request(args.data, args.spis, recipe=args.recipe, seed=args.seed, **options(args))
    is_kept = args.keep and Path(args.keep).exists()
    parser, cost = (
        (Parser.load(Path(args.keep)), "kept") if is_kept else trained(request, args.keep and Path(args.keep))
    )
    rows = request.eval if args.split == "valid" else read(args.data / "topv2" / f"weather_{args.split}.tsv")
    print(f"{args.recipe} {request.settings}, weather {args.spis} SPIS: {cost}", flush=True)
    print(f"  {args.split}: {summary(scored(parser, sample(rows, args.rows)))}")


def transfer(args):
    """`finetune` on a sample of the six source domains, and from there on weather."""
    rows, valid = (
        sample(read(*(topv2(args.data, domain, split) for domain in SOURCE_DOMAINS)), size)
        for split, size in (("train", args.source_rows), ("eval", 300))
    )
    test = sample(read(topv2(args.data, "weather", "test")), args.rows)
    with tempfile.TemporaryDirectory() as source:
        bank = build_bank(rows, descriptions=descriptions())
        _, cost = trained(TrainingRequest(rows, valid, bank, "finetune", **options(args)), Path(source))
        print(f"Source domains: {cost}", flush=True)
        request = weather_request(args.data, args.spis, recipe="finetune", parent=Path(source), **options(args))
        parser, cost = trained(request)
    print(f"weather {args.spis} SPIS: {cost}\n  test: {summary(scored(parser, test))}")


def ablations(args):
    """A short schedule without verification, which the paper lacks and which would hide retrieval's errors."""
    rows = sample(read(args.data / "topv2" / "weather_eval.tsv"), args.rows)
    base = {"epochs": args.epochs, "verify": False, **options(args)["settings"]}
    table = {}
    for name, (change, _) in {"full model": ({}, 0), **ABLATIONS}.items():
        table[name] = []
        for seed in range(args.seeds):
            request = weather_request(args.data, 25, recipe="finetune", preset="small", seed=seed)
            parser, cost = trained(
                TrainingRequest(**{**vars(request), "eval": [], "settings": base | change, "encoder": args.encoder})
            )
            scores = scored(parser, rows)
            table[name].append(100 * scores.exact_match)
            print(f"{name}, seed {seed}: {summary(scores)}; {cost}", flush=True)
    print("\n| Model | EM by seed | Mean | Change | Paper's change |\n|---|---|---|---|---|")
    for name, values in table.items():
        change = mean(values) - mean(table["full model"])
        changes = f"{change:+.1f} | {ABLATIONS[name][1]:+.2f}" if name in ABLATIONS else " | "
        print(f"| {name} | {', '.join(f'{value:.1f}' for value in values)} | {mean(values):.1f} | {changes} |")


def readable(pairs):
    """The examples of those (text, bracket form) pairs whose slots' words are in their text."""
    examples = []
    for text, frame in pairs:
        try:
            examples.append(make_example(text, frame))
        except RafError:
            continue
    return examples


def languages(args):
    """The six-language rows are MTOP's eval rows, so training sees no eval rows at all."""
    source = json.loads((args.data / "mtop" / "en_train.json").read_text(encoding="utf-8"))
    rows = sample(readable((row["original_sentence"], row["mtop_parsing"]) for row in source), args.train_rows)
    parser, cost = trained(TrainingRequest(rows, [], build_bank(rows), args.recipe, **options(args)))
    print(f"{args.recipe} on MTOP English: {cost}\n", flush=True)
    parallel = json.loads((args.data / "mtop" / "six_languages_dev.json").read_text(encoding="utf-8"))
    print("| Language | EM | EM-S | Unreadable rows, counted wrong | Paper's EM |\n|---|---|---|---|---|")
    for language, published in TABLE_5.items():
        rows = readable((row["question"][language], row["mr"]["slot_intent"][language]) for row in parallel)
        hit = score(rows, parser.predict([row.text for row in rows])).hit
        rates = (f"{100 * hit[measure] / len(parallel):.1f}" for measure in ("exact_match", "scenario_match"))
        print(f"| {language} | {' | '.join(rates)} | {len(parallel) - len(rows)} | {published} |", flush=True)


def table2(args):
    """As in the paper, the bank holds the scenarios of all three splits."""
    for name, folder in {"TOPv2": args.data / "topv2", "TOP": args.top}.items():
        if folder is None:
            print(f"{name}: not run. Give --top, a folder with its train.tsv, eval.tsv and test.tsv.")
            continue
        rows, valid, test = (
            sample(read(*sorted(folder.glob(f"*{split}.tsv"))), args.rows) for split in ("train", "eval", "test")
        )
        bank = build_bank(rows, {example.gold.scenario for example in [*valid, *test]}, descriptions())
        for preset in [args.preset] if args.preset else TABLE_2:
            chosen = options(args) | {"preset": preset, "checkpoints": args.checkpoints}
            parser, cost = trained(TrainingRequest(rows, valid, bank, "finetune", **chosen))
            published = TABLE_2.get(preset, {}).get(name, "none")
            print(f"{name}, {preset}: {summary(scored(parser, test))}; paper's EM {published}; {cost}", flush=True)


def options(args):
    settings = dict(pair.split("=", 1) for pair in args.set)
    return {"preset": args.preset, "encoder": args.encoder, "settings": settings, "processes": args.processes}


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    commands = parser.add_subparsers(required=True)

    def command(run, **flags):
        found = commands.add_parser(run.__name__)
        found.set_defaults(run=run)
        found.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
        for name, default in {"preset": None, "encoder": None, "processes": 1, **flags}.items():
            found.add_argument(
                f"--{name.replace('_', '-')}", default=default, type=str if default is None else type(default)
            )
        return found

    command(weather, recipe="finetune", spis=25, seed=0, split="test", rows=0, keep=None)
    command(transfer, spis=25, source_rows=2_000, rows=0)
    command(ablations, seeds=2, epochs=6, rows=600)
    command(
        languages, recipe="quick", train_rows=0, encoder="sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
    )
    command(table2, rows=0, checkpoints=Path("table2-checkpoints")).add_argument("--top", type=Path)
    args = parser.parse_args(arguments)
    try:
        args.run(args)
    except RafError as error:
        raise SystemExit(str(error)) from None


if __name__ == "__main__":
    main()
