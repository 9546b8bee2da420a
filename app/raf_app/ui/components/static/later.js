// Runs the fragment that it is in once more, in a moment.
export default function ({ setTriggerValue }) {
  const timer = setTimeout(() => setTriggerValue("due", true), 700);
  return () => clearTimeout(timer);
}
