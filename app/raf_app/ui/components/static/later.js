// Runs the fragment that it is in once more, in a moment. Behind a dialog it waits, since a run of the page closes that.
export default function ({ parentElement, setTriggerValue }) {
  const isInDialog = (parentElement.host ?? parentElement).closest("[data-testid=stDialog]");
  const timer = setInterval(() => {
    if (!isInDialog && document.querySelector("[data-testid=stDialog]")) return;
    clearInterval(timer);
    setTriggerValue("due", true);
  }, 700);
  return () => clearInterval(timer);
}
