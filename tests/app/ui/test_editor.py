"""The span editor, on the Data page. What is checked is what reaches the database."""

import json

import pytest
from playwright.sync_api import expect

from raf_core.data.examples import make_example
from raf_core.data.frames import Frame
from raf_core.data.notation import write_frame
from raf_workspace.data.edits import add_example
from raf_workspace.data.examples import get_example, list_examples
from raf_workspace.data.values import Value, add_values, set_slot
from raf_workspace.storage.store import Store
from tests.app.ui.editor import Editor


class Desk:
    """The editor for new examples, in an empty workspace."""

    def __init__(self, serve, folder):
        self.app = serve(folder, "data", edit="new")
        self.store, self.editor = Store.open(folder), Editor(self.app.page)

    def save(self):
        """Save from the keyboard, and give the stored leaves. The editor's own bracket form must be the server's."""
        brackets = self.editor.brackets.input_value()
        self.editor.press("Control+Enter")
        expect(self.editor.text).to_have_value("")
        self.app.idle()
        self.saved = list_examples(self.store)[-1]
        assert brackets == write_frame(self.saved.gold, self.saved.text, all_words=True)
        return [(leaf.label, leaf.start, leaf.end) for leaf in self.saved.gold.leaves()]


@pytest.fixture
def desk(serve, tmp_path):
    return Desk(serve, tmp_path)


def test_offsets_are_code_points_in_every_script(desk):
    editor = desk.editor
    editor.write("🌧 rain in Oslo").name("get weather").mark("Oslo", "city")
    assert desk.save() == [("SL:CITY", 10, 14)]
    assert (desk.saved.text, desk.saved.gold.label) == ("🌧 rain in Oslo", "IN:GET_WEATHER")

    editor.write("明天大阪下雨吗").name("wea").mark("明天", "date").mark("大阪", "ci")
    assert desk.save() == [("SL:DATE", 0, 2), ("SL:CITY", 2, 4)]
    assert desk.saved.text == "明天大阪下雨吗"

    editor.write("wake me at 7am").name("alarm").drag("7am")
    editor.click("End one character earlier").click("End one character earlier").name("hour").mark("am", "half")
    assert desk.save() == [("SL:HOUR", 11, 12), ("SL:HALF", 12, 14)]

    # A step by one character takes a letter with its marks, or a whole emoji.
    editor.write("दिल्ली में 👨‍👩‍👧").name("wea").press("ArrowRight").name("city")
    editor.press("Alt+ArrowRight", "Alt+ArrowLeft", "ArrowRight", "ArrowRight").name("who").press("Alt+ArrowLeft")
    assert desk.save() == [("SL:CITY", 0, 6), ("SL:WHO", 11, 16)]

    # In right-to-left text the left arrow goes onwards.
    editor.write("מזג אוויר בתל אביב מחר").name("wea").press("ArrowLeft", "ArrowLeft", "ArrowLeft", "Shift+ArrowLeft")
    editor.name("city").press("Alt+Shift+ArrowLeft").mark("מחר", "date")
    city, date = (editor.root.locator(f'[data-label="SL:{name}"]').bounding_box() for name in ("CITY", "DATE"))
    assert date["x"] + date["width"] <= city["x"]
    assert desk.save() == [("SL:CITY", 11, 18), ("SL:DATE", 19, 22)]


def test_a_nested_frame_from_the_keyboard_alone(desk):
    keys = desk.app.page.keyboard

    def press(*names):
        for name in names:
            keys.press(name)

    expect(desk.editor.text).to_be_focused()
    keys.type("drive to the house of mum now\ngo\n")
    press(*["ArrowRight"] * 3, *["Shift+ArrowRight"] * 3)
    keys.type("place\n")
    press("Alt+i")
    keys.type("home\n")
    press("ArrowLeft")
    keys.type("owner\n")
    press("ArrowRight")
    keys.type("when\n")
    nested = "[IN:GO drive to [SL:PLACE [IN:HOME the house of [SL:OWNER mum ] ] ]"
    desk.editor.shows(f"{nested} [SL:WHEN now ] ]")
    press("Shift+ArrowLeft", "Alt+Shift+ArrowLeft")
    desk.app.see("Those words belong to PLACE")
    press("Delete")
    desk.editor.shows(f"{nested} now ]")
    press("Control+z")
    assert desk.save() == [("SL:OWNER", 22, 25), ("SL:WHEN", 26, 29)]
    expect(desk.editor.text).to_be_focused()


