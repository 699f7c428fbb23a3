// What the reader has chosen. It lives only in the URL, so Back, a reload and a link all keep it.

const DATA = JSON.parse(document.getElementById("data").textContent);
const RUNS = new Map(DATA.runs.map((run) => [run.name, run]));
const FILTERS = { model: "models", feature: "features", position: "positions", corpus: "corpora" };

const view = () => new URLSearchParams(location.hash.slice(1));
const choice = (key) => view().get(key) ?? "";
const filters = () => Object.keys(FILTERS).map((key) => [key, choice(key)]).filter(([, value]) => value);

function linkTo(changes) {
  const next = view();
  for (const [key, value] of Object.entries(changes)) value ? next.set(key, value) : next.delete(key);
  return `#${next}`;
}

// Typing replaces the entry in the history, so that Back does not go letter by letter.
function go(link, isTyping = false) {
  history[isTyping ? "replaceState" : "pushState"](null, "", link);
  showView();
}

let activeFilters = []; // as of the last showView()

// A filter leaves alone a run that has no such setting, and its section says so.
function passes(names) {
  const lacksOrMatches = (name, [key, value]) => (RUNS.get(name)?.facets[key] ?? value) === value;
  return activeFilters.every((filter) => names.every((name) => lacksOrMatches(name, filter)));
}

// The browser must not refill these: it would do so after the page has been drawn.
const control = (tag, key, properties, ...children) =>
  el(tag, { id: `choose-${key}`, name: key, autocomplete: "off", ...properties }, ...children);

function chooser(key, ariaLabel, options, value = choice(key)) {
  const onchange = ({ target }) => go(linkTo({ [key]: target.value }));
  const items = options.map(([each, label]) => el("option", { value: each, selected: each === value }, label));
  return control("select", key, { ariaLabel, onchange }, items);
}

function searchBox(key, placeholder) {
  const oninput = ({ target }) => go(linkTo({ [key]: target.value }), true);
  return control("input", key, { type: "search", placeholder, ariaLabel: placeholder, oninput });
}

// Fill a container unless it already shows this `state`, so that the rest of the page stays as it is.
function update(container, state, build) {
  const signature = JSON.stringify([activeFilters, state]);
  if (container.signature === signature) return;
  container.signature = signature;
  const focused = container.contains(document.activeElement) && document.activeElement.id;
  fill(container, build());
  if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
}

// A child that outlives each update of the view.
function part(container, name) {
  container.parts ??= {};
  return (container.parts[name] ??= container.appendChild(el("div", { className: name })));
}
