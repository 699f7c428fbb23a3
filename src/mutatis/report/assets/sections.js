// The filters, and what each section shows of the items that pass them.

const FILTERS = { model: "models", feature: "features", position: "positions", corpus: "corpora" };
const chosen = {};

// A filter leaves alone what it does not apply to, as a position does a sweep over heads.
const passes = ({ facets }) =>
  Object.entries(chosen).every(([name, value]) => !value || (facets[name] ?? value) === value);

function probesSection(body, rows) {
  const shown = new Set(rows.map((row) => row.index));
  for (const line of document.querySelectorAll("#accuracies [data-row]")) {
    line.hidden = !shown.has(Number(line.dataset.row));
  }
  for (const panel of document.querySelectorAll("#accuracies tbody")) {
    panel.hidden = !panel.querySelector("[data-row]:not([hidden])");
  }
  const largest = rows.reduce((best, row) => (row.prominence > best.prominence ? row : best), rows[0]);
  document.getElementById("headline").textContent = largest?.sentence ?? "";
  document.getElementById("accuracies").hidden = !rows.length;
  fill(document.querySelector("#probes .footnote"), commands(rows));

  const grid = el("div", { className: "grid" });
  const range = accuracyRange(rows);
  const more = paged(grid, groups(rows, (row) => row.panel), 8, (panel) => {
    const sizes = unique(panel.map((row) => row.pairs).filter(Number.isFinite)).sort((a, b) => a - b);
    const size = unique([sizes[0], sizes.at(-1)]).map((n) => n && count(n)).join(" to ");
    const title = heading(panel[0].panel, size && `${size} test pairs`);
    return el("figure", {}, title, comparisonChart(panel, range));
  });
  fill(body, [probeLegend(), grid, more]);
}

function layersSection(body, curves) {
  const grid = el("div", { className: curves.length > 2 ? "grid small" : "grid" });
  const range = accuracyRange(curves.flatMap((each) => each.points));
  const more = paged(grid, curves, 8, (each) =>
    el("figure", {}, heading(each.title, each.panel), layersChart(each, range)),
  );
  fill(body, [probeLegend(), grid, more, commands(curves)]);
}

function headFigures(run) {
  const figure = (map) => {
    const examples = map.subset === "filtered" ? "examples kept by the paper’s filter" : "examples";
    const subset = ["all", "filtered"].includes(map.subset) ? examples : `${map.subset} ${examples}`;
    const detail = [`${map.n ?? "all"} ${subset}`, run.metric].filter(Boolean).join(" · ");
    return el("figure", {}, heading(EFFECTS[map.effect], detail), headsChart(map));
  };
  const grid = (effect, ...beside) =>
    el("div", { className: "grid maps" }, beside, run.heads.filter((map) => map.effect === effect).map(figure));
  const hasDirect = run.heads.some((map) => map.effect === "nde");
  return [grid("nie", run.residual && residualFigure(run)), hasDirect && fold("direct", "Direct effects", () => grid("nde"))];
}

// A run's own figures are folded away where an interactive chart says the most of them.
function runView(run) {
  const charts = [
    ...(run.use?.length ? useFigures(run) : []),
    ...(run.heads?.length || run.residual ? headFigures(run) : []),
  ];
  const figures = charts.length ? fold("figures", "All figures", () => gallery(run)) : gallery(run);
  const notes = [run.finding, ...run.warnings.map((each) => `Warning: ${each}.`)].filter(Boolean).map((text) => note(text));
  return [...notes, ...charts, figures, fold("metrics", "Metrics", () => metricsTable(run)), commands([run])];
}

// The runs of one analysis side by side. The chosen one is drawn below them.
function overview(runs, choose) {
  const metric = (run, key) => run.metrics.find(([name]) => name === key);
  const columns = Object.entries(DATA.analyses[runs[0].job].columns).filter(([, key]) =>
    runs.some((run) => metric(run, key)),
  );
  const listing = table("overview", ["Run", ...columns.map(([name]) => name)], []);
  const more = paged(listing.querySelector("tbody"), runs, 12, (run) => {
    const checked = run === runs[0];
    const radio = el("input", { type: "radio", name: run.job, checked, onchange: () => choose(run) });
    const cells = columns.map(([, key]) => {
      const [, value, range] = metric(run, key) ?? [key, "–"];
      return el("td", { className: "number", title: key }, value, range && el("small", {}, range));
    });
    return el("tr", {}, el("td", {}, el("label", {}, radio, run.title || run.name)), cells);
  });
  return [listing, more];
}

function analysesSection(body, runs) {
  const blocks = groups(runs, (run) => run.job).map((alike) => {
    const view = el("div", { className: "chosen" });
    const show = (run) => fill(view, runView(run));
    show(alike[0]);
    const [metric, another] = unique(alike.map((run) => run.metric));
    const title = heading(DATA.analyses[alike[0].job].title, another ? null : metric);
    return el("div", { className: "analysis" }, title, overview(alike, show), view);
  });
  fill(body, blocks);
}

