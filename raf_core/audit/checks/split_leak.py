"""Eval and test rows whose text is also in train, so that scores on them measure memory."""

from collections.abc import Iterator, Sequence

from raf_core.audit.findings import Edit, Finding, Fix, Side, finding_key, severity
from raf_core.data.examples import Example, count_by_split, text_key
from raf_core.wording import plural

KIND = "split_leak"


def find(examples: Sequence[Example]) -> Iterator[Finding]:
    keyed = [(text_key(example.text), example) for example in examples]
    trained = {key for key, example in keyed if example.split == "train"}
    totals = count_by_split(examples)
    for split in ("test", "eval"):
        shared = trained & {key for key, example in keyed if example.split == split}
        if not shared:
            continue
        held_out, copies = (
            tuple(example for key, example in keyed if example.split == name and key in shared)
            for name in (split, "train")
        )
        leaked = count_by_split(held_out)[split]
        sides = (Side(f"In {split}", held_out), Side("The same texts in train", copies))
        fixes = (
            Fix(f"Delete them from {split}", tuple(Edit(example, None) for example in held_out)),
            Fix("Delete them from train", tuple(Edit(example, None) for example in copies)),
        )
        reason = (
            f"{leaked:,} of {plural(totals[split], f'{split} row')} also occur{'s' if leaked == 1 else ''} in train, "
            f"so {split} scores partly measure memory."
        )
        advice = f"Delete them from {split} or from train, unless your users really do repeat these requests."
        score = severity(0.3 + leaked / totals[split])
        yield Finding(KIND, finding_key(KIND, split), score, reason, advice, held_out + copies, fixes, sides)
