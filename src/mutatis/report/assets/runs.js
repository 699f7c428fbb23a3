// An analysis's runs side by side, the chosen one in full, and the list of all runs.

const metricsTable = (run) => table("metrics", ["Metric", "Value", "95% interval"], run.metrics, 200, plainRow);
const chosenRun = (runs) => runs.find((run) => run.name === choice(`run.${run.job}`)) ?? runs[0];

function rankingTable({ title, quantity, rows, total }) {
  const cut = total > rows.length ? `the first ${rows.length} of ${count(total)}` : "";
  const name = capitalised(title.split(" ").at(-1));
  return el("div", { className: "ranking" }, heading(title, cut), rankedTable(name, quantity, rows, isSigned({ quantity }), 8));
}

function runView(run) {
  const notes = [run.finding, ...run.warnings.map((each) => `Warning: ${each}.`)].filter(Boolean);
  return [
    notes.map((text) => el("p", { className: "finding" }, text)),
    gallery(run, run.rankings.map(rankingTable)),
    fold("metrics", "Metrics", () => metricsTable(run)),
    commands([run.name]),
  ];
}

function overview(runs) {
  const metric = (run, key) => run.metrics.find(([name]) => name === key);
  const columns = Object.entries(DATA.analyses[runs[0].job].columns).filter(([, key]) =>
    runs.some((run) => metric(run, key)),
  );
  const leaders = unique(runs.flatMap((run) => run.rankings.map(({ title }) => title)));
  const cell = (title, value = "–", below) =>
    el("td", { className: "number", title }, value, below && el("small", {}, below));
  const leader = (run, title) => {
    const { rows, quantity } = run.rankings.find((each) => each.title === title) ?? {};
    if (!rows) return cell(title);
    const { number } = numberWriter(rows.map((row) => row[1]), isSigned({ quantity }));
    const tied = rows.filter((row) => isTied(rows[0], row)).map(([name]) => name);
    const names = tied.length > 3 ? `${count(tied.length)} are tied` : tied.length > 1 ? `Tied: ${tied.join(", ")}` : tied[0];
    return cell(quantity, names, number(rows[0][1]));
  };
  const line = (run) => {
    const key = `run.${run.job}`;
    const onchange = () => go(linkTo({ [key]: run.name }));
    const checked = run === chosenRun(runs);
    const radio = control("input", key, { id: `${key}-${run.name}`, type: "radio", value: run.name, checked, onchange });
    const cells = columns.map(([, name]) => cell(name, ...(metric(run, name) ?? []).slice(1)));
    const name = el("td", {}, el("label", {}, radio, run.title || run.name));
    return el("tr", {}, name, leaders.map((title) => leader(run, title)), cells);
  };
  const header = ["Run", ...leaders, ...columns.map(([name]) => name)];
  return table("overview cards", header, runs, 12, line, Math.max(12, runs.indexOf(chosenRun(runs)) + 1));
}

function analysesSection(body, runs) {
  const jobs = groups(runs, (run) => run.job);
  update(body, null, () => jobs.map(() => el("div", { className: "analysis" })));
  jobs.forEach((alike, index) =>
    update(body.children[index], chosenRun(alike).name, () => {
      const [metric, another] = unique(alike.map((run) => run.metric));
      const title = heading(DATA.analyses[alike[0].job].title, another ? null : metric);
      return [title, overview(alike), el("div", { className: "chosen" }, runView(chosenRun(alike)))];
    }),
  );
}

function runsSection(body, runs) {
  update(part(body, "controls"), null, () => searchBox("find", "Search names, folders and commands"));
  update(part(body, "result"), choice("find"), () => {
    const folded = (text) => unaccented(text).toLowerCase();
    const words = folded(choice("find")).split(/\s+/);
    const found = runs.filter((run) => {
      const text = folded([run.job, run.title, run.name, run.command].join(" "));
      return words.every((word) => text.includes(word));
    });
    const list = el("div");
    const more = paged(list, found, 15, (run) =>
      fold("run", [joined(run.job, run.title), el("small", {}, run.name)], () => [
        run.command && note(["Made by ", el("code", {}, run.command)]),
        commands([run.name]),
        gallery(run),
        metricsTable(run),
      ]),
    );
    return [note(`${count(found.length)} of ${count(DATA.runs.length)} runs`), list, more];
  });
}
