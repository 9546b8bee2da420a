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
  // Drawing again clears the focus, and loses the click of a button that is being pressed.
  const draw = () => {
    if (root.isPressed || root.drawn === root.wanted) return;
    const ticked = new Set(picked());
    root.innerHTML = root.drawn = root.wanted;
    for (const box of boxes()) box.checked = ticked.has(box.dataset.pick);
    count();
  };
  root.wanted = data.html;
  draw();

  root.onpointerdown = ({ button }) => {
    if (button !== 0) return;
    root.isPressed = true;
    const press = new AbortController();
    const release = () => {
      press.abort();
      root.isPressed = false;
      setTimeout(draw); // after the click
    };
    for (const end of ["pointerup", "pointercancel"]) window.addEventListener(end, release, { capture: true, signal: press.signal });
  };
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