def test_spans_follow_the_text_and_the_bracket_form(desk):
    editor, keys = desk.editor, desk.app.page.keyboard
    editor.write("swap 5 for 5").press("Enter")
    desk.app.see("Choose the intent first")
    editor.name("swap").press("ArrowLeft").name("new")
    editor.text.press("Home")
    keys.type("🙂 [do] ")
    editor.shows(r"[IN:SWAP 🙂 \[do\] swap 5 for [SL:NEW 5 ] ]")
    editor.text.press("End")
    keys.press("Backspace")
    keys.type("six please")
    editor.shows(r"[IN:SWAP 🙂 \[do\] swap 5 for [SL:NEW six ] please ]")

    editor.brackets.fill("[IN:SWAP 🙂 [SL:OLD 5 ] [NEW six ] ]")
    desk.app.see("must start with IN:")
    expect(editor.root.locator(".problem code")).to_contain_text("[NEW six")
    assert editor.root.locator("mark").evaluate("mark => mark.textContent + mark.nextSibling.data") == "[NEW six ] ]"
    editor.brackets.fill("[IN:SWAP [SL:OLD 5 ] [SL:NEW six ] ]")
    expect(editor.root.locator('[data-label="SL:OLD"] .cell')).to_have_text("5")
    expect(editor.root.locator("mark")).to_have_count(0)

    # Words inside a slot ask for the intent between the two.
    editor.mark("six please", "new").mark("please", "tone").name("ask")
    assert desk.save() == [("SL:OLD", 12, 13), ("SL:TONE", 22, 28)]
    assert desk.saved.gold.scenario == "[IN:SWAP [SL:OLD ] [SL:NEW [IN:ASK [SL:TONE ] ] ] ]"


def test_values_and_metadata_survive_until_their_words_or_slot_change(serve, tmp_path):
    time = Frame("SL:TIME", start=8, end=16, value={"hour": 6.0, "id": 2**63 + 1}, meta={"grain": "minute"})
    here = Frame("SL:PLACE", (Frame("IN:HERE"),))
    valued = [
        Frame("SL:WHAT", (), 0, 4, "<b>alarm</b>"),
        Frame("SL:HOW", (), 5, 7, 1),
        Frame("SL:TONE", (), 24, 30, True),
    ]
    frame = Frame("IN:WAKE", (time, Frame("SL:NAME", start=16, end=16), here, *valued), meta={"source": "log"})
    store = Store.open(tmp_path)
    example = add_example(store, make_example("wake at half six today\r\nplease", frame))
    app = serve(tmp_path, "data", edit=example.id).see("→ <b>alarm</b>")
    editor = Editor(app.page)
    shown = editor.root.locator(".value")
    expect(shown).to_have_count(4)

    editor.brackets.fill(editor.brackets.input_value().replace("SL:HOW", "SL:WAY"))
    expect(editor.root.locator('[data-label="SL:WAY"]')).to_be_visible()
    editor.drag("wake").press("Alt+ArrowLeft").root.locator(".tag", has_text="TONE").click()
    editor.click("Remove the value")
    expect(shown).to_have_text([f"→ {json.dumps(time.value)}"])
    editor.mark("today", "day").click("Save")
    expect(editor.root).to_have_count(0)
    saved = get_example(store, example.id)
    assert saved.text == example.text
    slots = "[SL:WHAT ] [SL:WAY ] [SL:TIME ] [SL:NAME ] [SL:PLACE [IN:HERE ] ] [SL:DAY ] [SL:TONE ]"
    assert saved.gold.scenario == f"[IN:WAKE {slots} ]"
    when, name = saved.gold.children[2:4]
    assert [leaf for leaf in saved.gold.leaves() if leaf.value is not None] == [when]
    assert (repr(when.value), when.meta, saved.gold.meta) == (repr(time.value), time.meta, frame.meta)
    assert name.start == name.end


