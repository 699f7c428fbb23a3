// The page's building blocks. Users' text only ever becomes a text node.

function el(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.flat(2).filter((child) => child != null && child !== false));
  return element;
}

const unique = (values) => [...new Set(values)];
const capitalised = (text) => text.charAt(0).toUpperCase() + text.slice(1);
const count = (number) => number.toLocaleString("en");
const note = (text) => el("p", { className: "count" }, text);
const joined = (...parts) => parts.filter(Boolean).join(" · ");
const heading = (title, detail) => el("h3", {}, title, detail ? el("small", {}, detail) : null);

// Without accents, and of the same length, so that a match lies at the same place in the text.
const unaccented = (text) =>
  text.replace(/[\u00c0-\u052f\u1e00-\u1fff]/g, (letter) => letter.normalize("NFD")[0]);

function groups(items, key) {
  const found = new Map();
  for (const item of items) {
    if (!found.has(key(item))) found.set(key(item), []);
    found.get(key(item)).push(item);
  }
  return [...found.values()];
}

// Writes these values to one precision, with their signs if they are effects.
function numberWriter(values, isSigned) {
  const largest = values.reduce((most, value) => Math.max(most, Math.abs(value)), 0) || 1;
  const digits = Math.min(9, Math.max(3, 2 - Math.floor(Math.log10(largest))));
  const places = { minimumFractionDigits: digits, maximumFractionDigits: digits };
  const ties = new Intl.NumberFormat("en", { ...places, roundingMode: "halfEven", useGrouping: false });
  const number = (value) => {
    if (value == null) return "undefined";
    // Python rounds 13/16 to 0.812, and the page must agree with it.
    const text = Number.isInteger(value * 1024) ? ties.format(value) : value.toFixed(digits);
    return isSigned && value > 0 ? `+${text}` : text.replace("-", "−");
  };
  const bounds = (low, high) => (low == null || high == null ? "" : `${number(low)} to ${number(high)}`);
  return { number, bounds };
}

// A fold whose content is built when it is first opened.
function fold(className, title, build) {
  const details = el("details", { className }, el("summary", {}, title));
  details.addEventListener("toggle", () => fill(details, build(), true), { once: true });
  return details;
}

// Add the items to a container a page at a time. Returns the button that adds the next page.
function paged(container, items, size, build, first = size) {
  let shown = 0;
  const button = el("button", { className: "more", onclick: () => add(size) });
  function add(number) {
    fill(container, items.slice(shown, shown + number).flatMap(build), true);
    shown += number;
    button.hidden = shown >= items.length;
    button.textContent = `Show more (${count(Math.max(0, items.length - shown))} left)`;
  }
  add(first);
  return button;
}

// Charts need their width, so they are drawn once they are in the page.
function fill(container, children, keep = false) {
  if (!keep) container.replaceChildren();
  container.append(...[children].flat(2).filter(Boolean));
  drawCharts(container);
}

const drawCharts = (container) => container.querySelectorAll(".chart").forEach((chart) => chart.draw());

// On a phone, a table of the class "cards" sets each cell under its column's name.
function table(className, header, items, size, build, first = size) {
  const body = el("tbody");
  const labelled = (item) =>
    [build(item)].flat().map((row) => {
      [...row.cells].forEach((cell, index) => (cell.dataset.label = header[index]));
      return row;
    });
  const more = paged(body, items, size, labelled, first);
  const head = el("thead", {}, el("tr", {}, header.map((name) => el("th", { scope: "col" }, name))));
  return [el("div", { className: "scroll", tabIndex: 0 }, el("table", { className }, head, body)), more];
}

const plainRow = (cells) => el("tr", {}, cells.map((cell) => el("td", {}, cell)));

const isTied = (a, b) => Math.abs(a[1] - b[1]) <= 1e-9 * Math.abs(a[1]);

// `rows` are in order, each a name, a value and its bounds. Equal values share their rank.
function rankedTable(name, quantity, rows, isSigned, size) {
  const { number, bounds } = numberWriter(rows.map((row) => row[1]), isSigned);
  const line = (row) => {
    const tied = rows.filter((other) => isTied(row, other));
    return plainRow([`${rows.indexOf(tied[0]) + 1}${tied.length > 1 ? "=" : ""}`, row[0], number(row[1]), bounds(row[2], row[3])]);
  };
  return table("ranked", ["Rank", name, quantity, "95% interval"], rows, 25, line, size);
}

function copyButton(block, text) {
  const button = el("button", { className: "copy", ariaLive: "polite" }, "Copy");
  button.onclick = async () => {
    try {
      await navigator.clipboard.writeText(text);
      button.textContent = "Copied";
    } catch {
      // A page that is served without HTTPS has no clipboard.
      getSelection().selectAllChildren(block);
      button.textContent = document.execCommand("copy") ? "Copied" : "Selected";
    }
  };
  return button;
}

function commands(names) {
  const runs = unique(names).map((name) => RUNS.get(name));
  return fold("commands", runs.length > 1 ? `Commands (${count(runs.length)})` : "Command", () => {
    const text = runs.map((run) => run.repeat).join("\n");
    const lines = runs.map((run) => el("code", {}, run.repeat));
    lines.forEach((line, index) => (line.dataset.run = joined(runs[index].job, runs[index].title)));
    const block = el("div", { className: "lines" }, lines);
    return [note("Each repeats one run, in a new folder."), block, copyButton(block, text)];
  });
}
