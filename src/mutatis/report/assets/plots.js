// From a Chart of figures/charts.py to Plotly's traces and layout. A point is [at, value, low, high].

const SYMBOLS = {
  o: "circle", s: "square", D: "diamond", "^": "triangle-up", v: "triangle-down", P: "cross", X: "x",
};
const DASHES = { "-": "solid", "--": "dash", ":": "dot" };
const DIVERGING = ["#053061", "#4393c3", "#f7f7f7", "#d6604d", "#67001f"];
const SEQUENTIAL = ["#f7fbff", "#c6dbef", "#6baed6", "#2171b5", "#08306b"];

// Plotly reads some HTML tags in its labels.
const plain = (text) => String(text).replace(/[&<>%]/g, (mark) => `&#${mark.charCodeAt(0)};`);

function wrapped(label, width) {
  const lines = [""];
  for (const word of label.match(new RegExp(`\\S{1,${width}}`, "gu")) ?? []) {
    if (lines.at(-1) && `${lines.at(-1)} ${word}`.length > width) lines.push("");
    lines.push(`${lines.pop()} ${word}`.trim());
  }
  return lines.map(plain).join("<br>");
}

const lineCount = (text) => text.split("<br>").length;
const isSigned = (chart) => !/^(Accuracy|Share|Corrected share)/.test(chart.quantity);
const writerOf = (chart) =>
  numberWriter(chart.series.flatMap(({ points }) => points.map((point) => point[1])), isSigned(chart));

