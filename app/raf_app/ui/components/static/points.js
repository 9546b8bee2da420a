// Reports a click on a point of the map. Streamlit does so itself only while the lasso is put away.
export default function ({ setTriggerValue }) {
  const pick = ({ target }) => {
    const chart = target.closest?.(".st-key-raf-map .js-plotly-plot");
    const key = chart?._hoverdata?.[0]?.customdata;
    if (key && chart.layout.clickmode === "event") setTriggerValue("point", key);
  };
  document.addEventListener("click", pick);
  return () => document.removeEventListener("click", pick);
}
