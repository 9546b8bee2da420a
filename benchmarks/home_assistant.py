"""Home Assistant's own tests, after importing its sentences, beside hassil.

python benchmarks/home_assistant.py DATA accuracy   the tests as written, with a greeting, and with a typo
python benchmarks/home_assistant.py DATA speed      a parse with and without templates; run it alone

For another language, name a copy of the repository: --repository PATH --language de.
"""

import argparse
import json
import random
import re
import shutil
import tempfile
import time
from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path
from statistics import median

import yaml
from common import heading, live, percent, row, sample
from hassil import Intents, TextSlotList, recognize_best

from raf_core.knowledge.phrasings import generate_examples
from raf_workspace import Workspace
from raf_workspace.data.bank import read_bank
from raf_workspace.live.parser import live_parser
from raf_workspace.storage.store import Store

# Model-written. For another language, give --greeting.
GREETINGS = {
    "en": ("hi", "hello there,", "hey", "good morning,", "hey assistant,", "good evening", "ok so", "hiya,"),
    "de": ("hallo", "guten Morgen,", "hey", "moin,", "guten Abend", "hallo Assistent,"),
    "es": ("hola", "buenos días,", "oye", "buenas tardes,", "hola asistente,"),
    "fr": ("salut", "bonjour,", "bonsoir", "coucou,", "salut assistant,"),
    "nl": ("hoi", "hallo,", "goedemorgen,", "hé", "goedenavond"),
}


def load(*paths):
    """The files' mappings as one."""
    documents = [yaml.safe_load(path.read_text(encoding="utf-8")) for path in paths if path.exists()]
    merged = {}
    for key, value in (item for document in documents for item in document.items()):
        merged[key] = merged.get(key, {}) | value if isinstance(value, dict) else value
    return merged


def read_tests(root, language):
    """Each test as (text, intent, slots), and the names that any of them lists, as hassil takes them."""
    tests, names = [], {"name": {}, "area": {}, "floor": {}}
    for path in sorted(root.glob(f"tests/{language}/*/*.yaml")):
        file = load(path)
        tests += [(text, path.parent.name, it.get("slots", {})) for it in file["tests"] for text in it["sentences"]]
        for slot, key in (("name", "entities"), ("area", "areas"), ("floor", "floors")):
            for thing in file.get(key, ()):
                names[slot][thing["name"], thing.get("domain")] = None
    values = {slot: [(n, n, {"domain": d} if d else {}) for n, d in listed] for slot, listed in names.items()}
    return tests, {slot: TextSlotList.from_tuples(listed, name=slot) for slot, listed in values.items()}


def hassil_intents(root, language):
    """The sentences as Home Assistant compiles them: a name's domain and the speaker's room are contexts."""
    patterns = ("lists/*.yaml", f"lists/{language}/*.yaml", f"rules/{language}/*.yaml", f"sentences/{language}/*.yaml")
    shared, schema = load(*(path for it in patterns for path in sorted(root.glob(it)))), load(root / "intents.yaml")
    intents = defaultdict(lambda: {"data": []})
    for path in sorted(root.glob(f"sentences/{language}/*/*.yaml")):
        combination = schema.get(path.parent.name, {}).get("slot_combinations", {}).get(path.stem, {})
        for block in load(path)["data"]:
            context, slots = block.setdefault("requires_context", {}), block.setdefault("slots", {})
            if domains := block.pop("name_domains", None):
                context["domain"] = combination["name_domain_groups"][domains] if isinstance(domains, str) else domains
            if "inferred_domain" in block:
                slots["domain"] = block["inferred_domain"]
            if combination.get("context_area"):
                context["area"] = {"slot": True}
            intents[path.parent.name]["data"].append(block)
    return Intents.from_dict(shared | {"language": language, "intents": intents})


def is_right(test, intent, slots):
    """``slots`` has each slot's values. A test may allow several."""

    def keys(values):
        return {
            it.casefold() if isinstance(it, str) else it for it in (values if isinstance(values, list) else [values])
        }

    return intent == test[1] and all(keys(slots.get(name, [])) & keys(value) for name, value in test[2].items())


def call_of(parse):
    slots = defaultdict(list)
    for leaf in parse.frame.leaves() if parse.frame else ():
        slots[leaf.label[3:]].append(leaf.text_in(parse.text) if leaf.value is None else leaf.value)
    return parse.frame and parse.frame.label[3:], dict(slots)


def with_typo(text, free_texts, chance):
    """One letter dropped, doubled, swapped or replaced, in a word of four or more outside any free text."""
    words = [it for it in re.finditer(r"[^\W\d_]{4,}", text) if not any(it[0] in free for free in free_texts)]
    if not words:
        return None
    word = chance.choice(words)
    at = chance.randrange(word.start() + 1, word.end())
    letter, other = text[at], chance.choice(sorted({it for it in text.lower() if it.isalpha()}))
    typos = [text[:at] + new + text[at + 1 :] for new in ("", letter * 2, other)]
    typos.append(text[: at - 1] + letter + text[at - 1] + text[at + 1 :])
    return chance.choice([typo for typo in typos if typo.lower() != text.lower()])


