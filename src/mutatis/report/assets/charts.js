// A chart in the page: its title, legend and plot, and below them its values, commands and files.

const runsOf = (chart) => [chart, ...chart.rows, ...chart.series].flatMap(({ runs }) => runs);

// Without the rows and the series that the filters hide; null if nothing is left.
function filtered(chart) {
  const rows = chart.rows.filter((row) => passes(row.runs));
  const moved = ([at, ...rest]) => [rows.indexOf(chart.rows[at]), ...rest];
  const series = chart.series
    .filter((each) => passes(each.runs))
    .map((each) => (chart.rows.length ? { ...each, points: each.points.map(moved).filter(([at]) => at >= 0) } : each))
    .filter(({ points }) => points.length);
  if (!passes(chart.runs) || !series.length) return null;
  const isWhole = rows.length === chart.rows.length && series.length === chart.series.length;
  const chosen = activeFilters.map(([, value]) => unaccented(value).toLowerCase().replace(/[^a-z0-9]+/g, "-"));
  return isWhole ? chart : { ...chart, rows, series, name: [chart.name, "only", ...chosen].join("-") };
}

function legend(charts) {
  const keys = groups(charts.flatMap(keysOf), (series) => series.name).map(([{ name, colour, marker, dash }]) => {
    const mark = el("i", { className: marker ? SYMBOLS[marker] : DASHES[dash] });
    mark.style.color = colour;
    return el("span", {}, mark, name);
  });
  return keys.length ? el("div", { className: "legend" }, keys) : null;
}

// In the chart's own order, since their intervals need not allow for a ranking.
function valuesTable(chart) {
  const { number, bounds } = writerOf(chart);
  const shown = chart.series.filter(({ marker }) => marker || chart.kind === "map");
  const items = shown.flatMap((series) => series.points.map((point) => [series, point]));
  const line = ([series, point]) => plainRow([pointName(chart, series, point), number(point[1]), bounds(point[2], point[3])]);
  return table("values", ["Point", chart.quantity, "95% interval"], items, 50, line, 16);
}

const hasValues = (chart) => chart.kind === "map" || chart.series.some(({ marker }) => marker);

// Drawing is slow, so a chart that a filter leaves alone is kept.
const FIGURES = new Map();

function chartFigure(chart, ...headings) {
  const key = JSON.stringify([chart.name, runsOf(chart)]);
  if (!FIGURES.has(key)) FIGURES.set(key, newFigure(chart, ...headings));
  return FIGURES.get(key);
}

function newFigure(chart, title, detail, hasLegend = true) {
  const plot = el("div", { className: "chart", role: "img", ariaLabel: joined(chart.title, chart.subject) });
  let width = 0;
  plot.draw = () => {
    if ([0, width].includes(plot.clientWidth)) return;
    width = plot.clientWidth;
    const { data, layout } = plotOf(chart, width < 440);
    plot.style.height = `${layout.height}px`;
    Plotly.newPlot(plot, data, { ...layout, width }, { displayModeBar: false });
  };
  const tools = [
    hasValues(chart) && fold("values", "Values", () => valuesTable(chart)),
    commands(runsOf(chart)),
    saveButtons(chart.name, () => chartAsSvg(chart)),
  ];
  return el("figure", {}, heading(title, detail), hasLegend && legend([chart]), plot, el("div", { className: "tools" }, tools));
}

// A run's charts, and then those of its figures that are only pictures.
function gallery(run, before = []) {
  const grid = el("div", { className: "grid" }, before);
  const build = (chart) => newFigure(chart, chart.title, chart.detail);
  const more = paged(grid, run.charts, 6, build, 4 + (before.length % 2));
  const pictures = run.figures.map((stored) => {
    const picture = el("img", { src: `data:image/svg+xml;base64,${stored.svg}`, alt: `${stored.file} of ${run.title}` });
    const tools = [el("figcaption", {}, `${run.name}/figures/${stored.file}`), saveButtons(stored.name, () => storedSvg(stored))];
    const figure = el("figure", {}, picture, el("div", { className: "tools" }, tools));
    picture.onload = () => figure.style.setProperty("--width", picture.naturalWidth);
    return figure;
  });
  const rest = run.left_out > 0 && note(`Not embedded, to keep this page small: ${run.left_out} from ${run.name}/figures`);
  return [grid, more, el("div", { className: "gallery" }, pictures), rest];
}
