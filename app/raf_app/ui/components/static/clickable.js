// Draws HTML that Python has escaped, and reports clicks on its [data-action] elements.
export default function ({ data, parentElement, setTriggerValue }) {
  let root = parentElement.querySelector(":scope > .raf-clickable");
  if (!root) {
    root = parentElement.appendChild(document.createElement("div"));
    root.className = "raf-clickable";
  }
  // Drawing again would clear the ticks and the focus.
  if (root.drawn !== data.html) root.innerHTML = root.drawn = data.html;

  const boxes = () => [...root.querySelectorAll("input[data-pick]")];
  const picked = () => boxes().filter((box) => box.checked).map((box) => box.dataset.pick);

  root.onchange = ({ target }) => {
    const all = root.querySelector("input[data-pick-all]");
    if (target === all) for (const box of boxes()) box.checked = all.checked;
    else if (all) all.checked = picked().length === boxes().length;
    for (const count of root.querySelectorAll("[data-pick-count]")) count.textContent = picked().length;
  };
  root.onclick = ({ target }) => {
    const button = target.closest("[data-action]");
    if (!button) return;
    const { action, value } = button.dataset;
    setTriggerValue("click", { action, values: value === undefined ? picked() : [value] });
  };
}
