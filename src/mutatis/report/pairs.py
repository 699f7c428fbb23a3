"""The test pairs, with each probe's mistakes."""

from collections.abc import Hashable, Mapping, Sequence
from itertools import pairwise
from typing import Any

from mutatis.report.comparisons import KINDS, Comparison, prominence
from mutatis.report.names import joined
from mutatis.report.runs import Collection, Run
from mutatis.results.tables import count_lines

# These keep the page quick to build and to open. What they cut is said there.
MOST_PAIR_VIEWS = 48
MOST_PAIRS = 1000


def pairs_view(rows: Sequence[Comparison], found: Collection) -> dict[str, Any]:
    """Each distinct pair once, and for each comparison where its probes go wrong."""
    pairs: dict[Hashable, tuple[int, dict[str, Any]]] = {}
    views = []
    usable = [r for r in rows if any(s.run.has("examples.jsonl") for s in r.scores.values())]
    for row in sorted(usable, key=prominence, reverse=True)[:MOST_PAIR_VIEWS]:
        verdicts: dict[int, dict[str, list[bool]]] = {}
        total = 0
        for kind, score in row.scores.items():
            with found.noting_damage(score.run.name, "examples.jsonl"):
                examples, total = _examples(score.run, pairs)
                for number, right in examples:
                    verdicts.setdefault(number, {})[kind] = right
        if verdicts:
            views.append(
                {"runs": row.runs}
                | {"title": joined(row.panel, row.label, row.place), "total": total}
                | {"rows": [[n, *(by.get(kind) for kind in KINDS)] for n, by in verdicts.items()]}
            )
    left_out = max(0, len(usable) - MOST_PAIR_VIEWS)
    return {"pairs": [pair for _, pair in pairs.values()], "views": views, "left_out": left_out}


def _examples(
    run: Run, pairs: dict[Hashable, tuple[int, dict[str, Any]]]
) -> tuple[list[tuple[int, list[bool]]], int]:
    """The first pairs, each with whether the probe is right on its two sides; and how many.

    A pair is given by its number in `pairs`, to which new ones are added.
    """
    examples = []
    for record in run.examples(MOST_PAIRS):
        key = tuple(record[name] for name in ("sent_id", "focus", "from", "text", "counterfactual"))
        if key not in pairs:
            sides = [
                {"value": str(record["from"]), "parts": _parts(record, "text", "before", 0)},
                {"value": str(record["to"]), "parts": _parts(record, "counterfactual", "after", 1)},
            ]
            pairs[key] = len(pairs), {"id": str(record["sent_id"]), "sides": sides}
        right = [
            record["predicted"] == record["from"],
            record["predicted_counterfactual"] == record["to"],
        ]
        examples.append((pairs[key][0], right))
    return examples, count_lines(run.folder / "examples.jsonl")


def _parts(record: Mapping[str, Any], key: str, span_key: str, side: int) -> list[list[str]]:
    """A text in runs of (text, style). It is cut here, since JavaScript counts UTF-16 units."""
    text = str(record[key])
    changes = [_trimmed(text, *change[span_key]) for change in record["changes"]]
    focus = record["spans"]["focus"][side]
    cuts = sorted({0, len(text), *focus, *(end for span in changes for end in span)})
    return [
        [
            text[start:stop],
            "changed" * any(a <= start < b for a, b in changes)
            + " focus" * (focus[0] <= start < focus[1]),
        ]
        for start, stop in pairwise(cuts)
    ]


def _trimmed(text: str, start: int, stop: int) -> tuple[int, int]:
    stretch = text[start:stop]
    return stop - len(stretch.lstrip()), start + len(stretch.rstrip())
