// Makes Enter in the text box of this row press the row's main button, as it would in a form.
// `data` counts the boxes that the row has had, and each one after the first takes the focus.
export default function ({ data, parentElement }) {
  const row = parentElement.closest("[data-testid=stHorizontalBlock]");
  row.onkeydown = ({ key, target, repeat, isComposing }) => {
    if (key !== "Enter" || repeat || isComposing || !target.matches("input") || !target.value.trim()) return;
    setTimeout(() => row.querySelector("button[kind=primary]").click()); // after the box has sent its text
  };
  if (data !== (row.boxes ?? data)) row.querySelector("input")?.focus();
  row.boxes = data;
}