function pairRows([number, ...verdicts]) {
  const { id, sides } = DATA.pairs.pairs[number];
  return sides.map(({ value, parts }, side) => {
    const words = parts.map(([text, style]) =>
      style ? el(style.includes("changed") ? "mark" : "span", { className: style }, text) : text,
    );
    const cells = verdicts.map((right) => {
      const isWrong = right && !right[side];
      const mark = !right ? "–" : isWrong ? `✗ ${sides[1 - side].value}` : "✓";
      return el("td", { className: isWrong ? "verdict wrong" : "verdict" }, el("span", {}, mark));
    });
    const row = { className: side ? "counterfactual" : "original", title: id };
    return el("tr", row, el("td", { className: "prose" }, words), el("td", {}, value), cells);
  });
}

const erred = (right) => Boolean(right?.includes(false));
const MISTAKES = {
  "All pairs": () => true,
  "Mistakes of either probe": (correlational, causal) => erred(correlational) || erred(causal),
  "Mistakes of the correlational probe": (correlational) => erred(correlational),
  "Mistakes of the causal probe": (_, causal) => erred(causal),
};

function searchable(pair) {
  const texts = pair.sides.map((side) => side.parts.map(([text]) => text).join(""));
  return (pair.folded ??= folded([pair.id, ...texts].join("\n")));
}

function pairsSection(body, views) {
  const result = el("div");
  const choice = chooser("Probes", views.map((view) => view.title), show);
  const mistakes = chooser("Mistakes", Object.keys(MISTAKES), show);
  const search = searchBox("Search the sentences", show);
  function show() {
    const view = views[choice.selectedIndex];
    const query = folded(search.value.trim());
    const rows = view.rows.filter(
      ([number, ...verdicts]) =>
        MISTAKES[mistakes.value](...verdicts) && searchable(DATA.pairs.pairs[number]).includes(query),
    );
    const listing = table("pairs", ["Sentence", "Value", "Correlational", "Causal"], []);
    const more = paged(listing.querySelector("tbody"), rows, 10, pairRows);
    const cut = view.total > view.rows.length ? `; the run’s examples.jsonl has all ${count(view.total)}` : "";
    const tally = note(`${count(rows.length)} of ${count(view.rows.length)} pairs${cut}`);
    fill(result, [tally, listing, more, commands([view])]);
  }
  show();
  const absent = DATA.pairs.left_out;
  const limit = absent && note(`The pairs of ${count(absent)} more comparisons are only in their folders.`);
  fill(body, [el("div", { className: "controls" }, choice, mistakes, search), result, limit]);
}

function runsSection(body, runs) {
  const result = el("div");
  const search = searchBox("Search names, folders and commands", show);
  function show() {
    const words = folded(search.value).split(/\s+/);
    const found = runs.filter((run) => {
      const text = folded([run.job, run.title, run.name, ...run.commands].join(" "));
      return words.every((word) => text.includes(word));
    });
    const list = el("div");
    const more = paged(list, found, 15, (run) =>
      fold("run", [`${run.job} · ${run.title}`, el("small", {}, run.name)], () => [commands([run]), gallery(run), metricsTable(run)]),
    );
    fill(result, [note(`${count(found.length)} of ${count(DATA.runs.length)} runs`), list, more]);
  }
  show();
  fill(body, [el("div", { className: "controls" }, search), result]);
}

const analyses = (id) => [id, DATA.runs.filter((run) => run.section === id), analysesSection];
const SECTIONS = [
  ["probes", DATA.comparisons, probesSection],
  ["layers", DATA.curves, layersSection],
  ...["use", "effects", "mediation", "other"].map(analyses),
  ["pairs", DATA.pairs.views, pairsSection],
  ["runs", DATA.runs, runsSection],
].filter(([, items]) => items.length);

function showSections() {
  for (const [id, items, show] of SECTIONS) {
    const section = document.getElementById(id);
    const body = section.querySelector(".body");
    const passing = items.filter(passes);
    section.hidden = false;
    if (passing.length || id === "probes") show(body, passing);
    if (!passing.length) fill(body, el("p", { className: "empty" }, "No run here matches the filters."));
  }
}

for (const [name, plural] of Object.entries(FILTERS)) {
  const values = unique(DATA.runs.map((run) => run.facets[name]).filter(Boolean)).sort();
  const filter = chooser(capitalised(name), [`All ${plural}`, ...values], () => {
    chosen[name] = values[filter.selectedIndex - 1];
    filter.classList.toggle("active", filter.selectedIndex > 0);
    showSections();
  });
  if (values.length) document.getElementById("filters").append(Object.assign(filter, { name }));
}
showSections();
for (const { id, dataset } of document.querySelectorAll("section:not([hidden])")) {
  document.querySelector("nav").append(el("a", { href: `#${id}` }, dataset.name));
}
