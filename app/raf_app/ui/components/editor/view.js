// Drawing a draft. Users' text enters the page only through textContent and value.

const NEW_LABEL_COLOR = "#64748b";

function make(tag, className, text) {
  const element = document.createElement(tag);
  element.className = className;
  if (text !== undefined) element.textContent = text;
  return element;
}

function makeButton(className, text, onClick, keys) {
  const button = make("button", className, text);
  button.type = "button";
  button.onclick = onClick;
  if (keys) {
    const hint = button.appendChild(make("kbd", "", keys));
    hint.setAttribute("aria-hidden", "true");
  }
  return button;
}

function tint(element, label, colors) {
  element.style.setProperty("--label", Object.hasOwn(colors, label) ? colors[label] : NEW_LABEL_COLOR);
  return element;
}

// Fills `intent` with the root's tag and `canvas` with the words. Returns each node's element.
function drawFrame(intent, canvas, draft, colors, onPick) {
  const { root, utterance } = draft;
  const elements = new Map();
  const tagOf = (node) => {
    const tag = make("span", "tag", node.label ? nameOf(node.label) : "No intent yet");
    tag.dir = "ltr";
    tag.onclick = () => onPick(node);
    if (isImplied(node)) {
      tag.appendChild(make("bdi", "value", `= ${writeValue(node.value)}`)).title = `${writeValue(node.value)}\nImplied: it has no words.`;
    }
    const value = draft.keptValue(node);
    if (value) {
      const shown = tag.appendChild(make("bdi", "value", `→ ${value.startsWith('"') ? JSON.parse(value) : value}`));
      shown.title = `${shown.textContent}\nThe value of these words. It goes if they or the slot change.`;
    }
    return tag;
  };
  const fill = (into, node, from, to) => {
    const words = (start, end) => {
      for (const cell of utterance.cells) {
        const [first, last] = [Math.max(cell.start, start), Math.min(cell.end, end)];
        if (first >= last) continue;
        const element = into.appendChild(make("span", "cell", utterance.slice(first, last)));
        Object.assign(element.dataset, { start: first, end: last });
      }
    };
    eachPart(node, from, to, words, (child, start, end) => {
      const element = tint(make("span", isIntent(child) ? "node intent" : "node slot"), child.label, colors);
      element.dataset.label = child.label;
      if (isLeaf(child) && start === end) element.classList.add(isImplied(child) ? "implied" : "empty");
      element.style.setProperty("--height", heightOf(child));
      elements.set(child, into.appendChild(element));
      fill(element, child, start, end);
      element[isIntent(child) ? "prepend" : "append"](tagOf(child));
    });
  };
  const head = tint(make("span", root.label ? "node intent root" : "node root missing"), root.label, colors);
  head.append(tagOf(root));
  intent.replaceChildren(head);
  elements.set(root, head);
  canvas.replaceChildren();
  canvas.dir = utterance.rightToLeft ? "rtl" : "ltr";
  canvas.style.setProperty("--height", heightOf(root));
  fill(canvas, root, 0, utterance.length);
  return elements;
}

// One side of a conflict, with the words, intents and slots marked that the other side does not have.
function drawVersion(box, draft, other, colors) {
  const [head, canvas] = [make("span", ""), make("span", "canvas")];
  const described = (side, node) => {
    if (isImplied(node)) return JSON.stringify([node.label, node.value]);
    const words = node === side.root ? "" : side.utterance.slice(node.start, node.end);
    return JSON.stringify([node.label, words, side.keptValue(node)]);
  };
  const theirs = walk(other.root).map((node) => described(other, node));
  for (const [node, element] of drawFrame(head, canvas, draft, colors, () => {})) {
    element.classList.toggle("differs", !takeFrom(theirs, described(draft, node)));
  }
  const textsOf = ({ utterance }) => utterance.words.map(({ start, end }) => utterance.slice(start, end));
  const [ours, others] = [textsOf(draft), textsOf(other)];
  const changed = draft.utterance.words.filter((_, index) => !takeFrom(others, ours[index]));
  for (const cell of canvas.querySelectorAll(".cell")) {
    cell.classList.toggle("differs", changed.some(({ start, end }) => start <= +cell.dataset.start && +cell.dataset.end <= end));
  }
  box.replaceChildren(head, canvas);
}

// Removes one such item from the list, and says whether there was one.
function takeFrom(list, item) {
  const index = list.indexOf(item);
  return index >= 0 && Boolean(list.splice(index, 1));
}

function heightOf(node) {
  return Math.max(0, ...node.children.map((child) => heightOf(child) + 1));
}

function paintSelection(canvas, elements, draft) {
  const [start, end] = draft.range ?? [0, 0];
  for (const cell of canvas.querySelectorAll(".cell")) {
    cell.classList.toggle("chosen", +cell.dataset.start >= start && +cell.dataset.end <= end);
  }
  for (const [node, element] of elements) element.classList.toggle("selected", node === draft.node);
}

// What the picker is asking for: a title, the words that it is about, and a hint for its box.
function promptOf(draft, offer) {
  const { node, root, span, utterance } = draft;
  const words = span ? utterance.slice(...span) : "";
  if (draft.range) return ["Slot for", words, "Type a slot's name, known or new"];
  if (draft.valueSlot) return ["Implied value of", nameOf(draft.valueSlot), `Type ${wantedValue(offer)}`];
  if (draft.adding === "implied") return ["Slot of the implied value", "", "Type a slot's name, known or new"];
  if (draft.adding === "intent") return ["Intent inside", words, "Type an intent's name, or Esc for none"];
  if (draft.adding === "empty") return ["Empty slot", "", "Type a slot's name, known or new"];
  if (node !== root) return [isIntent(node) ? "Intent of" : "Slot of", words || "no words", "Type to change it"];
  return ["Intent", "", root.label ? "Type to change it, or select words to mark a slot" : "Type an intent's name, known or new"];
}

function drawOptions(list, options, highlighted, colors, onChoose) {
  list.replaceChildren(
    ...options.map(({ label, value, isNew }, index) => {
      const option = tint(make("span", isNew ? "option new" : "option"), label, colors);
      if (isNew) option.append(make("em", "", "New "));
      option.append(make("bdi", "", value === undefined ? nameOf(label) : writeValue(value)));
      Object.assign(option, { id: `option-${index}`, role: "option", ariaSelected: String(index === highlighted) });
      option.onclick = () => onChoose({ label, value });
      return option;
    }),
  );
}

// An error, followed by the stretch of the bracket form where it lies, if it has a place.
function drawProblem(box, { problem, position }, source) {
  box.replaceChildren(make("span", "", problem));
  if (position === null || position === undefined) return;
  const points = [...source];
  const part = (from, to) => points.slice(Math.max(from, 0), to).join("");
  const excerpt = box.appendChild(make("code", "", (position > 30 ? "…" : "") + part(position - 30, position)));
  excerpt.append(make("mark", "", part(position, position + 1) || " "), part(position + 1, position + 30));
}
