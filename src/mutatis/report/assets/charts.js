// Each function returns an element that draws its chart when asked.

const GREY = "#6b6b6b";
const SYMBOLS = { o: "circle", s: "square", D: "diamond" };
const MAJORITIES = [
  { test: "original", dash: "dot", name: "Majority class, original" },
  { test: "augmented", dash: "dash", name: "Majority class, augmented" },
];
const AXIS = { fixedrange: true, automargin: true, zeroline: false, gridcolor: "#e8eaee" };

// Plotly reads some HTML tags in its labels.
const plain = (text) => String(text).replace(/[&<>%]/g, (mark) => `&#${mark.charCodeAt(0)};`);
const interval = ({ value, low, high }, digits = 3) =>
  `<b>${value?.toFixed(digits)}</b>` +
  (low == null || high == null ? "" : ` (${low.toFixed(digits)} to ${high.toFixed(digits)})`);
const isNarrow = () => document.documentElement.clientWidth < 700;

function chart(name, height, traces, layout) {
  const element = el("div", { className: "chart", role: "img", ariaLabel: name });
  element.style.height = `${height}px`;
  const base = {
    font: { family: getComputedStyle(document.body).fontFamily, size: 12, color: "#1c2026" },
    margin: { l: 8, r: 8, t: 8, b: 8 },
    hoverlabel: { bgcolor: "white", bordercolor: "#cdd2da", font: { color: "#1c2026" } },
    hovermode: "closest",
    showlegend: false,
    dragmode: false,
  };
  const config = {
    responsive: true,
    displaylogo: false,
    modeBarButtons: [["toImage"]],
    toImageButtonOptions: { format: "svg", filename: name.replace(/\W+/g, "-") },
  };
  element.draw = () => Plotly.newPlot(element, traces, { ...base, ...layout }, config);
  return element;
}

function legend(entries) {
  const keys = entries.map(({ name, colour, shape }) => {
    const mark = el("i", { className: shape });
    mark.style.color = colour;
    return el("span", {}, mark, name);
  });
  return el("div", { className: "legend" }, keys);
}

function probeLegend() {
  return legend([
    ...DATA.series.map((series) => ({ ...series, shape: SYMBOLS[series.marker] })),
    ...MAJORITIES.map(({ name, dash }) => ({ name, colour: GREY, shape: dash })),
  ]);
}

const score = (row, series) => row.scores[series.kind]?.[series.test_set];
const majority = (row, test) => Object.values(row.scores)[0][test].majority;

// One range for all the charts of a section, so that they can be compared by eye.
function accuracyRange(rows) {
  const lows = rows.flatMap((row) => DATA.series.map((series) => score(row, series)?.low ?? 1));
  return [lows.reduce((least, low) => Math.min(least, low - 0.02), 0.45), 1.015];
}

function comparisonChart(rows, range) {
  const ticks = [];
  const placed = [];
  for (const group of groups(rows, (row) => row.place)) {
    ticks.push(`<b>${plain(capitalised(group[0].place))}</b>`);
    for (const row of group) {
      placed.push({ ...row, y: ticks.length });
      ticks.push(wrapped(row.label, isNarrow() ? 20 : 34));
    }
  }
  const points = DATA.series.map((series, index) => {
    const scored = placed.filter((row) => score(row, series));
    const values = scored.map((row) => score(row, series));
    return {
      name: series.name,
      mode: "markers",
      x: values.map((each) => each.value),
      y: scored.map((row) => row.y + (index - 1) * 0.25),
      marker: { color: series.colour, symbol: SYMBOLS[series.marker], size: 8 },
      error_x: { ...errorBars(values), color: series.colour },
      hoverinfo: "text",
      hovertext: scored.map(
        (row, at) =>
          `${plain(row.label)}, layer ${row.layer}<br>${series.name}<br>${interval(values[at])}` +
          `<br>balanced ${values[at].balanced.toFixed(3)}`,
      ),
    };
  });
  const baselines = MAJORITIES.map(({ test, dash, name }) => {
    const [x, y] = [[], []];
    for (const row of placed) {
      const isJoined = y.at(-1) === row.y - 0.5 && x.at(-1) === majority(row, test);
      x.push(...(isJoined ? [] : [null, majority(row, test)]), majority(row, test));
      y.push(...(isJoined ? [] : [null, row.y - 0.5]), row.y + 0.5);
    }
    const line = { color: GREY, dash, width: 1.2 };
    return { name, x, y, line, mode: "lines", hovertemplate: `${name}: %{x:.3f}<extra></extra>` };
  });
  const stripe = { type: "rect", xref: "paper", x0: 0, x1: 1, layer: "below", line: { width: 0 } };
  const lines = Math.max(...ticks.map((tick) => tick.split("<br>").length));
  const height = Math.max(34, 15 * lines + 4) * ticks.length + 50;
  return chart(rows[0].panel, height, [...baselines, ...points], {
    xaxis: { ...AXIS, range, dtick: 0.1, tickformat: ".1f", title: { text: "Accuracy" } },
    yaxis: {
      ...AXIS,
      showgrid: false,
      range: [ticks.length - 0.5, -0.4],
      tickvals: ticks.map((_, index) => index),
      ticktext: ticks,
      ticklabelstandoff: 8,
    },
    shapes: placed.map(({ y }) => ({
      ...stripe,
      y0: y - 0.46,
      y1: y + 0.46,
      fillcolor: "rgba(120, 130, 150, 0.07)",
    })),
  });
}

