// Links an example's row and its point: the pointer on either marks both, and a click on a point shows its row.
export default function () {
  const listening = new AbortController();
  const ring = Object.assign(document.createElement("i"), { className: "raf-ring" });
  const chart = () => document.querySelector(".st-key-raf-map .js-plotly-plot");
  const having = (id) => (id ? [...document.querySelectorAll(`[data-id="${globalThis.CSS.escape(id)}"]`)] : []);
  const idOf = (key) => String(key ?? "").split(":")[0];

  const ringPoint = (id) => {
    const plot = chart();
    for (const trace of (id && plot?._fullData) || []) {
      const at = trace.customdata?.findIndex((key) => idOf(key) === id) ?? -1;
      if (at < 0) continue;
      const { xaxis, yaxis } = plot._fullLayout;
      ring.style.left = `${xaxis._offset + xaxis.l2p(trace.x[at])}px`;
      ring.style.top = `${yaxis._offset + yaxis.l2p(trace.y[at])}px`;
      return plot.querySelector(".svg-container").append(ring);
    }
    ring.remove();
  };
  let marked;
  const mark = ({ target }) => {
    const row = target.closest?.("[data-id]")?.dataset.id;
    const id = row || (target.closest?.(".js-plotly-plot") ? idOf(chart()?._hoverdata?.[0]?.customdata) : "");
    if (id === marked) return;
    marked = id;
    for (const each of document.querySelectorAll(".linked")) each.classList.remove("linked");
    for (const each of having(id)) each.classList.add("linked");
    ringPoint(row);
  };
  const reveal = ({ target }) => {
    const id = target.closest?.(".raf-picture [data-id]")?.dataset.id;
    having(id).find((each) => !each.closest(".raf-picture"))?.scrollIntoView({ block: "nearest" });
  };
  document.addEventListener("mousemove", mark, { signal: listening.signal });
  document.addEventListener("click", reveal, { signal: listening.signal });
  return () => listening.abort();
}
