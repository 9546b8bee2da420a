// Runs the fragment that it is in once more, in a moment. Behind a dialog it waits, since a run of the page closes that.
export default function ({ parentElement, setTriggerValue }) {
  const DIALOG = "[data-testid=stDialog]";
  const fire = () => {
    if (document.querySelector(DIALOG) && !parentElement.closest(DIALOG)) timer = setTimeout(fire, 50);
    else setTriggerValue("due", true);
  };
  let timer = setTimeout(fire, 700);
  return () => clearTimeout(timer);
}
