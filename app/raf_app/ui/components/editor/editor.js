// The editor on the page: it turns pointers and keys into changes of a draft, and talks to the server.

const READ_BRACKETS_AFTER_MS = 500;
const KEPT_DRAFTS = 100;
// Streamlit rebuilds a component when the page around it shifts, so drafts live outside it.
const drafts = new Map();
const editors = new WeakMap();

class Editor {
  constructor(element) {
    this.element = element;
    this.parts = Object.fromEntries([...element.querySelectorAll("[data-part]")].map((part) => [part.dataset.part, part]));
    this.highlighted = 0;
    const { text, canvas, query, brackets, stage, picker } = this.parts;
    text.oninput = () => this.act(() => this.draft.editText(text.value, text.selectionEnd));
    // Redrawing on blur would replace the word or button that is being clicked, so only the draft changes here.
    text.onblur = () => this.finishText();
    query.oninput = () => this.drawPicker((this.highlighted = 0));
    brackets.oninput = () => this.typeBrackets(brackets.value);
    // The picker's box keeps the focus, so that typing always names a label, with an input method too.
    stage.onmousedown = picker.onmousedown = (event) => {
      if (event.target !== query) event.preventDefault();
      query.focus({ preventScroll: true });
    };
    canvas.onpointerdown = (event) => this.beginDrag(event);
    canvas.onpointermove = (event) => this.drag(event);
    element.onkeydown = (event) => this.onKey(event);
    // Streamlit cannot see that a key was typed into a box in here, and would take it for one of its shortcuts.
    element.onkeyup = element.onkeypress = (event) => event.stopPropagation();
    element.addEventListener("focusin", () => (this.draft.focused = true));
    element.addEventListener("focusout", () => setTimeout(() => element.isConnected && (this.draft.focused = element.matches(":focus-within"))));
  }

  update(data, send) {
    const arrived = this.data?.key !== data.key;
    [this.data, this.send] = [data, send];
    const known = drafts.get(data.key);
    drafts.delete(data.key);
    drafts.set(data.key, (this.draft = known ?? new Draft(data.source)));
    if (drafts.size > KEPT_DRAFTS) drafts.delete(drafts.keys().next().value);
    if (data.reply && data.reply.token === this.draft.waiting?.token) this.takeReply(data.reply);
    this.draft.receive(data.source);
    if (arrived) this.parts.query.value = "";
    if (!known) this.suggestIfBlank();
    this.draw();
    if (arrived && (data.focus || this.draft.focused)) {
      this.parts[this.draft.utterance.words.length ? "query" : "text"].focus({ preventScroll: true });
      if (data.focus) this.parts.stage.scrollIntoView({ block: "nearest" });
    }
  }

  ask(kind, more = {}) {
    const { draft } = this;
    clearTimeout(this.timer);
    const token = `${Date.now()}-${Math.random()}`;
    const request = { kind, token, text: draft.utterance.text, frame: closeFrame(draft.root), ...more };
    draft.waiting = { ...request, brackets: draft.typedBrackets, version: draft.base.version };
    this.send("request", draft.waiting);
  }

  takeReply({ frame, problem, position }) {
    const { draft } = this;
    const asked = draft.waiting;
    draft.waiting = null;
    // An answer about something that has changed since is of no use.
    if (!draft.matches(asked) || draft.typedBrackets !== asked.brackets) return;
    if (problem) {
      if (asked.kind === "read" || (asked.kind === "save" && asked.brackets !== null)) draft.bracketProblem = { problem, position };
      else draft.problem = problem;
    } else if (frame) {
      if (!draft.matches({ text: asked.text, frame })) {
        const { range } = draft;
        draft.replaceWith({ text: asked.text, frame });
        if (range) draft.selectRange(...range);
      }
      [draft.typedBrackets, draft.bracketProblem] = [null, null];
      draft.suggested = asked.kind === "suggest";
    } else if (asked.wanted) draft.problem = "No run can fill this in yet. Train one first.";
  }

  suggestIfBlank() {
    const { root, suggested, utterance } = this.draft;
    const blank = suggested || (!root.label && root.children.length === 0);
    if (this.data.canSuggest && blank && utterance.words.length) this.ask("suggest");
  }

  finishText() {
    if (this.draft.finishText()) this.suggestIfBlank();
    this.drawStatus();
  }

  typeBrackets(source) {
    this.draft.typedBrackets = source;
    clearTimeout(this.timer);
    this.timer = setTimeout(() => this.draft.typedBrackets !== null && this.ask("read"), READ_BRACKETS_AFTER_MS);
    this.drawStatus();
  }

  save() {
    const { draft } = this;
    draft.finishText();
    if (draft.utterance.words.length === 0) throw new Refusal("Type an utterance first.");
    if (!draft.root.label && draft.typedBrackets === null) {
      draft.select(draft.root);
      this.parts.query.focus();
      throw new Refusal("Choose the intent first: type its name.");
    }
    this.ask("save");
  }