def test_markup_stays_text(desk):
    text, label = "<img src=x onerror=alert(1)> **b** $x$ &amp;", "<b>a</b> $1$ *[x]*"
    desk.editor.write(text).name(label).mark("**b**", label)
    assert "".join(desk.editor.root.locator(".cell").all_text_contents()) == text
    assert desk.editor.root.locator(".tag").all_text_contents() == [label, label]
    expect(desk.editor.root.get_by_role("option")).to_have_text([label])
    expect(desk.editor.root.locator("img, b")).to_have_count(0)
    assert desk.save() == [(f"SL:{label}", 29, 34)]
    assert desk.saved.text == text


def test_the_parser_fills_it_in_first(serve, trained_store):
    app = serve(trained_store.folder, "playground", text="hello").see("Why")
    editor = Editor(app.follow("data", edit="new").page)
    editor.write("will it rain in Lima", suggestion=True).shows("[IN:GET_WEATHER will it rain in [SL:LOCATION Lima ] ]")
    expect(editor.status).to_have_text("Filled in by the parser")
    editor.name("call").click("Fill in from the parser").shows("[IN:GET_WEATHER will it rain in [SL:LOCATION Lima ] ]")


def test_implied_values_by_keyboard_and_mouse(serve, store):
    add_values(store, "SL:domain", [Value("lamps", "light"), Value("fans", "fan")])
    add_values(store, "SL:room", [Value("the lab", "101")])
    set_slot(store, "SL:power", type="boolean")
    set_slot(store, "SL:level", type="number")
    desk = Desk(serve, store.folder)
    editor, options = desk.editor, desk.editor.root.get_by_role("option")
    editor.write("dim the hall lamp").name("set").mark("hall", "area").press("Alt+v").name("power")
    expect(options).to_have_text(["true", "false"])
    editor.name("maybe")
    expect(editor.root.get_by_role("alert").filter(visible=True)).to_have_text("power needs true or false.")
    editor.name("t").press("Alt+v").name("level").name("5").press("Alt+v").name("room").name("102")
    editor.click("Add an implied value")
    options.get_by_text("domain").click()
    options.get_by_text("fan").click()
    editor.text.press("End")
    editor.text.press_sequentially(" please")
    editor.text.press("Enter")
    editor.root.locator('[data-label="SL:domain"] .tag').click()
    editor.name("li").press("ArrowDown", "Delete", "Control+z")
    desk.app.page.reload()
    stated = '[SL:domain [=light] ] [SL:level [=5] ] [SL:power [=true] ] [SL:room [="102"] ] ]'
    editor.shows(f"[IN:set dim the [SL:area hall ] lamp please {stated}")
    desk.save()
    assert json.dumps([leaf.value for leaf in desk.saved.gold.leaves()]) == '[null, "light", 5, true, "102"]'
    shown = ["domain = light", "level = 5", "power = true", 'room = "102"']
    expect(desk.app.main.locator(".raf-row .raf-implied")).to_have_text(shown)

    desk.app.follow("data", edit=desk.saved.id)
    editor.press("ArrowUp", "Delete")
    editor.brackets.fill(editor.brackets.input_value().replace("[=5]", r"[=<b>\[x\]] "))
    editor.brackets.press("Enter")
    expect(desk.app.main.locator(".raf-row .raf-implied")).to_have_text([shown[0], "level = <b>[x]", shown[2]])
