// The test pairs, each probe's mistakes, and the search in them.

const erred = (right) => Boolean(right?.includes(false));
const onlyErred = (one, other) => one?.some((right, side) => !right && other?.[side]);
const MISTAKES = {
  "": ["All pairs", () => true],
  either: ["Mistakes of either probe", (correlational, causal) => erred(correlational) || erred(causal)],
  correlational: ["Mistakes of the correlational probe", (correlational) => erred(correlational)],
  causal: ["Mistakes of the causal probe", (_, causal) => erred(causal)],
  mended: ["Correlational wrong, causal right", (correlational, causal) => onlyErred(correlational, causal)],
  spoilt: ["Causal wrong, correlational right", (correlational, causal) => onlyErred(causal, correlational)],
};
const LETTER = "[\\p{L}\\p{M}\\p{N}]";
const UNSPACED = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}]/u;

// From a text to the [start, end] of each match. Accents count only if the query has some.
function finder(typed) {
  const query = typed.trim().normalize("NFC");
  if (!query.replaceAll("*", "")) return null;
  const words = query.replace(/[\\^$.+?()[\]{}|/]/g, "\\$&").replace(/\*+/g, `${LETTER}*`).replace(/\s+/g, "\\s+");
  const pattern = new RegExp(UNSPACED.test(query) ? words : `(?<!${LETTER})${words}(?!${LETTER})`, "giu");
  const prepared = unaccented(query) === query ? unaccented : String;
  return (text) => [...prepared(text).matchAll(pattern)].map((match) => [match.index, match.index + match[0].length]);
}

const textOf = ({ parts }) => parts.map(([text]) => text).join("");

function marked(side, matches) {
  let end = 0;
  return side.parts.map(([text, style]) => {
    const start = end;
    end += text.length;
    const cuts = matches.flat().filter((cut) => start < cut && cut < end);
    const pieces = [start, ...cuts].map((from, index) => {
      const piece = text.slice(from - start, (cuts[index] ?? end) - start);
      return matches.some(([a, b]) => a <= from && from < b) ? el("mark", { className: "found" }, piece) : piece;
    });
    return el("span", { className: style }, pieces);
  });
}

function pairRows([number, ...verdicts], find) {
  const { id, sides } = DATA.pairs.pairs[number];
  return sides.map((side, index) => {
    const cells = verdicts.map((right) => {
      const isWrong = right && !right[index];
      const mark = !right ? "–" : isWrong ? `✗ ${sides[1 - index].value}` : "✓";
      return el("td", { className: isWrong ? "verdict wrong" : "verdict" }, el("span", {}, mark));
    });
    const words = el("td", { className: "prose" }, marked(side, find?.(textOf(side)) ?? []));
    const row = { className: index ? "counterfactual" : "original", title: id };
    return el("tr", row, words, el("td", {}, side.value), cells);
  });
}

function pairsSection(body, views) {
  const shown = views.find(({ title }) => title === choice("probes")) ?? views[0];
  const mistakes = Object.hasOwn(MISTAKES, choice("mistakes")) ? choice("mistakes") : "";
  const controls = part(body, "controls");
  update(part(controls, "choices"), [shown.title, mistakes], () => [
    chooser("probes", "Probes", views.map(({ title }) => [title, title]), shown.title),
    chooser("mistakes", "Mistakes", Object.entries(MISTAKES).map(([key, [label]]) => [key, label]), mistakes),
  ]);
  update(part(controls, "search"), null, () => searchBox("words", "Search the sentences for whole words, or médic*"));
  update(part(body, "result"), [shown.title, mistakes, choice("words")], () => {
    const find = finder(choice("words"));
    const isFound = ({ id, sides }) => !find || [id, ...sides.map(textOf)].some((text) => find(text).length);
    const rows = shown.rows.filter(
      ([number, ...verdicts]) => MISTAKES[mistakes][1](...verdicts) && isFound(DATA.pairs.pairs[number]),
    );
    const cut = shown.total > shown.rows.length ? `; the run’s examples.jsonl has all ${count(shown.total)}` : "";
    const absent = DATA.pairs.left_out;
    return [
      note(`${count(rows.length)} of ${count(shown.rows.length)} pairs${cut}`),
      table("pairs", ["Sentence", "Value", "Correlational", "Causal"], rows, 10, (row) => pairRows(row, find)),
      commands(shown.runs),
      absent && note(`The pairs of ${count(absent)} more comparisons are only in their folders.`),
    ];
  });
}