function wrapped(label, width) {
  const lines = [""];
  for (const word of label.split(" ").flatMap((w) => w.match(new RegExp(`.{1,${width}}`, "gu")))) {
    if (lines.at(-1) && `${lines.at(-1)} ${word}`.length > width) lines.push("");
    lines.push(`${lines.pop()} ${word ?? ""}`.trim());
  }
  return lines.map(plain).join("<br>");
}

function errorBars(values) {
  return {
    array: values.map(({ value, high }) => (high ?? value) - value),
    arrayminus: values.map(({ value, low }) => value - (low ?? value)),
    thickness: 1.4,
    width: 0,
  };
}

// A line through `points` of layer, value, low and high, in its band.
function curve(points, { name, colour, shape, dash }) {
  if (!points.length) return [];
  const x = points.map((point) => point.layer);
  const edge = (end) => points.map((point) => point[end] ?? point.value);
  const band = {
    x: [...x, ...[...x].reverse()],
    y: [...edge("high"), ...edge("low").reverse()],
    mode: "none",
    fill: "toself",
    fillcolor: `${colour}22`,
    hoverinfo: "skip",
  };
  const line = {
    name: plain(name),
    x,
    y: edge("value"),
    mode: "lines+markers",
    line: { color: colour, width: 2, dash },
    marker: { symbol: shape, size: 6 },
    hoverinfo: "text",
    hovertext: points.map((point) => `${plain(name)}<br>layer ${point.layer}: ${interval(point)}`),
  };
  return [band, line];
}

function baseline(rows, level, { name, dash }) {
  const points = groups(rows, (row) => row.layer).map(([first]) => first);
  return {
    x: points.map((point) => point.layer),
    y: points.map(level),
    mode: "lines",
    line: { color: GREY, dash, width: 1.2 },
    hovertemplate: `${name}: %{y:.3f}<extra></extra>`,
  };
}

function byLayer(name, height, traces, quantity, range) {
  const deepest = Math.max(...traces.flatMap((trace) => trace.x));
  return chart(name, height, traces, {
    xaxis: { ...AXIS, showgrid: false, dtick: Math.ceil(deepest / 8), title: { text: "Layer" } },
    yaxis: { ...AXIS, range, title: { text: quantity, standoff: 8 }, ticklabelstandoff: 4 },
  });
}

function layersChart({ title, points }, range) {
  const baselines = MAJORITIES.map(({ test, dash, name }) =>
    baseline(points, (point) => majority(point, test), { name, dash }),
  );
  const curves = DATA.series.flatMap((series) => {
    const scored = points.filter((point) => score(point, series));
    const values = scored.map((point) => ({ layer: point.layer, ...score(point, series) }));
    return curve(values, { ...series, shape: SYMBOLS[series.marker] });
  });
  return byLayer(title, 260, [...baselines, ...curves], "Accuracy", range);
}

const EFFECTS = { nie: "Indirect effect", nde: "Direct effect" };

