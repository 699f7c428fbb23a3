// The page's building blocks. Users' text only ever becomes a text node.

const DATA = JSON.parse(document.getElementById("data").textContent);

function el(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.flat().filter((child) => child != null && child !== false));
  return element;
}

const unique = (values) => [...new Set(values)];
const capitalised = (text) => text.charAt(0).toUpperCase() + text.slice(1);
const folded = (text) => text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase();
const count = (number) => number.toLocaleString("en");
const note = (text) => el("p", { className: "count" }, text);

function groups(items, key) {
  const found = new Map();
  for (const item of items) {
    if (!found.has(key(item))) found.set(key(item), []);
    found.get(key(item)).push(item);
  }
  return [...found.values()];
}

function heading(title, detail) {
  return el("h3", {}, title, detail ? el("small", {}, detail) : null);
}

function chooser(name, labels, onchange) {
  const options = labels.map((label) => el("option", {}, label));
  return el("select", { ariaLabel: name, onchange }, options);
}

function searchBox(placeholder, oninput) {
  return el("input", { type: "search", placeholder, ariaLabel: placeholder, oninput });
}

function commands(items) {
  const lines = unique(items.flatMap((item) => item.commands)).filter(Boolean);
  if (!lines.length) return null;
  const title = lines.length > 1 ? `The ${count(lines.length)} commands` : "The command";
  const summary = el("summary", {}, `${title} that made this`);
  const open = lines.length === 1;
  return el("details", { className: "commands", open }, summary, el("pre", {}, lines.join("\n")));
}

// A fold whose content is built when it is first opened.
function fold(className, title, build) {
  const details = el("details", { className }, el("summary", {}, title));
  details.addEventListener("toggle", () => fill(details, build(), true), { once: true });
  return details;
}

// Add the items to a container a page at a time. Returns the button that adds the next page.
function paged(container, items, size, build) {
  let shown = 0;
  const button = el("button", { className: "more", onclick: addPage });
  function addPage() {
    fill(container, items.slice(shown, shown + size).flatMap(build), true);
    shown += size;
    button.hidden = shown >= items.length;
    button.textContent = `Show more (${count(Math.max(0, items.length - shown))} left)`;
  }
  addPage();
  return button;
}

// Charts need their width, so they are drawn once they are in the page.
function fill(container, children, keep = false) {
  if (!keep) {
    container.querySelectorAll(".js-plotly-plot").forEach((chart) => Plotly.purge(chart));
    container.replaceChildren();
  }
  container.append(...[children].flat().filter(Boolean));
  if (container.isConnected) {
    container.querySelectorAll(".chart:not(.js-plotly-plot)").forEach((chart) => chart.draw());
  }
}

function table(className, header, rows) {
  const head = el("thead", {}, el("tr", {}, header.map((name) => el("th", {}, name))));
  return el("div", { className: "scroll" }, el("table", { className }, head, el("tbody", {}, rows)));
}

function gallery(run) {
  const figures = run.figures.map(({ file, image }) => {
    const path = `${run.name}/${file}`;
    if (!image) return note(`Not embedded, to keep this page small: ${path}`);
    const picture = el("img", { src: image, alt: `${file} of ${run.title}` });
    const figure = el("figure", {}, picture, el("figcaption", {}, path));
    picture.onload = () => figure.style.setProperty("--dots", picture.naturalWidth);
    return figure;
  });
  return el("div", { className: "gallery" }, figures);
}

function metricsTable(run) {
  const rows = run.metrics.map((row) => el("tr", {}, row.map((cell) => el("td", {}, cell))));
  return table("metrics", ["Metric", "Value", "95% interval"], rows);
}
