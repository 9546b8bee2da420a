// One example being edited, and every change that a user can make to it. Nothing here touches the page.

const UNDO_STEPS = 200;

class Draft {
  // `seen` is the workspace's revision when the work began, from which the server follows renamed labels.
  constructor(source, seen) {
    this.seen = seen;
    this.load(source);
  }

  // `source` is the {text, frame, version, unlabelled} that the server holds.
  load(source) {
    this.base = source;
    this.theirs = null;
    this.past = [];
    this.future = [];
    this.restore({ text: source.text, root: openFrame(source.frame) });
  }

  restore({ text, root }) {
    this.utterance = new Utterance(text);
    this.root = root;
    this.typedBrackets = null;
    this.suggested = this.restored = false;
    this.typing = false;
    this.select(root);
  }

  get snapshot() {
    return { text: this.utterance.text, root: structuredClone(this.root) };
  }

  get content() {
    return { text: this.utterance.text, frame: closeFrame(this.root), brackets: this.typedBrackets, seen: this.seen };
  }

  matches(source) {
    const written = (text, root) => JSON.stringify([text, closeFrame(root)]);
    return written(source.text, openFrame(source.frame)) === written(this.utterance.text, this.root);
  }

  get isChanged() {
    return this.typedBrackets !== null || !this.matches(this.base);
  }

  // Whether the user has done anything that would be a loss. The parser's suggestion can be had again.
  get isWorkedOn() {
    return this.suggested ? this.utterance.text !== this.base.text : this.isChanged;
  }

  // Take in what the server now holds. Unsaved work is never replaced: the user is asked.
  receive(source) {
    const content = ({ text, frame }) => JSON.stringify([text, frame]);
    if (content(source) === content(this.base) || this.matches(source)) [this.base, this.theirs] = [source, null];
    else if (!this.isWorkedOn) this.load(source);
    // Only the parser's draft has changed, and the user's own is the better one.
    else if (source.version === this.base.version || (source.unlabelled && this.base.unlabelled && source.text === this.base.text)) {
      [this.base, this.theirs] = [source, null];
    } else this.theirs = source;
  }

  // A slot's value, while a save would keep it: until the slot has other words or another label.
  keptValue(node) {
    if (!node.value || isIntent(node) || isImplied(node)) return undefined;
    const meaning = (slot, points) => [slot.label, slot.value, points.slice(slot.start, slot.end).join("").replace(/\s/g, "").toLowerCase()].join();
    const isStored = walk(openFrame(this.base.frame)).some((old) => meaning(old, [...this.base.text]) === meaning(node, this.utterance.points));
    return isStored ? node.value : undefined;
  }

  keepMine() {
    [this.base, this.theirs] = [this.theirs, null];
  }

  // Run an edit as one step that can be undone. An edit that throws must have changed nothing.
  change(edit) {
    const before = this.snapshot;
    edit();
    this.past = [...this.past.slice(-UNDO_STEPS), before];
    this.future = [];
    this.typedBrackets = null;
    this.suggested = this.restored = false;
  }

  travel(from, to) {
    if (from.length === 0) return;
    to.push(this.snapshot);
    this.restore(from.pop());
  }

  replaceWith({ text, frame }) {
    this.change(() => this.restore({ text, root: openFrame(frame) }));
  }

  editText(text, caret) {
    const [suggested, after] = [this.suggested, new Utterance(text)];
    const edit = () => {
      followEdit(this.root, difference(this.utterance, after, [...text.slice(0, caret)].length));
      this.utterance = after;
    };
    if (this.typing) edit();
    else this.change(edit);
    [this.typing, this.suggested] = [true, suggested];
    this.select(this.root);
  }

  // Returns whether the text was being edited.
  finishText() {
    const was = this.typing;
    if (was) tidy(this.root, this.utterance);
    this.typing = false;
    return was;
  }

  // Either a node is selected, or a `range` of words. `adding` is "intent", "empty" or "implied" while one is being
  // named, and then "value" while the value of the slot `implying` is being chosen.
  select(node, adding = null, implying = null) {
    [this.node, this.range, this.adding, this.implying] = [node, null, adding, implying];
  }

  selectRange(start, end, anchor = [start, end]) {
    [this.node, this.range, this.adding, this.anchor] = [null, [start, end], null, anchor];
  }

  // Words that are exactly a slot stand for that slot.
  settle() {
    const [start, end] = this.range ?? [];
    const slot = walk(this.root).find((node) => isLeaf(node) && node.start === start && node.end === end);
    if (slot) this.select(slot);
  }

