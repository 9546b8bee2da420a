"""A label keeps its place in the palette."""

from raf_core.data.examples import make_example
from raf_workspace.data.edits import add_examples, delete_examples
from raf_workspace.data.examples import ExampleFilter, example_ids
from raf_workspace.maps.colours import Colours


def test_no_edit_and_no_other_process_changes_a_place(filled):
    names = "IN:GET_WEATHER", "IN:GET_DIRECTIONS", "IN:CALL", "[IN:GET_WEATHER [SL:LOCATION ] ]"
    before = list(map(Colours(filled).place, names))
    delete_examples(filled, example_ids(filled, ExampleFilter(label="IN:GET_DIRECTIONS")))
    add_examples(filled, [make_example(f"stop {number}", "[IN:ABORT ]") for number in range(99)])
    later = Colours(filled)
    new = later.place("IN:ABORT")
    assert list(map(later.place, names)) == before
    assert len({*before, new}) == 5
    assert later.place("[IN:ABORT ]") == new
