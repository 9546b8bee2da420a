// By the second click of a double click, another row's button may stand under the pointer.
export default function () {
  const repeats = ".nudge, .modebar, [data-testid=stPagination], [data-testid=stNumberInput]";
  const drop = (event) => {
    const within = (selector) => event.composedPath().some((node) => node.matches?.(selector));
    if (event.detail < 2 || !within("button, a") || within(repeats)) return;
    event.preventDefault();
    event.stopPropagation();
  };
  globalThis.addEventListener("click", drop, true);
  return () => globalThis.removeEventListener("click", drop, true);
}