  extendTo(unit) {
    const anchor = this.range ? this.anchor : (this.span ?? [unit.start, unit.end]);
    this.selectRange(Math.min(anchor[0], unit.start), Math.max(anchor[1], unit.end), anchor);
  }

  get span() {
    return this.range ?? (this.node !== this.root && hasWords(this.node) ? [this.node.start, this.node.end] : null);
  }

  // The utterance's words, cut wherever a slot ends inside one: with 7 marked in 7am, am is a word.
  get words() {
    const edges = [...new Set(walk(this.root).flatMap((node) => [node.start, node.end]))].sort((a, b) => a - b);
    return this.utterance.words.flatMap(({ start, end }) => {
      const cuts = [start, ...edges.filter((edge) => start < edge && edge < end), end];
      return cuts.slice(1).map((cut, index) => ({ start: cuts[index], end: cut }));
    });
  }

  stepWord(step) {
    const [start, end] = this.span ?? [0, this.utterance.length];
    // From a node that holds others, the first step goes into it.
    const enters = !this.span || (!this.range && !isLeaf(this.node));
    const word =
      step > 0
        ? this.words.find((each) => each.start >= (enters ? start : end))
        : this.words.findLast((each) => each.end <= (enters ? end : start));
    if (!word) return;
    this.selectRange(word.start, word.end);
    this.settle();
  }

  stepNode(step) {
    const nodes = walk(this.root);
    this.select(nodes.at((Math.max(nodes.indexOf(this.node), 0) + step) % nodes.length));
  }

  // Shift with an arrow: a range grows away from where it began, and a slot moves its end.
  stretch(step) {
    if (!this.span) return this.stepWord(step);
    const backwards = this.range && (this.range[0] < this.anchor[0] || (step < 0 && this.range[1] <= this.anchor[1]));
    this.nudge(backwards ? "start" : "end", step, this.words);
  }

  nudge(edge, step, units = this.utterance.characters) {
    const span = this.span && moveEdge(units, this.span, edge, step);
    if (!span) return;
    if (this.range) this.range = span;
    else this.change(() => resizeNode(this.root, this.node, ...span));
  }

  // Begin an implied value of the intent that the selection is in.
  beginImplied() {
    let intent = this.node ?? this.root;
    while (!isIntent(intent)) intent = parentOf(this.root, intent);
    this.select(intent, "implied");
  }

  // The slot whose value the picker is asking for, if it is not asking for a label.
  get valueSlot() {
    if (this.adding === "value") return this.implying;
    return this.node && isImplied(this.node) ? this.node.label : null;
  }

  chooseValue(value) {
    const { root, node } = this;
    const [parent, old] = this.adding ? [node, null] : [parentOf(root, node), node];
    this.change(() => this.select(imply(parent, this.valueSlot, value, old)));
  }

  get prefix() {
    const wantsSlot = this.range || ["empty", "implied"].includes(this.adding) || (!this.adding && !isIntent(this.node));
    return wantsSlot ? "SL:" : "IN:";
  }

  choose(label) {
    if (this.adding === "implied") return this.select(this.node, "value", label);
    this.change(() => {
      const { root, node } = this;
      if (this.range) {
        const slot = addSlot(root, label, ...this.range);
        // A slot directly inside a slot is allowed but rare, so ask at once for the intent between them.
        const outer = [slot, parentOf(root, slot)].find((each) => canNest(each) && !isLeaf(each));
        this.select(outer ?? slot, outer ? "intent" : null);
      } else if (this.adding === "intent") this.select(nestIntent(node, label));
      else if (this.adding === "empty") {
        const end = node === root ? this.utterance.trim(0, this.utterance.length)[1] : (node.end ?? 0);
        this.select(addEmptySlot(node, label, end));
      } else node.label = label;
    });
  }

  remove() {
    if (!this.node || this.node === this.root) return;
    const parent = parentOf(this.root, this.node);
    const span = isIntent(this.node) ? null : this.span;
    this.change(() => removeNode(this.root, this.node));
    // The freed words stay selected, so that the keyboard carries on from the same place.
    if (span) this.selectRange(...span);
    else this.select(parent);
  }

  removeValue() {
    this.change(() => delete this.node.value);
  }

  flatten() {
    this.change(() => (this.node.children = []));
    this.select(this.node);
  }
}
