"""What a finished job prints."""

from pathlib import Path

from mutatis.results.folder import skipped_table
from mutatis.results.record import Result


def show_result(result: Result, folder: Path, tracked_at: str | None) -> None:
    lines = [""]
    for stage, rows in skipped_table(result).groupby("stage", sort=False):
        counts = zip(rows["reason"], rows["count"], strict=True)
        lines.append(f"Left out ({stage}): " + "; ".join(f"{why} {n:,}" for why, n in counts))
    lines += ["", "  ".join(f"{key}={value}" for key, value in result.labels.items())]
    if sizes := [f"{n:,} {key[6:]}" for key, n in result.metrics.items() if key[:6] == "pairs/"]:
        lines.append(f"Pairs: {', '.join(sizes)}")
    if not result.summary.empty:
        lines += ["", result.summary.to_string(index=False, float_format="{:.3f}".format)]
    lines += ["", f"Files: {folder}"]
    if tracked_at:
        lines.append(f"W&B:   {tracked_at}")
    if result.labels.get("corpus") == "sample":
        lines.append("NOTE:  these figures come from the small, model-written SAMPLE treebank.")
    print("\n".join(lines), flush=True)
