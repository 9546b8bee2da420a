// Unsaved drafts outlive a reload, and a visit to another page, in the tab's own storage.

function keepDraft({ key, labels }, draft) {
  const { waiting, base } = draft;
  // A saved example gets a new version, which outdates its draft. A new example has none, so its draft goes now.
  const isLeaving = waiting && !waiting.isLate && (waiting.discards || (waiting.kind === "save" && base.version === null));
  if (isLeaving || !draft.isWorkedOn) return sessionStorage.removeItem(key);
  const known = walk(draft.root).map((node) => node.label).filter((label) => labels.includes(label));
  sessionStorage.setItem(key, JSON.stringify({ base, known, ...draft.content }));
}

// A draft of the source, with the unsaved work on it, unless the example or one of its labels has changed since.
function openDraft({ key, labels, source }) {
  const draft = new Draft(source);
  const kept = JSON.parse(sessionStorage.getItem(key));
  if (kept?.base.version === source.version && kept.base.text === source.text && kept.known.every((label) => labels.includes(label))) {
    draft.replaceWith(kept);
    [draft.typedBrackets, draft.restored] = [kept.brackets, true];
  }
  return draft;
}
