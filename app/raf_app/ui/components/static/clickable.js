// Draws HTML that Python has escaped, and reports clicks on its [data-action] elements.
export default function ({ data, parentElement, setTriggerValue }) {
  let root = parentElement.querySelector(":scope > .raf-clickable");
  if (!root) {
    root = parentElement.appendChild(document.createElement("div"));
    root.className = "raf-clickable";
  }
  const boxes = () => [...root.querySelectorAll("input[data-pick]")];
  const picked = () => boxes().filter((box) => box.checked).map((box) => box.dataset.pick);
  const count = () => {
    const all = root.querySelector("input[data-pick-all]");
    if (all) all.checked = picked().length === boxes().length;
    for (const count of root.querySelectorAll("[data-pick-count]")) count.textContent = picked().length;
  };
  // Drawing again would clear the focus.
  if (root.drawn !== data.html) {
    const ticked = new Set(picked());
    root.innerHTML = root.drawn = data.html;
    for (const box of boxes()) box.checked = ticked.has(box.dataset.pick);
    count();
  }

  root.onchange = ({ target }) => {
    if (target.matches("[data-pick-all]")) for (const box of boxes()) box.checked = target.checked;
    count();
  };
  root.onclick = ({ target }) => {
    const button = target.closest("[data-action]");
    if (!button) return;
    const { action, value } = button.dataset;
    setTriggerValue("click", { action, values: value === undefined ? picked() : [value] });
  };
}
