// Reports a click on a cluster's name or on a point. Streamlit reports a point itself only while the lasso is put away.
export default function ({ setTriggerValue }) {
  const pick = ({ target }) => {
    const chart = target.closest?.(".st-key-raf-map .js-plotly-plot");
    const name = chart?.layout.annotations?.[target.closest(".annotation")?.dataset.index]?.name;
    const key = chart?._hoverdata?.[0]?.customdata;
    if (name) setTriggerValue("point", name);
    else if (key && chart.layout.clickmode === "event") setTriggerValue("point", key);
  };
  document.addEventListener("click", pick, true);
  return () => document.removeEventListener("click", pick, true);
}