  // Do what the user asked for, say why if it is refused, and draw the result.
  act(action) {
    this.draft.problem = null;
    this.parts.query.value = "";
    this.highlighted = 0;
    try {
      action();
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      this.draft.problem = error.message;
    }
    this.draw();
  }

  unitAt(event) {
    const cell = this.element.getRootNode().elementFromPoint(event.clientX, event.clientY);
    if (!cell?.classList.contains("cell")) return null;
    const units = event.altKey ? this.draft.utterance.characters : this.draft.words;
    const at = +cell.dataset.start;
    return units.find((unit) => unit.start <= at && at < unit.end);
  }

  beginDrag(event) {
    const unit = event.button === 0 && this.unitAt(event);
    if (!unit) return;
    if (event.shiftKey) this.draft.extendTo(unit);
    else this.draft.selectRange(unit.start, unit.end);
    this.dragging = new AbortController();
    const finish = () => {
      this.dragging.abort();
      this.dragging = null;
      this.act(() => this.draft.settle());
    };
    for (const type of ["pointerup", "pointercancel"]) window.addEventListener(type, finish, { signal: this.dragging.signal });
    paintSelection(this.parts.canvas, this.elements, this.draft);
  }

  drag(event) {
    const unit = this.dragging && this.unitAt(event);
    if (!unit) return;
    this.draft.extendTo(unit);
    paintSelection(this.parts.canvas, this.elements, this.draft);
  }

  onKey(event) {
    const command = event.isComposing ? null : this.commandFor(event);
    this.lastKey = event.key;
    if (command) {
      event.preventDefault();
      command();
    }
    // Tab and an unused Escape belong to the page, which may have the editor in a dialog.
    if (command || !["Tab", "Escape"].includes(event.key)) event.stopPropagation();
  }

  commandFor(event) {
    const { draft, parts } = this;
    const { key, altKey, shiftKey, target } = event;
    const control = event.ctrlKey || event.metaKey;
    const acting = (action) => () => this.act(action);
    const alt = (letter) => altKey && !control && event.code === `Key${letter.toUpperCase()}`;
    // A key that is held down must not save or discard one example after another.
    const once = (action) => (event.repeat ? () => {} : acting(action));
    if (key === "Enter" && (control || (target === parts.brackets && !shiftKey))) return once(() => this.save());
    const index = this.data.actions.findIndex(({ shortcut }) => shortcut && alt(shortcut));
    if (index >= 0) return once(() => this.ask("action", { index }));
    if (target === parts.text && key === "Enter" && !shiftKey) return acting(() => parts.query.focus());
    if (target !== parts.query) return null;
    if (parts.query.value) return this.pickerCommand(key);

    const step = { ArrowLeft: -1, ArrowRight: 1 }[key] * (draft.utterance.rightToLeft ? -1 : 1);
    if (step && altKey) return acting(() => draft.nudge(shiftKey ? "start" : "end", step));
    if (step) return acting(() => (shiftKey ? draft.stretch(step) : draft.stepWord(step)));
    if (key === "ArrowUp" || key === "ArrowDown") return acting(() => draft.stepNode(key === "ArrowUp" ? -1 : 1));
    if (key === "Enter") return once(() => this.save());
    if (key === "Escape" && (draft.node !== draft.root || draft.adding)) {
      return acting(() => draft.select(draft.adding ? draft.node : draft.root));
    }
    // One Backspace too many, after emptying the box, must not remove a slot.
    if (key === "Delete" || (key === "Backspace" && this.lastKey !== key)) return acting(() => draft.remove());
    if (control && key.toLowerCase() === "z") {
      return acting(() => (shiftKey ? draft.travel(draft.future, draft.past) : draft.travel(draft.past, draft.future)));
    }
    if (alt("i") && draft.node && canNest(draft.node)) return acting(() => draft.select(draft.node, "intent"));
    if (alt("t")) return () => parts.text.focus();
    return null;
  }

  pickerCommand(key) {
    const count = this.options.length;
    const move = { ArrowUp: count - 1, ArrowDown: 1 }[key];
    if (key === "Escape") return () => this.act(() => {});
    if (count === 0) return null;
    if (move !== undefined) return () => this.drawPicker((this.highlighted = (this.highlighted + move) % count));
    if (key === "Enter") return () => this.choose(this.options[this.highlighted].label);
    return null;
  }

  choose(label) {
    this.act(() => this.draft.choose(label));
  }

  draw() {
    const { draft, parts, data } = this;
    // A text box turns \r\n into \n, which must not count as an edit.
    if (parts.text.value !== draft.utterance.text.replace(/\r\n?/g, "\n")) parts.text.value = draft.utterance.text;
    this.element.classList.toggle("blank", draft.utterance.words.length === 0);
    // Any rerun of the page comes through here. Elements that are as they should be stay, or a click on one is lost.
    const drawn = JSON.stringify([draft.utterance.text, draft.root, data.colors]);
    if (drawn !== this.drawn || !this.elements.has(draft.root)) {
      this.elements = drawFrame(parts.intent, parts.canvas, draft, data.colors, (node) => this.act(() => draft.select(node)));
      this.drawn = drawn;
    }
    paintSelection(parts.canvas, this.elements, draft);
    this.drawPicker();
    this.drawButtons();
    this.drawBrackets();
    this.drawStatus();
  }

