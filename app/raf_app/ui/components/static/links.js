// Opens links between pages without a reload, which would start a new session.
export default function ({ setTriggerValue }) {
  window.rafHistory ??= oneStepPerAction();
  const follow = (event) => {
    const link = event.composedPath().find((node) => node.matches?.("a.raf-link"));
    if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    setTriggerValue("follow", link.getAttribute("href"));
  };
  document.addEventListener("click", follow);
  return () => document.removeEventListener("click", follow);
}

// Streamlit adds a step to the history for each parameter that is written, and two for a change of page: first the
// new parameters on the old page. Back would then pass through pages that nobody saw.
function oneStepPerAction() {
  const push = history.pushState.bind(history);
  let acted = false;
  for (const type of ["pointerdown", "click", "keydown"]) addEventListener(type, () => (acted = true), true);
  addEventListener("popstate", () => (acted = false));
  history.pushState = (...step) => {
    if (acted) push(...step);
    else history.replaceState(...step);
    acted = false;
  };
  return true;
}
