"""The span editor, worked as a user would."""

from playwright.sync_api import expect


class Editor:
    """The one span editor on a page."""

    def __init__(self, page):
        self.page = page
        self.root = page.get_by_role("group", name="Span editor")
        self.text = self.root.get_by_label("Utterance")
        self.query = self.root.get_by_role("combobox")
        self.brackets = self.root.get_by_label("Bracket form")
        self.status = self.root.get_by_role("status")

    def write(self, text, suggestion=False):
        """Type the utterance. Unless it is wanted, the parser's ``suggestion`` is undone."""
        self.text.fill(text)
        self.text.press("Enter")
        expect(self.status).not_to_have_text("Asking the parser…")
        if not suggestion and self.status.text_content() == "Filled in by the parser":
            self.press("Control+z")
        return self

    def press(self, *keys):
        for key in keys:
            self.query.press(key)
        return self

    def name(self, label):
        """Label whatever is selected: the intent, if nothing is."""
        self.query.fill(label)
        return self.press("Enter")

    def drag(self, words):
        """Drag the mouse over the first occurrence of some words."""
        start = self.text.input_value().index(words)
        self.root.locator(f'.cell[data-start="{start}"]').hover()
        self.page.mouse.down()
        self.root.locator(f'.cell[data-end="{start + len(words)}"]').hover()
        self.page.mouse.up()
        return self

    def mark(self, words, slot):
        return self.drag(words).name(slot)

    def click(self, button):
        self.root.get_by_role("button", name=button, exact=True).click()
        return self

    def shows(self, brackets):
        expect(self.brackets).to_have_value(brackets)
        return self
