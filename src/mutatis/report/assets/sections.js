// Keep the controls and every section in step with the view.

// Panels of one kind share a legend, and are headed by what they are of.
function chartsSection(body, charts, sharesLegend) {
  update(body, null, () => {
    const grid = el("div", { className: "grid" });
    const more = paged(grid, charts, 6, (chart) =>
      sharesLegend ? chartFigure(chart, chart.subject, chart.detail, false) : chartFigure(chart, chart.title, chart.subject),
    );
    return [sharesLegend && legend(charts), grid, more];
  });
}

// The rows of a table that came with the page. Those that pass are returned.
function filterRows(section) {
  const rows = [...section.querySelectorAll("[data-runs]")];
  const items = rows.map((row) => ({ row, runs: JSON.parse(row.dataset.runs) }));
  for (const { row, runs } of items) row.hidden = !passes(runs);
  for (const group of section.querySelectorAll(".fixed, .fixed tbody")) {
    group.hidden = !group.querySelector("[data-runs]:not([hidden])");
  }
  return items.filter(({ row }) => !row.hidden);
}

const ofCharts = (id, sharesLegend) => ({
  id,
  items: () => DATA.charts[id].map(filtered).filter(Boolean),
  runs: runsOf,
  show: (body, charts) => chartsSection(body, charts, sharesLegend),
});
const ofRuns = (id, show) => ({
  id,
  items: () => DATA.runs.filter((run) => [run.section, "runs"].includes(id) && passes([run.name])),
  runs: (run) => [run.name],
  show,
});
const SECTIONS = [
  ofCharts("probes", true),
  ofCharts("differences", true),
  ofCharts("layers", true),
  ofCharts("models", false),
  ...["use", "effects", "mediation", "other"].map((id) => ofRuns(id, analysesSection)),
  { id: "pairs", items: () => DATA.pairs.views.filter(({ runs }) => passes(runs)), show: pairsSection },
  ofRuns("runs", runsSection),
  { id: "problems", items: () => filterRows(document.getElementById("problems")), show() {} },
].filter(({ id, items }) => document.getElementById(id) && items().length);

// Why some runs are shown that a filter does not name.
function exemptions(names) {
  return activeFilters.flatMap(([key]) => {
    const exempt = names.filter((name) => !RUNS.get(name)?.facets[key]);
    if (!exempt.length) return [];
    const which = exempt.length < names.length ? `${count(exempt.length)} of these runs` : "these runs";
    const why = exempt.every((name) => RUNS.has(name)) ? `no ${key} is among their settings` : `no ${key} was recorded`;
    return el("p", { className: "notice" }, `The ${key} filter does not apply to ${which}: ${why}.`);
  });
}

function showFilters() {
  const choosers = Object.entries(FILTERS).flatMap(([key, plural]) => {
    // A link may name what this report lacks, and the control still says what is chosen.
    const values = unique([...DATA.runs.map((run) => run.facets[key]), choice(key)].filter(Boolean)).sort();
    const select = chooser(key, capitalised(key), [["", `All ${plural}`], ...values.map((each) => [each, each])]);
    select.className = choice(key) && "active";
    return values.length ? select : [];
  });
  return [choosers, el("button", { id: "clear", onclick: () => go("#") }, "Clear")];
}

function showView() {
  activeFilters = filters();
  update(document.getElementById("filters"), null, showFilters);
  document.getElementById("clear").disabled = [...view()].every(([key, value]) => key === "section" || !value);
  document.getElementById("headline").textContent = DATA.headlines.find(({ runs }) => passes(runs))?.sentence ?? "";
  filterRows(document.getElementById("probes"));
  for (const { id, items, runs = (item) => item.runs, show } of SECTIONS) {
    const [section, shown] = [document.getElementById(id), items()];
    const body = section.querySelector(".body");
    section.hidden = false;
    body.hidden = !shown.length;
    update(section.querySelector(".notes"), null, () =>
      shown.length ? exemptions(unique(shown.flatMap(runs))) : el("p", { className: "empty" }, "No run here matches the filters."),
    );
    if (shown.length) show(body, shown);
  }
  for (const box of document.querySelectorAll("input[type=search]")) {
    if (box.value !== choice(box.name)) box.value = choice(box.name);
  }
  for (const link of document.querySelectorAll("a[data-section]")) link.href = linkTo({ section: link.dataset.section });
}

const scrollToSection = (id) => document.getElementById(id)?.scrollIntoView();

for (const { id } of SECTIONS) {
  const link = el("a", {}, document.getElementById(id).dataset.name);
  link.dataset.section = id;
  document.querySelector("nav").append(link);
}
for (const link of document.querySelectorAll("a[data-section]")) {
  link.onclick = (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    go(link.hash);
    document.getElementById(link.dataset.section).focus({ preventScroll: true });
    scrollToSection(link.dataset.section);
  };
}
addEventListener("hashchange", showView);
addEventListener("resize", () => drawCharts(document));
showView();
scrollToSection(choice("section"));