def accuracy(options, root, store):
    tests, names = read_tests(root, options.language)
    tests, chance, intents = (
        sample(tests, options.rows),
        random.Random(options.seed),
        hassil_intents(root, options.language),
    )
    parser, greetings = live_parser(store), options.greeting or GREETINGS.get(options.language.partition("-")[0], ())

    def recognised(text):
        return recognize_best(text, intents, slot_lists=names, intent_context={"area": "here"}, best_slot_name="name")

    def free_texts(text):
        result = recognised(text)
        return [entity.text for entity in result.entities_list if entity.is_wildcard] if result else []

    variants = {
        "As written": [test[0] for test in tests],
        "With a greeting": [greetings and f"{chance.choice(greetings)} {test[0]}" for test in tests],
        "With a typo": [with_typo(test[0], free_texts(test[0]), chance) for test in tests],
    }
    heading("Tests", "Rows", "Workbench", "hassil", "Commonest call", "Wrong at 0.9 or more")
    for title, texts in variants.items():
        if not (asked := [(test, text) for test, text in zip(tests, texts, strict=True) if text]):
            continue
        ours = theirs = sure_and_wrong = 0
        for (test, text), parse in zip(asked, parser.parse_many(text for _, text in asked), strict=True):
            result = recognised(text)
            theirs += bool(result) and is_right(
                test, result.intent.name, {k: v.value for k, v in result.entities.items()}
            )
            ours += (right := is_right(test, *call_of(parse)))
            sure_and_wrong += not right and bool(parse.frame) and parse.confidence >= 0.9
            if options.misses and not right:
                print(f"  {text!r} {test[1:]} -> {call_of(parse)} {parse.source} {parse.confidence:.2f}")
        commonest = max(Counter(json.dumps(test[1:], sort_keys=True) for test, _ in asked).values())
        row(title, len(asked), *(percent(it / len(asked)) for it in (ours, theirs, commonest)), sure_and_wrong)


def more_templates(bank, times):
    """Further copies of the templates, in each of which one word is spelled anew. They share all their other words."""

    def respelled(template, copy):
        words = [it for it in re.finditer(r"<[^>]*>|\{[^}]*\}|(\w{3,})", template) if it[1]]
        end = words[copy % len(words)].end() if words else 0
        return f"{template[:end]}q{chr(ord('a') + copy)}{' ' * (not end)}{template[end:]}"

    copies = [(intent, respelled(template, copy)) for copy in range(times - 1) for intent, template in bank.phrasings]
    return replace(bank, phrasings=(*bank.phrasings, *copies))


def speed(options, root, store):
    """Every parser has the same train rows, so that the one with no templates has as large a model as the others."""
    bank = read_bank(store)
    rows = [replace(example, meta=None) for example in generate_examples(bank)]
    parsers = {it: live(rows, (it and more_templates(bank, it)) or replace(bank, phrasings=())) for it in (0, 1, 10)}
    tests = [test[0] for test in sample(read_tests(root, options.language)[0], options.rows or 200)]
    chance = random.Random(options.seed)
    # The same words in another order pass the index, so they are the slowest to rule out.
    shuffled = [" ".join(chance.sample(text.split(), len(text.split()))) for text in tests]
    groups = {
        "Matched": [parse.text for parse in parsers[1].parse_many(tests) if parse.source == "phrasing"],
        "Unmatched": [parse.text for parse in parsers[1].parse_many(shuffled) if parse.source == "model"],
    }
    heading("Utterances", "Rows", "Templates", "Median ms", "Mean ms", "Mean, against none")
    for title, texts in groups.items():
        times = defaultdict(list)
        for text in texts:
            for size, parser in chance.sample(list(parsers.items()), len(parsers)):
                began = time.process_time()
                parser.parse(text)
                times[size].append(1000 * (time.process_time() - began))
        for size, parser in parsers.items():
            figures = median(times[size]), sum(times[size]) / len(texts), sum(times[size]) / sum(times[0])
            row(title, len(texts), len(parser.bank.phrasings), *(f"{figure:.2f}" for figure in figures))


def main():
    parts = {"accuracy": accuracy, "speed": speed}
    arguments = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    arguments.add_argument("data", type=Path)
    arguments.add_argument("part", choices=parts, nargs="?", default="accuracy")
    arguments.add_argument("--repository", type=Path, help="a folder or zip; else formats/home_assistant_en.zip")
    arguments.add_argument("--language", default="en")
    arguments.add_argument("--greeting", action="append")
    arguments.add_argument("--rows", type=int, default=0, help="a sample of the tests")
    arguments.add_argument("--seed", type=int, default=0)
    arguments.add_argument("--misses", action="store_true", help="list them")
    options = arguments.parse_args()
    source = options.repository or options.data / "formats" / "home_assistant_en.zip"
    with tempfile.TemporaryDirectory() as scratch:
        folder, unpacked = Path(scratch, "workspace"), Path(scratch, "repository")
        if source.is_file():
            shutil.unpack_archive(source, unpacked)
        root = next((source if source.is_dir() else unpacked).rglob("sentences")).parent
        paths = [root / name for name in ("intents.yaml", "sentences", "rules", "lists", "tests")]
        Workspace.open(folder).import_files(*filter(Path.exists, paths), language=options.language)
        parts[options.part](options, root, Store.open(folder))


if __name__ == "__main__":
    main()
