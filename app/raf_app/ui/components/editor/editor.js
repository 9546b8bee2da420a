// The editor on the page: it turns pointers and keys into changes of a draft, and talks to the server.

const READ_BRACKETS_AFTER_MS = 500;
const LATE_AFTER_MS = 10000;
// Streamlit rebuilds a component when the page around it shifts, so a draft lives outside it, for one opening.
const drafts = new Map();
const editors = new WeakMap();

window.addEventListener("beforeunload", (event) => {
  if ([...drafts.values()].some((draft) => draft.editor.shows(draft) && draft.isWorkedOn)) event.preventDefault();
});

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
    // Whatever is pressed next on the page, such as this row's tick in a list, must find the draft as it now is.
    element.onpointerleave = () => this.share();
    element.addEventListener("focusout", ({ relatedTarget }) => element.contains(relatedTarget) || this.share());
    element.addEventListener("focusin", () => (this.draft.focused = true));
    element.addEventListener("focusout", () => setTimeout(() => element.isConnected && (this.draft.focused = element.matches(":focus-within"))));
  }

  shows(draft) {
    return this.element.isConnected && this.draft === draft;
  }

  update(data, send, setState) {
    const arrived = this.data?.opening !== data.opening;
    [this.data, this.send, this.setState] = [data, send, setState];
    const known = drafts.get(data.opening);
    this.draft = Object.assign(known ?? openDraft(data), { editor: this });
    for (const [opening, draft] of drafts) if (!draft.editor.shows(draft)) drafts.delete(opening);
    drafts.set(data.opening, this.draft);
    if (data.reply && data.reply.token === this.draft.waiting?.token) this.takeReply(data.reply);
    this.draft.receive(data.source);
    if (arrived) this.parts.query.value = "";
    if (!known) this.suggestIfBlank();
    if (!known) this.share();
    this.draw();
    if (arrived && (data.focus || this.draft.focused)) {
      this.parts[this.draft.utterance.words.length ? "query" : "text"].focus({ preventScroll: true });
      if (data.focus) this.parts.stage.scrollIntoView({ block: "nearest" });
    }
  }

  ask(kind, more = {}) {
    const { draft } = this;
    // A second Enter, or an action, must wait for the answer to the first.
    if (draft.waiting?.isFinal && !draft.waiting.isLate) return;
    clearTimeout(this.timer);
    const [token, isFinal] = [`${Date.now()}-${Math.random()}`, kind === "save" || kind === "action"];
    const asked = { kind, token, isFinal, opening: this.data.opening, version: draft.base.version, ...draft.content, ...more };
    this.send("request", (draft.waiting = { ...asked, isWorkedOn: draft.isWorkedOn }));
    setTimeout(() => {
      if (!isFinal || draft.waiting?.token !== token || !draft.editor.shows(draft)) return;
      draft.waiting.isLate = true;
      draft.problem = "The workbench has not answered, so this may not be saved. Your draft is kept. Check that it is running, and try again.";
      draft.editor.draw();
    }, LATE_AFTER_MS);
  }

  share() {
    const { draft, data } = this;
    if (!data.shares || draft.waiting?.isFinal) return;
    const unsaved = JSON.stringify({ opening: data.opening, isWorkedOn: draft.isWorkedOn, ...draft.content });
    if (draft.shared ? unsaved !== draft.shared : draft.isWorkedOn) this.setState("unsaved", JSON.parse((draft.shared = unsaved)));
  }

  runAction(index) {
    this.ask("action", { index, discards: !this.data.actions[index].keepsDraft });
  }

  // Esc also steps out of a selection, so one press too many must not throw work away.
  escape(index) {
    if (this.draft.isWorkedOn && !this.warned) {
      this.warned = true;
      throw new Refusal("This is not saved. Press Esc again to discard it, or Enter to save it.");
    }
    this.runAction(index);
  }

  takeReply({ frame, problem, position, seen }) {
    const { draft } = this;
    draft.seen = seen ?? draft.seen;
    const asked = draft.waiting;
    [draft.waiting, draft.problem] = [null, asked.isLate ? null : draft.problem];
    // An answer about something that has changed since is of no use.
    if (!draft.matches(asked) || draft.typedBrackets !== asked.brackets) return;
    if (problem) {
      if (asked.kind === "read" || position !== undefined) draft.bracketProblem = { problem, position };
      else if (asked.kind !== "suggest" || asked.wanted) draft.problem = problem;
    } else if (frame) {
      const differs = !draft.matches({ text: asked.text, frame });
      if (differs) {
        const { range } = draft;
        draft.replaceWith({ text: asked.text, frame });
        if (range) draft.selectRange(...range);
      }
      [draft.typedBrackets, draft.bracketProblem] = [null, null];
      draft.suggested = asked.kind === "suggest" && (differs || draft.suggested);
    } else if (asked.wanted) draft.problem = "The parser finds no frame for this.";
  }

  suggestIfBlank() {
    const { root, suggested, utterance, base } = this.draft;
    // A new example may start with its intent given.
    const given = base.text ? null : (base.frame?.label ?? null);
    const blank = suggested || (root.label === given && root.children.length === 0);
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

  get mayKeepUnlabelled() {
    return this.data.source.unlabelled && this.draft.utterance.text !== this.draft.base.text;
  }

  save(textOnly = false) {
    const { draft } = this;
    draft.finishText();
    if (draft.utterance.words.length === 0) throw new Refusal("Type an utterance first.");
    if (draft.theirs) throw new Refusal("Choose between your version and theirs first.");
    const hasNoIntent = !draft.root.label && draft.typedBrackets === null;
    textOnly ||= hasNoIntent && this.mayKeepUnlabelled && draft.root.children.length === 0;
    if (hasNoIntent && !textOnly) {
      draft.select(draft.root);
      this.parts.query.focus();
      throw new Refusal("Choose the intent first: type its name.");
    }
    this.ask("save", { textOnly });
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
    if (event.key !== "Escape") this.warned = false;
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
    if (index >= 0) return once(() => this.runAction(index));
    const closing = this.data.actions.findIndex(({ shortcut }) => shortcut === "Esc");
    const isIdle = target !== parts.query || (!parts.query.value && draft.node === draft.root && !draft.adding);
    if (key === "Escape" && closing >= 0 && isIdle) return once(() => this.escape(closing));
    if (target === parts.text && key === "Enter" && !shiftKey) return acting(() => parts.query.focus());
    if (target !== parts.query) return null;
    if (parts.query.value) return this.pickerCommand(key);

    const step = { ArrowLeft: -1, ArrowRight: 1 }[key] * (draft.utterance.rightToLeft ? -1 : 1);
    if (step && altKey) return acting(() => draft.nudge(shiftKey ? "start" : "end", step));
    if (step) return acting(() => (shiftKey ? draft.stretch(step) : draft.stepWord(step)));
    if (key === "ArrowUp" || key === "ArrowDown") return acting(() => draft.stepNode(key === "ArrowUp" ? -1 : 1));
    if (key === "Enter" && ["implied", "value"].includes(draft.adding)) return acting(() => this.refuseBlank());
    if (key === "Enter") return once(() => this.save());
    if (key === "Escape" && (draft.node !== draft.root || draft.adding)) {
      return acting(() => draft.select(draft.adding ? draft.node : draft.root));
    }
    // One Backspace too many, after emptying the box, must not remove a slot.
    const removes = key === "Delete" || (key === "Backspace" && this.lastKey !== key);
    if (removes && !["implied", "value"].includes(draft.adding)) return acting(() => draft.remove());
    if (control && key.toLowerCase() === "z") {
      return acting(() => (shiftKey ? draft.travel(draft.future, draft.past) : draft.travel(draft.past, draft.future)));
    }
    if (alt("i") && draft.node && canNest(draft.node)) return acting(() => draft.select(draft.node, "intent"));
    if (alt("v")) return acting(() => draft.beginImplied());
    if (alt("t")) return () => parts.text.focus();
    return null;
  }

  pickerCommand(key) {
    const count = this.options.length;
    const move = { ArrowUp: count - 1, ArrowDown: 1 }[key];
    if (key === "Escape") return () => this.act(() => {});
    if (count === 0) return key === "Enter" && this.draft.valueSlot ? () => this.act(() => this.refuseBlank()) : null;
    if (move !== undefined) return () => this.drawPicker((this.highlighted = (this.highlighted + move) % count));
    if (key === "Enter") return () => this.choose(this.options[this.highlighted]);
    return null;
  }

  choose({ label, value }) {
    this.act(() => (value === undefined ? this.draft.choose(label) : this.draft.chooseValue(value)));
  }

  // What the workspace knows of the slot whose value is being chosen.
  get offer() {
    const { values } = this.data;
    return Object.hasOwn(values, this.draft.valueSlot) ? values[this.draft.valueSlot] : { type: "text", values: [] };
  }

  refuseBlank() {
    const slot = this.draft.valueSlot;
    throw new Refusal(slot ? `${nameOf(slot)} needs ${wantedValue(this.offer)}.` : "Type the slot's name, or press Esc.");
  }

  draw() {
    const { draft, parts, data } = this;
    // A text box turns \r\n into \n, which must not count as an edit.
    if (parts.text.value !== draft.utterance.text.replace(/\r\n?/g, "\n")) parts.text.value = draft.utterance.text;
    this.element.classList.toggle("blank", draft.utterance.words.length === 0);
    // Any rerun of the page comes through here. Elements that are as they should be stay, or a click on one is lost.
    const drawn = JSON.stringify([draft.utterance.text, draft.root, draft.base, data.colors]);
    if (drawn !== this.drawn || !this.elements.has(draft.root)) {
      this.elements = drawFrame(parts.intent, parts.canvas, draft, data.colors, (node) => this.act(() => draft.select(node)));
      this.drawn = drawn;
    }
    paintSelection(parts.canvas, this.elements, draft);
    this.drawPicker();
    this.drawButtons();
    this.drawConflict();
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
    const [title, words, hint] = promptOf(draft, this.offer);
    [parts.title.textContent, parts.words.textContent, parts.query.placeholder] = [title, words, hint];
    const used = walk(draft.root).flatMap((node) => node.label ?? []);
    this.options = draft.valueSlot
      ? findValues(draft.valueSlot, this.offer, parts.query.value)
      : findOptions([...new Set([...data.labels, ...used])], draft.prefix, parts.query.value);
    const highlighted = parts.query.value ? this.highlighted : -1;
    parts.query.setAttribute("aria-activedescendant", highlighted < 0 ? "" : `option-${highlighted}`);
    if (this.differs(parts.options, [this.options, highlighted])) {
      drawOptions(parts.options, this.options, highlighted, data.colors, (option) => this.choose(option));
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
      idle && (isIntent(node) || isImplied(node)) && { text: "Add an implied value", keys: "Alt V", run: (d) => d.beginImplied() },
      idle && isIntent(node) && { text: "Add an empty slot", run: (d) => d.select(d.node, "empty") },
      idle && draft.keptValue(node) && { text: "Remove the value", run: (d) => d.removeValue() },
      ["implied", "value"].includes(adding) && { text: "Add none", keys: "Esc", run: (d) => d.select(d.node) },
      idle && node !== root && { text: "Remove", keys: "Del", run: (d) => d.remove() },
      draft.past.length > 0 && { text: "Undo", keys: "Ctrl Z", run: (d) => d.travel(d.past, d.future) },
    ]);
    this.fill(parts.buttons, [
      { text: data.saveLabel, kind: "primary", keys: "Enter", run: () => this.save() },
      this.mayKeepUnlabelled && { text: "Save the text only", run: () => this.save(true) },
      ...data.actions.map(({ label, shortcut }, index) => ({
        text: label,
        keys: shortcut?.length === 1 ? `Alt ${shortcut.toUpperCase()}` : shortcut,
        run: () => this.runAction(index),
      })),
      data.canSuggest && { text: "Fill in from the parser", kind: "quiet", run: () => this.ask("suggest", { wanted: true }) },
    ]);
  }

  drawConflict() {
    const { draft, parts, data } = this;
    parts.conflict.hidden = !draft.theirs;
    if (!draft.theirs) return;
    const theirs = new Draft(draft.theirs);
    drawVersion(parts.theirs, theirs, draft, data.colors);
    drawVersion(parts.mine, draft, theirs, data.colors);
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
    const busy = !draft.waiting?.isLate && { suggest: "Asking the parser…", save: "Saving…" }[draft.waiting?.kind];
    const unsaved = draft.restored ? "Your unsaved draft, as you left it" : "Not saved yet";
    parts.status.textContent = busy || (draft.suggested ? "Filled in by the parser" : draft.isChanged ? unsaved : "");
    parts.problem.textContent = draft.problem ?? "";
    keepDraft(this.data, draft);
  }
}

export default function ({ parentElement, data, setTriggerValue, setStateValue }) {
  const element = parentElement.querySelector(".editor");
  if (!editors.has(element)) editors.set(element, new Editor(element));
  editors.get(element).update(data, setTriggerValue, setStateValue);
}
