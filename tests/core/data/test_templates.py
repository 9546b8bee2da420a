import pytest

from raf_core.data.templates import check_template, rename_slots, template_slots
from raf_core.errors import TemplateError


@pytest.mark.parametrize(
    ("template", "position"),
    [
        ("(book|reserve a table", 0),
        ("book [a table) now", 13),
        ("book a table]", 12),
        ("for {people", 4),
        ("for {} now", 4),
        ("for people}", 10),
        ("book (|) it", 5),
        ("<> you", 0),
        ("go <on=>", 3),
        ("to {9..1:n}", 3),
        ("(a|b;c)", 4),
        ("ends in \\", 8),
        ("a\x00", 1),
        ("  ", 0),
        ("(" + ";".join("a" * 100) + ")", 40),
        ("(" * 30 + "a" + ")" * 30, 20),
    ],
)
def test_a_bad_template_is_refused_at_its_place(template, position):
    with pytest.raises(TemplateError) as error:
        check_template(template)
    assert error.value.position == position


def test_slots_keep_their_roles_and_can_be_renamed():
    template = r"from {city:from} [to { SL:city:to }] \{plain\} {city:from}"
    assert template_slots(template) == ("SL:city:from", "SL:city:to")
    assert rename_slots(template, {"SL:city:to": "SL:a}b"}) == r"from {city:from} [to {a\}b}] \{plain\} {city:from}"