// What a point is called, on hover and in the chart's table.
function pointName(chart, series, [at]) {
  const axis = chart.along.replace(/ \(.*/, "").toLowerCase();
  if (chart.kind === "curves") return `${series.name}, ${axis} ${Number(at.toFixed(2))}`;
  if (chart.kind === "dots") {
    const { group, label } = chart.rows[at];
    return joined(group, label, chart.series.length > 1 && series.name);
  }
  const column = /^\d+$/.test(chart.columns[at]) ? chart.columns[at] : `${at}: ${chart.columns[at]}`;
  return `${chart.across} ${series.name}, ${axis} ${column}`;
}

function hoverTexts(chart, series, { number, bounds }) {
  return series.points.map((point) => {
    const range = bounds(point[2], point[3]);
    const name = wrapped(pointName(chart, series, point), 44);
    return `${name}<br><b>${number(point[1])}</b>${range && ` (${range})`}`;
  });
}

function axis(title, width, more = {}) {
  const text = wrapped(title, width);
  const style = { fixedrange: true, automargin: true, zeroline: false, gridcolor: "#e8eaee" };
  return { ...style, title: { text, standoff: 8, font: { size: 12 } }, ...more };
}

function styled(chart, series, writer) {
  return {
    name: wrapped(series.name, 70),
    marker: { color: series.colour, symbol: SYMBOLS[series.marker], size: 7 },
    line: { color: series.colour, dash: DASHES[series.dash], width: series.marker ? 2 : 1.2 },
    hoverinfo: "text",
    hovertext: hoverTexts(chart, series, writer),
  };
}

function dotsPlot(chart, isNarrow) {
  const [ticks, places, writer] = [[], [], writerOf(chart)];
  chart.rows.forEach(({ group, label }, index) => {
    if (group !== (chart.rows[index - 1]?.group ?? "")) ticks.push(`<b>${plain(group)}</b>`);
    places.push(ticks.push(wrapped(label, isNarrow ? 18 : 34)) - 1);
  });
  const marked = chart.series.filter((series) => series.marker);
  const dots = (series, offset, more) => ({
    ...styled(chart, series, writer),
    mode: "markers",
    x: series.points.map(([, value]) => value),
    y: series.points.map(([at]) => places[at] + offset),
    error_x: {
      array: series.points.map(([, value, , high]) => (high ?? value) - value),
      arrayminus: series.points.map(([, value, low]) => value - (low ?? value)),
      color: series.colour,
      thickness: 1.4,
      width: 0,
    },
    ...more,
  });
  const traces = chart.series.flatMap((series) => {
    if (!series.marker) {
      const line = styled(chart, series, writer);
      const x = series.points.flatMap(([, value]) => [value, value, null]);
      const y = series.points.flatMap(([at]) => [places[at] - 0.5, places[at] + 0.5, null]);
      return { ...line, mode: "lines", x, y, hovertext: line.hovertext.flatMap((text) => [text, text, ""]) };
    }
    const offset = 0.25 * (marked.indexOf(series) - (marked.length - 1) / 2);
    if (!chart.rows[0].colour) return dots(series, offset);
    return series.points.map((point) => {
      const { label, colour } = chart.rows[point[0]];
      return dots({ ...series, name: label, colour, points: [point] }, offset, { showlegend: false });
    });
  });
  const stripe = { type: "rect", xref: "paper", x0: 0, x1: 1, layer: "below", line: { width: 0 } };
  const layout = {
    height: Math.max(34, 15 * Math.max(...ticks.map(lineCount)) + 4) * ticks.length + 60,
    xaxis: axis(`${chart.quantity}, with 95% interval`, isNarrow ? 32 : 60, {
      ...(chart.limits ? { range: [...chart.limits] } : { rangemode: "tozero", zeroline: true }),
    }),
    yaxis: axis(isNarrow ? "" : chart.along, 40, {
      showgrid: false,
      range: [ticks.length - 0.5, -0.5],
      tickvals: ticks.map((_, index) => index),
      ticktext: ticks,
      ticklabelstandoff: 8,
    }),
    shapes: places.map((y) => ({ ...stripe, y0: y - 0.46, y1: y + 0.46, fillcolor: "rgba(120,130,150,0.07)" })),
  };
  return { traces, layout };
}

function curvesPlot(chart, isNarrow) {
  const writer = writerOf(chart);
  const traces = chart.series.flatMap((series) => {
    const known = series.points.filter(([, value]) => value != null);
    const edge = (end) => known.map((point) => point[end] ?? point[1]);
    const band = {
      x: [...known, ...[...known].reverse()].map(([at]) => at),
      y: [...edge(3), ...edge(2).reverse()],
      mode: "none",
      fill: "toself",
      fillcolor: `${series.colour}22`,
      hoverinfo: "skip",
      showlegend: false,
    };
    const line = {
      ...styled(chart, series, writer),
      mode: series.marker ? "lines+markers" : "lines",
      x: series.points.map(([at]) => at),
      y: series.points.map(([, value]) => value),
    };
    return series.marker ? [band, line] : [line];
  });
  const deepest = Math.max(...chart.series.flatMap(({ points }) => points.at(-1)?.[0] ?? []));
  const dtick = chart.along.startsWith("Layer") ? Math.ceil(deepest / 12) || 1 : 0.25;
  const layout = {
    height: 300,
    xaxis: axis(chart.along, isNarrow ? 36 : 70, { showgrid: false, dtick }),
    yaxis: axis(chart.quantity, 34, { ticklabelstandoff: 4, ...(chart.limits && { range: [...chart.limits] }) }),
  };
  return { traces, layout };
}

function mapPlot(chart, isNarrow) {
  const writer = writerOf(chart);
  const inColumns = (series, values) =>
    chart.columns.map((_, column) => values[series.points.findIndex(([at]) => at === column)] ?? null);
  const [zmin, zmax] = chart.limits;
  const cells = {
    type: "heatmap",
    z: chart.series.map((series) => inColumns(series, series.points.map(([, value]) => value))),
    text: chart.series.map((series) => inColumns(series, hoverTexts(chart, series, writer))),
    hoverinfo: "text",
    zmin,
    zmax,
    colorscale: (zmin === 0 ? SEQUENTIAL : DIVERGING).map((colour, index) => [index / 4, colour]),
    xgap: 1,
    ygap: 1,
    colorbar: { thickness: 10, outlinewidth: 0, title: { text: plain(chart.quantity), side: "right" } },
  };
  const ticks = (labels, most) => {
    const step = Math.ceil(labels.length / most);
    const tickvals = [...labels.keys()].filter((index) => index % step === 0);
    return { showgrid: false, tickvals, ticktext: tickvals.map((index) => plain(labels[index])) };
  };
  const layout = {
    height: 340,
    xaxis: axis(chart.along, isNarrow ? 26 : 70, ticks(chart.columns, isNarrow ? 14 : 28)),
    yaxis: axis(chart.across, 34, ticks(chart.series.map(({ name }) => name), 16)),
  };
  return { traces: [cells], layout };
}

function plotOf(chart, isNarrow) {
  const { traces, layout } = { dots: dotsPlot, curves: curvesPlot, map: mapPlot }[chart.kind](chart, isNarrow);
  const base = {
    font: { family: getComputedStyle(document.body).fontFamily, size: 12, color: "#1c2026" },
    margin: { l: 8, r: 8, t: 8, b: 8 },
    hoverlabel: { bgcolor: "white", bordercolor: "#cdd2da", font: { color: "#1c2026" } },
    hovermode: "closest",
    showlegend: false,
    dragmode: false,
  };
  return { data: traces, layout: { ...base, ...layout } };
}
