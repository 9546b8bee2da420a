// Drops clicks and keys that would act on something that the user is not looking at.
export default function () {
  const listening = new AbortController();
  globalThis.addEventListener("click", dropSecondClick, { capture: true, signal: listening.signal });
  document.documentElement.addEventListener("keydown", keepKeyInDialog, { signal: listening.signal });
  return () => listening.abort();
}

// By the second click of a double click, another row's button may stand under the pointer.
function dropSecondClick(event) {
  const repeats = ".nudge, .modebar, [data-testid=stPagination], [data-testid=stNumberInput]";
  const within = (selector) => event.composedPath().some((node) => node.matches?.(selector));
  if (event.detail < 2 || !within("button, a") || within(repeats)) return;
  event.preventDefault();
  event.stopPropagation();
}

// Buttons' shortcuts listen on the document, so they would act behind an open dialog or popover.
function keepKeyInDialog(event) {
  if (!["Escape", "Tab"].includes(event.key) && document.querySelector("[role=dialog]")) event.stopPropagation();
}
