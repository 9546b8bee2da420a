// The frame being edited: nodes of {label, start, end, children, value, meta}, changed in place.
// `value` and `meta` are strings of JSON. The root's label is null until an intent is chosen.
// An implied value is a leaf with a value and no span. Those come last among their siblings, by label.

class Refusal extends Error {}

const isIntent = (node) => !node.label?.startsWith("SL:");
const isLeaf = (node) => !isIntent(node) && node.children.length === 0;
const isImplied = (node) => isLeaf(node) && node.value !== undefined && node.start === undefined;
const hasWords = (node) => node.start < node.end;
const nameOf = (label) => label.slice(3);
const walk = (node) => [node, ...node.children.flatMap(walk)];
const parentOf = (root, node) => walk(root).find((other) => other.children.includes(node));
const onlyIntent = (slot) => (slot.children.length === 1 && isIntent(slot.children[0]) ? slot.children[0] : null);
const covers = (node, start, end) => hasWords(node) && node.start <= start && end <= node.end;

function hull(nodes) {
  const placed = nodes.filter((node) => node.start !== undefined);
  if (placed.length === 0) return {};
  return { start: Math.min(...placed.map((node) => node.start)), end: Math.max(...placed.map((node) => node.end)) };
}

// An inner node that came without a span takes its children's, marked `derived` so that it leaves without one.
function openFrame(frame, isRoot = true) {
  if (!frame) return { label: null, children: [] };
  const node = { ...frame, children: frame.children.map((child) => openFrame(child, false)) };
  return isRoot || node.start !== undefined ? node : { ...node, ...hull(node.children), derived: true };
}

function closeFrame(node, isRoot = true) {
  const inner = hull(node.children);
  const derived = node.derived && inner.start === node.start && inner.end === node.end;
  const outgrown = isRoot && (inner.start < node.start || inner.end > node.end);
  return {
    label: node.label,
    ...(derived || outgrown ? {} : { start: node.start, end: node.end }),
    value: node.value,
    meta: node.meta,
    children: node.children.map((child) => closeFrame(child, false)),
  };
}

function insertInOrder(parent, node) {
  const next = parent.children.findIndex((child) => child.start >= node.end || isImplied(child));
  parent.children.splice(next < 0 ? parent.children.length : next, 0, node);
}

// Mark words as a slot, under the innermost node that holds them all. Slots that they cover move inside it, and
// slots that they cut across give way. A lone slot of the same name is resized, as that is what the user meant.
function addSlot(root, label, start, end) {
  let parent = root;
  for (let inner; (inner = parent.children.find((child) => covers(child, start, end))); ) parent = inner;
  const touched = parent.children.filter((child) => hasWords(child) && child.start < end && start < child.end);
  const same = isLeaf(parent) ? parent : touched.length === 1 && isLeaf(touched[0]) ? touched[0] : null;
  if (same?.label === label) return Object.assign(same, { start, end });
  const slot = { label, start, end, children: touched.filter((child) => start <= child.start && child.end <= end) };
  parent.children = parent.children.filter((child) => !touched.includes(child));
  insertInOrder(parent, slot);
  return slot;
}

function addEmptySlot(parent, label, position) {
  const slot = { label, start: position, end: position, children: [] };
  parent.children.push(slot);
  sortImplied(parent);
  return slot;
}

// Give `parent` an implied value, in place of the node `old` if there is one. A value that it has already is not doubled.
function imply(parent, label, value, old) {
  const others = parent.children.filter((child) => child !== old);
  const twin = others.find((child) => isImplied(child) && child.label === label && child.value === value);
  const slot = twin ?? { label, value, meta: old?.meta, children: [] };
  parent.children = twin ? others : [...others, slot];
  sortImplied(parent);
  return slot;
}

function sortImplied(parent) {
  const key = (node) => (isImplied(node) ? `${node.label}\0${node.value}` : "");
  parent.children.sort((a, b) => (key(a) > key(b)) - (key(a) < key(b)));
}

const canNest = (node) => !isIntent(node) && !isImplied(node) && !node.children.some(isIntent);

function nestIntent(slot, label) {
  const intent = { label, start: slot.start, end: slot.end, children: slot.children };
  slot.children = [intent];
  return intent;
}

