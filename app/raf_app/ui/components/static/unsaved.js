// Has the browser ask before a reload, while `data` is true.
export default function ({ data }) {
  globalThis.onbeforeunload = data ? (event) => event.preventDefault() : null;
  return () => (globalThis.onbeforeunload = null);
}
