// Opens links between pages without a reload, which would start a new session.
export default function ({ setTriggerValue }) {
  const follow = (event) => {
    const link = event.composedPath().find((node) => node.matches?.("a.raf-link"));
    if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    setTriggerValue("follow", link.getAttribute("href"));
  };
  document.addEventListener("click", follow);
  return () => document.removeEventListener("click", follow);
}
