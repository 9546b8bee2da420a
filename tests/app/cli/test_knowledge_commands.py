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