function headsChart({ heads, layers, effect }) {
  const [z, text] = [[], []];
  for (const [layer, head, value, low, high] of heads) {
    (z[layer] ??= [])[head] = value;
    (text[layer] ??= [])[head] = `Layer ${layer}, head ${head}<br>${interval({ value, low, high }, 4)}`;
  }
  // Most heads' direct effect is the total effect, so that is where the colour is neutral.
  const sorted = heads.map((row) => row[2]).sort((a, b) => a - b);
  const centre = effect === "nde" ? sorted[sorted.length >> 1] : 0;
  const span = Math.max(centre - sorted[0], sorted.at(-1) - centre) || 1;
  const cells = {
    type: "heatmap",
    z,
    text,
    hoverinfo: "text",
    zmin: centre - span,
    zmax: centre + span,
    colorscale: [[0, "#2166ac"], [0.25, "#92c5de"], [0.5, "#f7f7f7"], [0.75, "#f4a582"], [1, "#b2182b"]],
    xgap: 1,
    ygap: 1,
    colorbar: { orientation: "h", thickness: 9, outlinewidth: 0, len: 0.7, x: 0.35, y: 1, nticks: 5 },
  };
  const values = layers.map(([layer, value, low, high]) => ({ layer, value, low, high }));
  const bars = {
    type: "bar",
    orientation: "h",
    xaxis: "x2",
    x: values.map((each) => each.value),
    y: values.map((each) => each.layer),
    marker: { color: "#8fa3b8" },
    error_x: { ...errorBars(values), color: "#1c2026", thickness: 1 },
    hoverinfo: "text",
    hovertext: values.map((each) => `All heads of layer ${each.layer}<br>${interval(each, 4)}`),
  };
  const steps = (length) => ({ showgrid: false, dtick: Math.ceil(length / (isNarrow() ? 8 : 16)) });
  return chart(EFFECTS[effect], 400, [cells, bars], {
    xaxis: { ...AXIS, ...steps(z.at(-1).length), domain: [0, 0.7], title: { text: "Head" } },
    xaxis2: { ...AXIS, domain: [0.75, 1], zeroline: true, nticks: 5, title: { text: "Whole layer" } },
    yaxis: { ...AXIS, ...steps(z.length), range: [-0.5, z.length - 0.5], title: { text: "Layer" } },
  });
}

const ROLES = {
  reads: ["What a probe reads", "Accuracy"],
  uses: ["What the model uses", "Share of agreement flipped"],
};

function useFigures(run) {
  const spare = [...DATA.colours.slice(2).filter((colour) => colour !== "#D55E00"), "#7a5195", "#8c6d31"];
  const names = unique(run.use.map((row) => row.series));
  const styles = names.map((name, index) => {
    const probe = DATA.series.slice(1).find((series) => name.toLowerCase().startsWith(series.kind));
    if (probe) return { name, colour: probe.colour, shape: SYMBOLS[probe.marker] };
    if (/random/i.test(name)) return { name, colour: "#9aa0a8", shape: "circle" };
    if (/patch/i.test(name)) return { name, colour: "#1c2026", shape: "circle" };
    return { name, colour: spare.shift() ?? DATA.colours[index % 6], shape: "circle" };
  });
  const figures = Object.entries(ROLES).map(([role, [title, quantity]]) => {
    const traces = styles.flatMap((style) =>
      curve(run.use.filter((row) => row.role === role && row.series === style.name), style),
    );
    if (role === "reads") traces.push(baseline(run.use, () => 0.5, { name: "Chance", dash: "dash" }));
    return el("figure", {}, heading(title), byLayer(title, 320, traces, quantity, [-0.03, 1.03]));
  });
  const chance = { name: "chance", colour: GREY, shape: "dash" };
  return [legend([...styles, chance]), el("div", { className: "grid" }, figures)];
}

function residualFigure({ residual: { points, te }, metric }) {
  const styles = unique(points.map((point) => point.position)).map((position, index) => ({
    position,
    name: `Patched at the ${position}`,
    colour: DATA.colours[index],
    shape: Object.values(SYMBOLS)[index],
  }));
  const curves = styles.flatMap((style) =>
    curve(points.filter((point) => point.position === style.position), style),
  );
  const total = baseline(points, () => te, { name: "Total effect", dash: "dash" });
  const title = "Indirect effect of the residual stream";
  return el(
    "figure",
    {},
    heading(title, `${count(points[0].n)} examples · ${metric}`),
    legend([...styles, { name: "Total effect", colour: GREY, shape: "dash" }]),
    byLayer(title, 355, [total, ...curves], "Indirect effect"),
  );
}
