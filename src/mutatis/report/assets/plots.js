// From a Chart of figures/charts.py to Plotly's traces and layout. A point is [at, value, low, high].

const SYMBOLS = {
  o: "circle", s: "square", D: "diamond", "^": "triangle-up", v: "triangle-down", P: "cross", X: "x", ".": "circle",
};
const DASHES = { "-": "solid", "--": "dash", ":": "dot" };
const DIVERGING = ["#053061", "#4393c3", "#f7f7f7", "#d6604d", "#67001f"];
const SEQUENTIAL = ["#f7fbff", "#c6dbef", "#6baed6", "#2171b5", "#08306b"];
const MOST_LABELS = 1000; // in a map's cells, beyond which they would be too small to read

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
const isSigned = (chart) => !/^(Accuracy|Share|Pairs|Cosine)/.test(chart.quantity);
const writerOf = (chart) =>
  numberWriter(chart.series.flatMap(({ points }) => points.map((point) => point[1])), isSigned(chart));

// What a point is called, on hover and in the chart's table.
function pointName(chart, series, [at]) {
  const axis = chart.along.replace(/ \(.*/, "").toLowerCase();
  if (chart.kind === "curves") {
    return [series.name, `${axis} ${chart.columns[at] ?? Number(at.toPrecision(4))}`].filter(Boolean).join(", ");
  }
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
    marker: { color: series.colour, symbol: SYMBOLS[series.marker], size: series.marker === "." ? 3 : 7 },
    line: { color: series.colour, dash: DASHES[series.dash], width: series.marker ? 2 : 1.2 * series.width },
    showlegend: Boolean(series.name) && chart.series.find(({ name }) => name === series.name)?.points === series.points,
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
    const offset = Math.min(0.25, 0.8 / marked.length) * (marked.indexOf(series) - (marked.length - 1) / 2);
    if (!chart.rows[0].colour) return dots(series, offset);
    return series.points.map((point) => {
      const { label, colour } = chart.rows[point[0]];
      return dots({ ...series, name: label, colour, points: [point] }, offset, { showlegend: false });
    });
  });
  const stripe = { type: "rect", xref: "paper", x0: 0, x1: 1, layer: "below", line: { width: 0 } };
  const hasBounds = marked.some(({ points }) => points.some(([, , low]) => low != null));
  const layout = {
    height: Math.max(ticks.length > 16 ? 22 : 34, 15 * Math.max(...ticks.map(lineCount)) + 4) * Math.max(2, ticks.length) + 70,
    xaxis: axis(hasBounds ? `${chart.quantity}, with 95% interval` : chart.quantity, isNarrow ? 32 : 60, {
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

// Plotly's logarithmic axis cannot cross 0, so the values are moved, and the ticks with them.
function scaleOf(threshold, values) {
  if (!threshold) return { place: (value) => value, ticks: {} };
  const place = (value) => (value == null ? null : Math.asinh(value / threshold));
  const largest = values.reduce((most, value) => Math.max(most, Math.abs(value)), threshold);
  const powers = [];
  for (let power = Math.ceil(Math.log10(threshold)); 10 ** power <= 10 * largest; power++) powers.push(Number(`1e${power}`));
  const marks = [0, ...powers, ...powers.map((each) => -each)];
  return { place, ticks: { tickvals: marks.map(place), ticktext: marks.map(String) } };
}

function curvesPlot(chart, isNarrow) {
  const [writer, every] = [writerOf(chart), chart.series.flatMap(({ points }) => points)];
  const [x, y] = [chart.log_x, chart.log_y].map((threshold, end) => scaleOf(threshold, every.map((point) => point[end])));
  const traces = chart.series.flatMap((series) => {
    const known = series.points.filter(([, value]) => value != null);
    const edge = (end) => known.map((point) => y.place(point[end] ?? point[1]));
    const band = {
      x: [...known, ...[...known].reverse()].map(([at]) => x.place(at)),
      y: [...edge(3), ...edge(2).reverse()],
      mode: "none",
      fill: "toself",
      fillcolor: `${series.colour}22`,
      hoverinfo: "skip",
      showlegend: false,
    };
    const line = {
      ...styled(chart, series, writer),
      mode: [series.dash && "lines", series.marker && "markers"].filter(Boolean).join("+"),
      x: series.points.map(([at]) => x.place(at)),
      y: series.points.map(([, value]) => y.place(value)),
    };
    return known.some(([, , low]) => low != null) ? [band, line] : [line];
  });
  const deepest = every.reduce((most, [at]) => Math.max(most, at), 0);
  const isWhole = !chart.log_x && deepest <= 100 && every.every(([at]) => Number.isInteger(at));
  const named = chart.columns.length && { tickvals: [...chart.columns.keys()], ticktext: chart.columns.map(plain) };
  const ticks = named || (isWhole ? { dtick: Math.ceil(deepest / 12) || 1 } : x.ticks);
  const layout = {
    height: 300,
    xaxis: axis(chart.along, isNarrow ? 36 : 70, { showgrid: false, ...ticks }),
    yaxis: axis(chart.quantity, 34, { ticklabelstandoff: 4, ...y.ticks, ...(chart.limits && { range: [...chart.limits] }) }),
  };
  return { traces, layout };
}

function graphPlot(chart, isNarrow) {
  const traces = chart.series.map((series) => ({
    ...styled({ ...chart, kind: "curves" }, series, writerOf(chart)),
    mode: "lines",
    hoverinfo: "skip",
    opacity: 0.65,
    x: series.points.map(([x]) => x),
    y: series.points.map(([, y]) => y),
  }));
  const box = { showarrow: false, bgcolor: "white", bordercolor: "#6b6b6b", font: { size: isNarrow ? 8 : 10 } };
  const layout = {
    height: 60 + 34 * Math.max(...chart.labels.map(([, y]) => y)),
    xaxis: { visible: false, fixedrange: true },
    yaxis: { visible: false, fixedrange: true },
    annotations: chart.labels.map(([x, y, text]) => ({ x, y, text: plain(text), ...box })),
  };
  return { traces, layout };
}

function mapPlot(chart, isNarrow) {
  const writer = writerOf(chart);
  const inColumns = (series, values) => {
    const line = chart.columns.map(() => null);
    series.points.forEach(([at], index) => (line[at] = values[index]));
    return line;
  };
  const [zmin, zmax] = chart.limits;
  const cells = {
    type: "heatmap",
    z: chart.series.map((series) => inColumns(series, series.points.map(([, value]) => value))),
    text: chart.series.map((series) => inColumns(series, hoverTexts(chart, series, writer))),
    hoverinfo: "text",
    zmin,
    zmax,
    colorscale: (zmin === 0 ? SEQUENTIAL : DIVERGING).map((colour, index) => [index / 4, colour]),
    xgap: chart.columns.length > 64 ? 0 : 1,
    ygap: 1,
    colorbar: { thickness: 10, outlinewidth: 0, title: { text: plain(chart.quantity), side: "right" } },
  };
  const ticks = (labels, most) => {
    const step = Math.ceil(labels.length / most);
    const tickvals = [...labels.keys()].filter((index) => index % step === 0);
    return { showgrid: false, tickvals, ticktext: tickvals.map((index) => plain(labels[index])) };
  };
  const inCell = ([x, y, text]) => {
    const share = ((cells.z[y][x] ?? zmin) - zmin) / (zmax - zmin);
    const isDark = zmin === 0 ? share > 0.6 : Math.abs(share - 0.5) > 0.3;
    const lines = text.split("\n").slice(0, isNarrow ? 1 : undefined);
    return { x, y, text: lines.map(plain).join("<br>"), showarrow: false, font: { size: 9, color: isDark ? "white" : "black" } };
  };
  const layout = {
    height: 340,
    annotations: chart.labels.length > MOST_LABELS ? [] : chart.labels.map(inCell),
    xaxis: axis(chart.along, isNarrow ? 26 : 70, ticks(chart.columns, isNarrow ? 14 : 28)),
    yaxis: axis(chart.across, 34, ticks(chart.series.map(({ name }) => name), 16)),
  };
  return { traces: [cells], layout };
}

function plotOf(chart, isNarrow) {
  const { traces, layout } = { dots: dotsPlot, curves: curvesPlot, map: mapPlot, graph: graphPlot }[chart.kind](chart, isNarrow);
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
