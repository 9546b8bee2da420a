import pytest

from raf_core.data.editing import carry_over
from raf_core.data.frames import Frame
from raf_core.data.notation import read_frame

TEXT = "swap five for six"
OLD = Frame(
    "IN:SWAP",
    (Frame("SL:N", start=5, end=9, value=5), Frame("SL:N", start=14, end=17, value=6, meta={"role": "new"})),
    meta={"id": 1},
)


@pytest.mark.parametrize(
    ("brackets", "values"),
    [
        ("[IN:OTHER [SL:N five ] [SL:N six ] ]", [5, 6]),
        ("[IN:SWAP [SL:N six ] ]", [6]),
        ("[IN:SWAP [SL:RENAMED five ] [SL:N for six ] ]", [5, 6]),
        ("[IN:SWAP [SL:VERB swap ] [SL:N five ] ]", [None, 5]),
    ],
)
def test_values_follow_their_slots(brackets, values):
    frame = carry_over(OLD, read_frame(brackets, TEXT))
    assert [leaf.value for leaf in frame.leaves()] == values
    assert [leaf.meta for leaf in frame.leaves()] == [{"role": "new"} if value == 6 else None for value in values]
    assert frame.meta == {"id": 1}
