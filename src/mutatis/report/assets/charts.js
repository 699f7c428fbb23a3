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

// A map's cells by their distance from its neutral colour, and any other chart's series by series.
function valuesTable(chart) {
  const isMap = chart.kind === "map";
  const centre = isMap && chart.limits[0] !== 0 ? (chart.limits[0] + chart.limits[1]) / 2 : 0;
  const size = (value) => (chart.kind === "dots" ? value : Math.abs(value - centre));
  const rowsOf = (series) =>
    series.points.filter((point) => point[1] != null).map((point) => [pointName(chart, series, point), ...point.slice(1)]);
  const lists = isMap ? [chart.series.flatMap(rowsOf)] : chart.series.filter(({ marker }) => marker).map(rowsOf);
  return lists.flatMap((rows) =>
    rankedTable("Point", chart.quantity, rows.sort((a, b) => size(b[1]) - size(a[1])), isSigned(chart), 5),
  );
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
    hasValues(chart) && fold("values", "Values, ranked", () => valuesTable(chart)),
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
