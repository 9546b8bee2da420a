// Closes any open popover whenever `data` changes.
export default function ({ data }) {
  const open = document.querySelector("[data-testid=stPopoverButton][aria-expanded=true]");
  if (data !== (globalThis.rafPopoversClosed ?? data)) open?.click();
  globalThis.rafPopoversClosed = data;
}
