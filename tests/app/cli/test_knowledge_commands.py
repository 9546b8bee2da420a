from pathlib import Path


def test_values_are_imported_listed_and_removed(raf):
    Path("cities.txt").write_text("Tromsø\nthe big apple\tNew York\nNYC\tNew York\n", encoding="utf-8")
    Path("cities.csv").write_text("Wort,Bedeutung\nchristiania,OSL\nroma,ROM\n")
    assert "--header" in raf("values", "import", "city", "cities.csv", code=1).err
    assert "Would add 2 phrases" in raf("values", "import", "city", "cities.csv", "--header", "--dry-run").out
    assert raf("values", "import", "city", "cities.txt", "--json").json["added"] == 3
    assert "Added 0 phrases to SL:city; 3 duplicates" in raf("values", "import", "SL:City", "cities.txt").out
    raf("describe", "SL:city", "a town", "--value", "Lima")
    raf("values", "add", "city", "NYC", "--value", "North York")
    assert raf("values", "check", "--json").json["shared"][0]["phrase"] == "NYC"
    raf("values", "remove", "city", "New York", "North York")
    assert raf("values", "list", "--json").json == [
        {"slot": "SL:city", "phrase": name, "value": name} for name in ("Lima", "Tromsø")
    ]
    raf("undo")
    assert "5 of 5" in raf("values", "list", "city").out
    assert "--all" in raf("values", "remove", "city", code=1).err
    assert "Did you mean SL:city" in raf("values", "list", "cty", code=1).err


def test_a_slot_keeps_the_settings_that_are_not_given(raf):
    raf("slot", "set", "SL:code", "--type", "number", "--closed", "--pattern", r"\d{4}")
    shown = raf("slot", "set", "SL:code", "--open", "--json").json
    assert (shown["type"], shown["closed"], shown["pattern"]) == ("number", False, r"\d{4}")
    assert raf("slot", "set", "code", "--pattern", "", "--json").json["pattern"] == ""
    assert "names an intent" in raf("slot", "set", "IN:code", "--closed", code=1).err


def test_phrasings_are_removed_by_template_or_id(raf):
    raf("phrasing", "add", "IN:book", "(book|reserve) for {people}", "a table", "a seat")
    listed = raf("phrasing", "list", "book", "--json").json
    assert [one["template"] for one in listed] == ["(book|reserve) for {people}", "a seat", "a table"]
    raf("phrasing", "remove", "IN:book", "(book|reserve)  for {People}")
    raf("phrasing", "remove", listed[1]["id"][:8])
    assert "no phrasing “a seat”" in raf("phrasing", "remove", "book", "a seat", code=1).err
    assert [one["template"] for one in raf("phrasing", "list", "--json").json] == ["a table"]


def test_an_intent_is_marked_off_topic_and_back(raf):
    assert raf("intent", "set", "IN:chat", "--off-topic", "--json").json["off_topic"]
    assert raf("label", "list", "--json").json[0]["off_topic"]
    assert not raf("intent", "set", "chat", "--on-topic", "--json").json["off_topic"]


def test_a_bad_template_or_pattern_is_pointed_at_and_leaves_no_workspace(raf):
    assert "a ▶(table" in raf("phrasing", "add", "book", "a (table", code=1).err
    assert "▶" in raf("slot", "set", "code", "--pattern", "a(b", code=1).err
    assert not Path("raf-workspace").exists()


def test_a_slots_range_and_preference_are_set_and_cleared(raf):
    assert "-5 to 30.5" in raf("slot", "set", "level", "--type", "number", "--min", "-5", "--max", "30.5").out
    assert "above the maximum" in raf("slot", "set", "level", "--min", "31", code=1).err
    shown = raf("slot", "set", "level", "--max", "none", "--json").json
    assert (shown["min"], shown["max"]) == (-5, None)
    assert "type datetime" in raf("slot", "set", "level", "--prefer", "past", code=1).err
    assert raf("slot", "set", "day", "--type", "datetime", "--prefer", "past", "--json").json["prefer"] == "past"


def test_a_phrasing_implies_values_that_its_slots_can_have(raf):
    raf("slot", "set", "Power", "--type", "boolean")
    raf("slot", "set", "level", "--type", "number", "--max", "9")
    implied = ["--with=power=True", "--with=level=1.50", "--with=model=1.10", "--with=say=a <b>=c"]
    assert "SL:model is a new label" in raf("phrasing", "add", "turn", "on|start", *implied).err
    (listed,) = raf("phrasing", "list", "--json").json
    assert listed["with"] == {"SL:Power": True, "SL:level": 1.5, "SL:model": "1.10", "SL:say": "a <b>=c"}
    for wrong, problem in [
        (["go", "--with", "power=maybe"], "true or false"),
        (["go", "--with", "level=10"], "at most 9"),
        (["go", "--with", "level=1", "--with", "Level=2"], "one value"),
        (["go <level=1>", "--with", "level=2"], "already implies <level=1>"),
        (["go", "--with", "power"], "SLOT=VALUE"),
    ]:
        assert problem in raf("phrasing", "add", "turn", *wrong, code=1).err
    assert "used by 1 phrasing" in raf("label", "remove", "SL:model", code=1).err
    raf("phrasing", "remove", "turn", "on|start")
    assert not raf("phrasing", "list", "--json").json


def test_rules_are_set_listed_and_removed(raf):
    raf("rule", "set", "here", "[in] here")
    raf("phrasing", "add", "heat", "warm it <here>")
    assert raf("rule", "list", "--json").json == [{"name": "here", "template": "[in] here", "uses": 1}]
    assert "used by 1 phrasing" in raf("rule", "remove", "here", code=1).err
    raf("undo")
    raf("rule", "remove", "<here>")
    assert "no rule <here>" in raf("rule", "remove", "here", code=1).err


def test_the_locale_is_set_and_undone(raf):
    assert "There is no locale" in raf("settings", "--locale", "klingon", code=1).err
    assert raf("settings", "--locale", "de_de", "--json").json["locale"] == "de-DE"
    raf("undo")
    assert "en-US, English (United States)" in raf("settings").out