// A slot goes with all that is in it. A nested intent leaves its slot behind, holding the words.
function removeNode(root, node) {
  const parent = parentOf(root, node);
  parent.children = parent.children.filter((child) => child !== node);
  if (isLeaf(parent) && parent.start === undefined) parent.start = parent.end = 0;
}

// A slot and the one intent in it move together, and outer nodes grow to make room.
function resizeNode(root, node, start, end) {
  const outer = parentOf(root, node);
  const slot = isIntent(node) && onlyIntent(outer) ? outer : node;
  const moved = new Map([slot, onlyIntent(slot)].filter(Boolean).map((each) => [each, { start, end }]));
  for (let above = parentOf(root, slot); above !== root; above = parentOf(root, above)) {
    moved.set(above, hull([above, { start, end }]));
  }
  for (const [each, span] of moved) {
    const others = (nodes) => nodes.filter((other) => !moved.has(other) && hasWords(other));
    const cut = others(each.children).find((child) => !covers(span, child.start, child.end));
    if (cut) throw new Refusal(`${nameOf(each.label)} has to keep ${nameOf(cut.label)} inside it. Change that first.`);
    const hit = others(parentOf(root, each).children).find((other) => other.start < span.end && span.start < other.end);
    if (hit) throw new Refusal(`Those words belong to ${nameOf(hit.label)}. Shorten or remove it first.`);
  }
  for (const [each, span] of moved) Object.assign(each, span);
}

// Keep spans on their words while the text is edited. A slot whose words are deleted is marked `emptied`: it takes
// whatever is typed in their place, and `tidy` drops it if nothing is.
function followEdit(root, { start, end, inserted }) {
  const after = start + inserted.length;
  const shift = after - end;
  const continuesWord = /^[\p{L}\p{N}\p{M}]+$/u.test(inserted.join("")) && !UNSPACED.test(inserted[0]);
  delete root.start;
  delete root.end;
  const wants = (node) => {
    if (node.emptied) return node.start === start;
    if (!covers(node, start, end)) return false;
    return start < end || (start > node.start && (end < node.end || continuesWord));
  };
  const follow = (node, mayTake) => {
    if (node.start === undefined) return false;
    const [had, takes] = [hasWords(node), mayTake && wants(node)];
    if (takes) node.end = Math.max(node.end + shift, after);
    else if (!had) node.start = node.end = node.start > end ? node.start + shift : Math.min(node.start, start);
    else {
      node.start = node.start < start ? node.start : Math.max(node.start + shift, after);
      node.end = Math.max(node.start, node.end > end ? node.end + shift : Math.min(node.end, start));
    }
    node.emptied = (had || node.emptied) && !hasWords(node);
    followAll(node.children, takes);
    return takes;
  };
  const followAll = (nodes, mayTake) => nodes.forEach((node) => follow(node, mayTake) && (mayTake = false));
  followAll(root.children, true);
}

function tidy(node, utterance) {
  node.children = node.children.filter((child) => {
    if (hasWords(child)) {
      [child.start, child.end] = utterance.trim(child.start, child.end);
      child.emptied = !hasWords(child);
    }
    tidy(child, utterance);
    return !child.emptied;
  });
}

// Visit a node's content in reading order: runs of plain text, and children with the stretch that each takes up.
function eachPart(node, from, to, onText, onChild) {
  let reached = from;
  for (const child of node.children) {
    const start = isImplied(child) ? to : Math.min(Math.max(child.start ?? reached, reached), to);
    const end = Math.min(Math.max(child.end ?? start, start), to);
    onText(reached, start);
    onChild(child, start, end);
    reached = end;
  }
  onText(reached, to);
}

// The bracket form with every word, as raf_core.notation.write_frame gives it. Only the server reads brackets.
function writeBrackets(root, utterance) {
  if (!root.label) return "";
  const tokens = [];
  const escaped = (text) => text.replace(/[[\]\\]/g, "\\$&");
  const words = (from, to) => tokens.push(...escaped(utterance.slice(from, to)).split(/[\p{White_Space}\x1c-\x1f]+/u));
  const write = (node, from, to) => {
    tokens.push("[" + node.label.replace(/[[\]\\\p{White_Space}]/gu, "\\$&"));
    if (isImplied(node)) tokens.push(`[=${escaped(writeValue(node.value))}]`);
    eachPart(node, from, to, words, write);
    tokens.push("]");
  };
  write(root, 0, utterance.length);
  return tokens.filter(Boolean).join(" ");
}
