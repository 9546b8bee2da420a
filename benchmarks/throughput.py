"""Rows trained a second, beside a plain Transformers loop on the same encoder, rows, batch size and precision.

python benchmarks/throughput.py DATA [--preset roberta-base] [--steps 200] [--domain reminder]

It runs on the GPU if there is one. The plain loop shuffles, pads each batch to its longest row, and trains a linear
layer for the intent and one for BIO tags: less work than any recipe, of which finetune also encodes scenarios.
The tuned recipe always has dropout off and embeddings frozen, and is timed while it trains the encoder.
"""

import argparse
import tempfile
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from statistics import median

import torch
from common import heading, read, row, sample, topv2
from torch.nn.functional import cross_entropy

from raf_core.data.bank import build_bank
from raf_core.errors import Cancelled
from raf_core.recipes import RECIPES, train
from raf_core.training.devices import best_device, device_name, has_fast_bf16
from raf_core.training.request import TrainingRequest
from raf_core.training.transformer import load_pretrained

WARM_UP = 5


def plain_loop(rows, encoder, size, steps, whole):
    """The time at which each step ended."""
    device, (model, tokenizer) = best_device(), load_pretrained(encoder)
    model.get_input_embeddings().requires_grad_(whole)
    labels = {label: number for number, label in enumerate({node.label for r in rows for node in r.gold.walk()})}
    heads = torch.nn.Linear(model.config.hidden_size, 3 * len(labels) + 1)
    parameters = [p for part in (model, heads) for p in part.to(device).parameters() if p.requires_grad]
    optimizer = torch.optim.AdamW(parameters, 2e-5, fused=True)
    model.train(whole)  # Only dropout differs between the modes.

    def prepared(example):
        tokens = tokenizer(example.text, return_offsets_mapping=True)
        tags = [0] * len(tokens.input_ids)
        for leaf in example.gold.leaves():
            for place, (start, end) in enumerate(tokens.offset_mapping):
                if start < end and (leaf.start or 0) < end and start < (leaf.end or 0):
                    tags[place] = 1 + 2 * labels[leaf.label] + (start > leaf.start)
        return torch.tensor(tokens.input_ids), torch.tensor(tags), labels[example.gold.label]

    loader = torch.utils.data.DataLoader(list(map(prepared, rows)), size, True, collate_fn=list, drop_last=True)
    stamps = []
    while len(stamps) < steps:
        for batch in loader:
            ids, tags, intents = zip(*batch, strict=True)
            ids = torch.nn.utils.rnn.pad_sequence(ids, True, tokenizer.pad_token_id).to(device)
            tags = torch.nn.utils.rnn.pad_sequence(tags, True, -100).to(device)
            with torch.autocast(device.type, torch.bfloat16, enabled=has_fast_bf16(device)):
                logits = heads(model(ids, attention_mask=tags >= 0).last_hidden_state)
                loss = cross_entropy(logits[:, 0, : len(labels)], torch.tensor(intents, device=device))
                loss += cross_entropy(logits[..., len(labels) :].transpose(1, 2), tags)
            loss.backward()
            torch.nn.utils.clip_grad_norm_(parameters, 1)
            optimizer.step()
            optimizer.zero_grad()
            loss.item()
            stamps.append(time.perf_counter())
            if len(stamps) == steps:
                break
    return stamps


def recipe_loop(rows, recipe, preset, size, steps, whole):
    stamps = []

    def stamp(progress):
        if progress.stage.startswith("Training the encoder" if recipe == "tuned" else "Training"):
            stamps.append(time.perf_counter())
        if len(stamps) == steps:
            raise Cancelled

    settings = {"batch_size": size, "epochs": steps, "encoder_dropout": whole, "train_embeddings": whole, "r3f": 0}
    settings |= {"r3f_length": 0} if recipe == "span-pointer" else {}
    request = TrainingRequest(rows, [], build_bank(rows), recipe, preset, settings=settings)
    if recipe == "tuned":
        settings = {"batch_size": size, "epochs": 0.01, "tuning_epochs": steps}
        request = replace(request, preset=None, encoder=RECIPES["finetune"].preset(preset).encoder, settings=settings)
    with tempfile.TemporaryDirectory() as folder, suppress(Cancelled):
        train(request, Path(folder), stamp)
    return stamps


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--preset", default=RECIPES["finetune"].default_preset(best_device().type != "cpu"))
    parser.add_argument("--steps", type=int, default=20 if best_device().type == "cpu" else 200)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--domain", default="reminder")
    options = parser.parse_args()
    preset, steps = RECIPES["finetune"].preset(options.preset), WARM_UP + options.steps
    size = preset.settings.batch_size
    rows = sample(read(topv2(options.data, options.domain, "train")), size * steps)

    def rate(stamps):
        return size * options.steps / (stamps[-1] - stamps[WARM_UP - 1])

    print(f"{preset.encoder} on {device_name(best_device())}, {size} rows of {options.domain} a step.")
    heading("Encoder", "Plain loop", "`span-pointer`", "`finetune`", "`tuned`")
    for title, whole in (("Dropout on, embeddings trained", True), ("Dropout off, embeddings frozen", False)):
        recipes = ("span-pointer", "finetune", *["tuned"] * (not whole))
        rounds = [
            [rate(plain_loop(rows, preset.encoder, size, steps, whole))]
            + [rate(recipe_loop(rows, r, options.preset, size, steps, whole)) for r in recipes]
            for _ in range(options.repeats)
        ]
        plain, *ours = map(median, zip(*rounds, strict=True))
        row(title, f"{plain:,.0f}", *(f"{speed:,.0f} ({speed / plain:.2f}×)" for speed in ours))


if __name__ == "__main__":
    main()
