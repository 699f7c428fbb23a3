"""The W&B workspace, defined in code, so that every project gets the same dashboard."""

from collections.abc import Sequence
from typing import Any

import wandb_workspaces.reports.v2 as wr
import wandb_workspaces.workspaces as ws

from mutatis.errors import MutatisError
from mutatis.results.catalogue import CATALOGUE
from mutatis.tracking.client import credentialed_client, one_line
from mutatis.tracking.twins import NAME as DIFFERENCE

# A fixed name is what lets a second call find the view that the first one made.
VIEW = "mutatis"
_MOST_RUNS = 100
_SECTIONS = {
    "effects": "Treatment effects",
    "mediation": "Mediation",
    "use": "Read or used",
    "other": "Other analyses",
}


def sections() -> list[ws.Section]:
    """No panel groups runs, so none shows a mean over corpora, models or settings."""
    original, augmented = "test/original/accuracy", "test/augmented/accuracy"
    tests = ("original", "augmented")
    panels: dict[str, list[Any]] = {
        "Correlational against causal probes": [
            _bars("Accuracy without and with counterfactuals", original, augmented, wide=True),
            wr.WeavePanelSummaryTable(
                table_name=f"tables/{DIFFERENCE}", layout=wr.Layout(w=24, h=9)
            ),
            wr.ScatterPlot(
                title="Below the diagonal, a probe leans on correlations",
                x=wr.SummaryMetric(original),
                y=wr.SummaryMetric(augmented),
            ),
            _bars("Balanced accuracy", *(f"test/{name}/balanced_accuracy" for name in tests)),
            _bars("Accuracy beside the majority class", original, "test/original/majority"),
            _bars("Pairs with both sides right", "test/pair_consistency"),
            wr.WeavePanelSummaryTable(table_name="tables/predictions"),
        ],
        "Layers": [
            *(_curves(f"Accuracy on the {t} test set", f"layers/test/{t}/accuracy") for t in tests),
            _curves(
                "Causal minus correlational on the augmented test set, with its 95% interval",
                *(f"layers/{DIFFERENCE}/{augmented}{bound}" for bound in ("", "_low", "_high")),
            ),
            wr.ScatterPlot(
                title="Single-layer runs", x=wr.Config("by_layer"), y=wr.SummaryMetric(augmented)
            ),
        ],
        **{name: [] for name in _SECTIONS.values()},
    }
    for entry in CATALOGUE.values():
        if entry.section != "probes":
            wanted = entry.panels or {entry.title: list(entry.columns.values())}
            found = [_panel(title, metrics) for title, metrics in wanted.items() if metrics]
            panels.setdefault(_SECTIONS[entry.section], []).extend(found)
    return [
        ws.Section(name=name, panels=each, is_open=True) for name, each in panels.items() if each
    ]


def save_workspace(entity: str | None, project: str) -> tuple[str, bool]:
    """Create the view, or renew its panels and keep its filters. Gives (URL, is it new)."""
    try:
        wandb = credentialed_client()
        if wandb is None:
            raise MutatisError(
                "W&B is offline or has no credentials. Run `wandb login`, "
                "or use `mutatis report`, which needs no account"
            )
        entity = entity or wandb.Api().default_entity
        workspace = _new_workspace(str(entity), project)
        is_new = False
        try:
            workspace = ws.Workspace.from_url(workspace.url)
            workspace.sections = sections()
        except ValueError as error:
            if not str(error).startswith(f"Workspace `{VIEW}` not found"):
                raise
            is_new = True
        return workspace.save().url, is_new
    except Exception as error:
        raise MutatisError(f"cannot save the workspace: {one_line(error)}") from error


def _new_workspace(entity: str, project: str) -> ws.Workspace:
    columns = ("kind", "probe", "model", "feature", "position", "layer", "corpus")
    workspace = ws.Workspace(
        entity=entity,
        project=project,
        name="mutatis",
        sections=sections(),
        settings=ws.WorkspaceSettings(max_runs=_MOST_RUNS),
        runset_settings=ws.RunsetSettings(
            # This puts each causal probe next to its correlational twin.
            order=[ws.Ordering(ws.Config("by_setup"), ascending=True)],
            pinned_columns=["run:displayName", *(f"config:by_{name}.value" for name in columns)],
        ),
    )
    workspace._internal_name = f"nw-{VIEW}-v"
    return workspace


def _panel(title: str, metrics: Sequence[str]) -> Any:
    if metrics[0].startswith("figures/"):
        return wr.MediaBrowser(title=title, media_keys=list(metrics))
    return (
        _curves(title, metrics[0]) if metrics[0].startswith("layers/") else _bars(title, *metrics)
    )


def _bars(title: str, *metrics: Any, wide: bool = False) -> wr.BarPlot:
    return wr.BarPlot(
        title=title,
        metrics=list(metrics),
        max_runs_to_show=_MOST_RUNS,
        max_bars_to_show=_MOST_RUNS * len(metrics),
        layout=wr.Layout(w=24, h=12) if wide else wr.Layout(),
    )


def _curves(title: str, *metrics: Any) -> wr.LinePlot:
    return wr.LinePlot(title=title, x="layer", y=[*metrics], title_x="Layer", smoothing_type="none")