  // Whether a part of the page would now look different from when it was last drawn.
  differs(part, state) {
    const [before, now] = [part.drawnAs, JSON.stringify(state)];
    part.drawnAs = now;
    return before !== now;
  }

  drawPicker() {
    const { draft, parts, data } = this;
    const [title, words, hint] = promptOf(draft);
    [parts.title.textContent, parts.words.textContent, parts.query.placeholder] = [title, words, hint];
    const used = walk(draft.root).flatMap((node) => node.label ?? []);
    this.options = findOptions([...new Set([...data.labels, ...used])], draft.prefix, parts.query.value);
    const highlighted = parts.query.value ? this.highlighted : -1;
    parts.query.setAttribute("aria-activedescendant", highlighted < 0 ? "" : `option-${highlighted}`);
    if (this.differs(parts.options, [this.options, highlighted])) {
      drawOptions(parts.options, this.options, highlighted, data.colors, (label) => this.choose(label));
    }
  }

  drawButtons() {
    const { draft, parts, data } = this;
    const { node, root, adding, span } = draft;
    const [back, on] = draft.utterance.rightToLeft ? ["›", "‹"] : ["‹", "›"];
    const edge = (name, title) => [
      { text: title, kind: "caption" },
      ...[
        { text: back, name: `${title} one character earlier`, kind: "nudge", run: (d) => d.nudge(name, -1) },
        { text: on, name: `${title} one character later`, kind: "nudge", run: (d) => d.nudge(name, 1) },
      ].sort((a, b) => a.text.codePointAt(0) - b.text.codePointAt(0)),
    ];
    const idle = node && !adding;
    this.fill(parts.tools, [
      ...(span && !adding ? [...edge("start", "Start"), ...edge("end", "End")] : []),
      idle && canNest(node) && { text: "Nest an intent", keys: "Alt I", run: (d) => d.select(d.node, "intent") },
      adding === "intent" && !isLeaf(node) && { text: "Drop the inner slots", run: (d) => d.flatten() },
      idle && isIntent(node) && { text: "Add an empty slot", run: (d) => d.select(d.node, "empty") },
      idle && node !== root && { text: "Remove", keys: "Del", run: (d) => d.remove() },
      draft.past.length > 0 && { text: "Undo", keys: "Ctrl Z", run: (d) => d.travel(d.past, d.future) },
    ]);
    this.fill(parts.buttons, [
      { text: data.saveLabel, kind: "primary", keys: "Enter", run: () => this.save() },
      ...data.actions.map(({ label, shortcut }, index) => ({
        text: label,
        keys: shortcut && `Alt ${shortcut.toUpperCase()}`,
        run: () => this.ask("action", { index }),
      })),
      data.canSuggest && { text: "Fill in from the run", kind: "quiet", run: () => this.ask("suggest", { wanted: true }) },
    ]);
    parts.conflict.hidden = !draft.theirs;
    if (!draft.theirs) return;
    const theirs = new Draft(draft.theirs);
    parts.theirs.textContent = writeBrackets(theirs.root, theirs.utterance) || theirs.utterance.text;
    this.fill(parts.choices, [
      { text: "Keep mine", run: (d) => d.keepMine() },
      { text: "Take theirs", run: (d) => (d.replaceWith(d.theirs), d.keepMine()) },
    ]);
  }

  fill(part, entries) {
    if (!this.differs(part, entries)) return;
    part.replaceChildren(
      ...entries.filter(Boolean).map(({ text, name, kind = "", keys, run }) => {
        if (!run) return make("span", kind, text);
        const button = makeButton(kind, text, () => this.act(() => run(this.draft)), keys);
        if (name) button.title = button.ariaLabel = name;
        return button;
      }),
    );
  }

  drawBrackets() {
    const { draft, parts } = this;
    if (draft.typedBrackets === null) draft.bracketProblem = null;
    // What is being typed is left as it is, even once it has been understood.
    if (!parts.brackets.matches(":focus")) {
      parts.brackets.value = draft.typedBrackets ?? writeBrackets(draft.root, draft.utterance);
    }
    parts.brackets.ariaInvalid = String(Boolean(draft.bracketProblem));
    if (draft.bracketProblem) drawProblem(parts.bracketProblem, draft.bracketProblem, draft.typedBrackets);
    else parts.bracketProblem.replaceChildren();
  }

  drawStatus() {
    const { draft, parts } = this;
    const busy = { suggest: "Asking the active run…", save: "Saving…" }[draft.waiting?.kind];
    const state = draft.suggested ? "Filled in by the active run" : draft.isChanged ? "Not saved yet" : "";
    parts.status.textContent = busy ?? state;
    parts.problem.textContent = draft.problem ?? "";
  }
}

export default function ({ parentElement, data, setTriggerValue }) {
  const element = parentElement.querySelector(".editor");
  if (!editors.has(element)) editors.set(element, new Editor(element));
  editors.get(element).update(data, setTriggerValue);
}
