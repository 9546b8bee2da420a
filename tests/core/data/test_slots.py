import pytest

from raf_core.data.slots import SlotSpec, check_pattern, check_phrase, check_type
from raf_core.errors import KnowledgeError, PatternError


@pytest.mark.parametrize(
    ("pattern", "position", "problem"),
    [
        (r"\d{3}(ab", 8, r"missing \)"),
        (r"ab)", 2, "unbalanced"),
        (r"\d*", 0, "empty text"),
        (r"(a{1000}){1000}", 10, "repeats too often"),
        ("(?x)((a{1000})#\n{1000})#\n{1000}", 26, "repeats too often"),
        ("((a{999})(?#x){999}){1000}", 21, "repeats too often"),
        ("(?x)(a{1 000}){1 000}", 15, "repeats too often"),
        ("(" * 25 + "a" + ")+" * 25, 0, "repeats too often"),
        ("(" * 900 + "a" + ")" * 900, 0, "not a usable"),
        ("a" * 3000, 2000, "longer than"),
    ],
    ids=range(10),
)
def test_a_bad_pattern_is_refused_at_its_place(pattern, position, problem):
    with pytest.raises(PatternError, match=problem) as error:
        check_pattern(pattern)
    assert error.value.position == position


CARD = r"(\d){4} (\d){4} (\d){4} (\d){4}|(\d){4} (\d){6} (\d){5}"


@pytest.mark.parametrize(
    "pattern",
    [
        "",
        CARD,
        r"(?x) \d{3} - \d{4}",
        r"(?V1)[\p{L}--[a-c]]{2}",
        r"^\d{5}$",
        r"(?i)[a-z]{2}-\d+",
        r"(\d{4} ){3}\d{4}",
        r"\d+\$",
    ],
)
def test_a_good_pattern_is_kept_as_typed(pattern):
    assert check_pattern(pattern) == pattern


def test_a_phrase_is_tidied_or_refused():
    assert check_phrase("  New\u00a0 York\r") == "New York"
    for phrase in (" ", "a\x00b", "a\ud800", "x" * 301):
        with pytest.raises(KnowledgeError):
            check_phrase(phrase)


def test_an_unknown_type_names_the_known_ones():
    with pytest.raises(KnowledgeError, match="number, datetime"):
        check_type("date")


def test_equal_specs_share_a_hash():
    assert len({SlotSpec(phrases={"a": "1", "b": "2"}), SlotSpec(phrases={"b": "2", "a": "1"}), SlotSpec()}) == 2
