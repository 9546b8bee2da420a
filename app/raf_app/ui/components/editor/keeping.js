// Unsaved drafts outlive a reload, and a visit to another page, in the tab's own storage.

function keepDraft({ key }, draft) {
  const { waiting, base } = draft;
  const pending = waiting && !waiting.isLate ? waiting : null;
  if (pending?.discards || !draft.isWorkedOn) return sessionStorage.removeItem(key);
  // A save that succeeds gets no reply, so its draft stays here, marked with the request's token.
  sessionStorage.setItem(key, JSON.stringify({ base, sent: pending?.kind === "save" && pending.token, ...draft.content }));
}

// The unsaved draft, on the example as it then was; else a new draft of the source.
function openDraft({ key, source, seen, reply }) {
  const kept = JSON.parse(sessionStorage.getItem(key));
  const wasSaved = kept?.sent && kept.sent !== reply?.token && (source.version === null || source.version !== kept.base.version);
  if (!kept || wasSaved) return new Draft(source, seen);
  const draft = new Draft(kept.base, kept.seen ?? seen);
  draft.replaceWith(kept);
  return Object.assign(draft, { typedBrackets: kept.brackets, restored: true });
}
