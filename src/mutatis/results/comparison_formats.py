"""A comparison as CSV, Markdown, LaTeX or plain text."""

import math
import os
import re
from collections.abc import Callable
from pathlib import Path

import pandas as pd

from mutatis.errors import MutatisError
from mutatis.files import write_text
from mutatis.results.tables import write_csv

_ALIGNMENT = "llrrrrrrl"
_LATEX = str.maketrans(
    {each: f"\\{each}" for each in "&%$#_{}"}
    | {each: f"{{{each}}}" for each in "[]*`"}  # after \\, these would be its options
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "−": "$-$"}
)


def checked_path(out: str | os.PathLike) -> Path:
    path = Path(out).expanduser()
    if path.suffix.lower() not in (".csv", ".md", ".tex"):
        raise MutatisError(f"cannot write {out}: the name should end in .csv, .md or .tex")
    return path


def write_comparison(path: Path, table: pd.DataFrame) -> None:
    if path.suffix.lower() == ".csv":
        write_csv(path, table)
    else:
        write_text(path, (as_markdown if path.suffix.lower() == ".md" else as_latex)(table))


def as_text(table: pd.DataFrame) -> str:
    head, *body = _cells(table, str, str)
    return pd.DataFrame(body, columns=head).to_string(index=False)


def as_markdown(table: pd.DataFrame) -> str:
    head, *body = _cells(table, _markdown, str)
    rule = ["---" if each == "l" else "--:" for each in _ALIGNMENT[-len(head) :]]
    lines = [f"| {' | '.join(row)} |" for row in (head, rule, *body)]
    return "\n".join([*lines, "", *(f"- {_markdown(note)}" for note in table.attrs["notes"]), ""])


def as_latex(table: pd.DataFrame) -> str:
    """A `tabular` for \\input. The notes are comments, since the caption is the author's."""
    rows = _cells(table, _latex, "${}$".format)
    head, *body = (" & ".join(row) + r" \\" for row in rows)
    comments = [
        f"% {_one_line(note)}" for note in (r"Needs \usepackage{booktabs}.", *table.attrs["notes"])
    ]
    start = [rf"\begin{{tabular}}{{{_ALIGNMENT[-len(rows[0]) :]}}}", r"\toprule", head, r"\midrule"]
    return "\n".join([*comments, *start, *body, r"\bottomrule", r"\end{tabular}", ""])


def _cells(
    table: pd.DataFrame, text: Callable[[str], str], number: Callable[[str], str]
) -> list[list[str]]:
    """The headings first. A lone later run heads its figures, and needs no column of names."""
    is_lone, top = table["run"].nunique() == 1, table.iloc[0]
    names = ["Run", "Metric", top["against"], top["run"] if is_lone else "Value", "Difference"]
    rows = [[*map(text, (*names, "95% interval", "p", "p (Holm)", "Test"))]]
    for row in table.itertuples():
        # Three decimals, or as many as two figures of the difference or its bounds need.
        size = max(
            (abs(x) for x in (row.difference, row.low, row.high) if math.isfinite(x)), default=0
        )
        places = min(8, max(3, 1 - math.floor(math.log10(size)))) if size else 3
        first, value, low, high = (
            f"{x:z.{places}f}" for x in (row.first, row.value, row.low, row.high)
        )
        shown = [first, value, f"{row.difference:+z.{places}f}", f"[{low}, {high}]"]
        shown += [f"{row.p:.4f}", f"{row.p_holm:.4f}"]
        numbers = ["n/a" if "nan" in each else number(each) for each in shown]
        rows.append([text(row.run), text(row.name), *numbers, "un" * (not row.paired) + "paired"])
    return [row[is_lone:] for row in rows]


def _one_line(text: str) -> str:
    return " ".join(text.split())


def _markdown(text: str) -> str:
    """An underscore between letters or digits starts no emphasis, and is left as it is."""
    return re.sub(r"[\\`*\[\]<>|~$&#]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", _one_line(text))


def _latex(text: str) -> str:
    return re.sub(r"-(?=-)", "-{}", _one_line(text).translate(_LATEX))
