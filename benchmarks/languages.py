"""How often a first import of a few rows gets the right language, and how often a wrong one.

    python benchmarks/languages.py DATA

Each cell is of 300 draws. "Right" for English means that the default locale stays.
The thresholds were chosen on MASSIVE and HINT3 v1. HINT3 has a few rows in Hindi, which count as English here.
"""

import argparse
import json
import random
from pathlib import Path

from common import DOMAINS, heading, percent, read, row, topv2

from raf_core.data.examples import Example
from raf_workspace.data.languages import foreign_language, own_words

SIZES, DRAWS = (1, 2, 5, 30), 300


def sets(data):
    yield "TOPv2", "", read(*(topv2(data, domain, "eval") for domain in DOMAINS))
    yield "HINT3", "", read(*sorted(data.glob("hint3/v2/*.csv")))
    questions = [entry["question"] for entry in json.loads((data / "mtop/six_languages_dev.json").read_bytes())]
    for code in questions[0]:
        yield f"MTOP {code}", code.replace("en", ""), [Example(each[code]) for each in questions if each.get(code)]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    heading("Right / wrong, by rows imported", *SIZES)
    for name, language, rows in sets(parser.parse_args().data):
        draw, cells = random.Random(0).sample, []
        for size in SIZES:
            found = [foreign_language(own_words(draw(rows, size), [])) for _ in range(DRAWS)]
            wrong = sum(code not in ("", language) for code in found)
            cells.append(f"{percent(found.count(language) / DRAWS)} / {percent(wrong / DRAWS)}")
        row(name, *cells)


if __name__ == "__main__":
    main()
