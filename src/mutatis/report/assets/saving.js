// Save a chart or a run's figure as SVG or PDF.

const SAVED_WIDTH = 680;

// Rows with colours of their own, and a map's colour bar, are their own legend.
const keysOf = (chart) =>
  chart.series.filter(({ name, marker }) => name && chart.kind !== "map" && !(marker && chart.rows[0]?.colour));

// The page sets the title and the legend beside a chart, and its file needs them inside.
async function chartAsSvg(chart) {
  const { data, layout } = plotOf(chart, false);
  const text = `<b>${wrapped(chart.title, 76)}</b><br>${wrapped(joined(chart.subject, chart.detail), 84)}`;
  const top = 18 * lineCount(text) + 22;
  const keys = unique(keysOf(chart).map(({ name }) => name)).reduce((lines, name) => lines + lineCount(wrapped(name, 70)), 0);
  const height = layout.height + top + 20 * keys;
  Object.assign(layout, {
    height,
    margin: { ...layout.margin, t: top, r: 16 },
    title: { text, font: { size: 13 }, x: 0.015, y: 1 - 22 / height, yanchor: "top" },
    showlegend: keys > 0,
    legend: { x: 0, xanchor: "left", yref: "container", y: 0, yanchor: "bottom", orientation: "h", maxheight: height, traceorder: "normal" },
  });
  const url = await Plotly.toImage({ data, layout }, { format: "svg", width: SAVED_WIDTH, height });
  return new Blob([decodeURIComponent(url.slice(url.indexOf(",") + 1))], { type: "image/svg+xml" });
}

function storedSvg({ svg }) {
  return new Blob([Uint8Array.from(atob(svg), (byte) => byte.charCodeAt(0))], { type: "image/svg+xml" });
}

function saveSvg(name, svg) {
  el("a", { href: URL.createObjectURL(svg), download: `${name}.svg` }).click();
}

// The browser's own printing makes a vector PDF with fonts for any script. The title names the file.
async function savePdf(name, svg) {
  const picture = el("img", { src: URL.createObjectURL(svg) });
  await picture.decode();
  const size = `@page { size: ${picture.naturalWidth}px ${picture.naturalHeight}px; margin: 0 }`;
  const sheet = el("div", { id: "sheet" }, el("style", {}, size), picture);
  document.getElementById("sheet")?.remove();
  document.body.append(sheet);
  document.title = name;
  const restore = () => {
    sheet.remove();
    document.title = "mutatis report";
  };
  addEventListener("afterprint", restore, { once: true });
  print();
}

function saveButtons(name, makeSvg) {
  const button = (format, save, title) =>
    el("button", { title, ariaLabel: `Save as ${format}`, onclick: async () => save(name, await makeSvg()) }, format);
  return el(
    "div",
    { className: "save" },
    button("SVG", saveSvg, `${name}.svg`),
    button("PDF", savePdf, "Choose “Save as PDF” in the print dialog"),
  );
}
