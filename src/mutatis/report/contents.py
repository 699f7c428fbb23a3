"""All that the report has to show. The page and the figures' files are both made from it."""

from collections.abc import Iterator
from functools import cached_property

from mutatis.figures.charts import Chart
from mutatis.report.analyses import Picture, run_views
from mutatis.report.comparisons import (
    headline,
    headline_comparisons,
    layer_curves,
    read_scores,
)
from mutatis.report.depth import depth_charts
from mutatis.report.differences import difference_charts, with_differences
from mutatis.report.names import slug
from mutatis.report.probes import comparison_charts, layer_charts
from mutatis.report.runs import Collection


class Contents:
    def __init__(self, found: Collection) -> None:
        scores = read_scores(found)
        curves = layer_curves(scores)
        self.found, self.views = found, run_views(found)
        self.comparisons = with_differences(headline_comparisons(scores), found)
        self.headline = headline(self.comparisons)
        self.charts = {
            "probes": comparison_charts(self.comparisons),
            "differences": difference_charts(self.comparisons),
            "layers": layer_charts(curves),
            "models": depth_charts(found, curves),
        }

    @cached_property
    def names(self) -> dict[Chart | Picture, str]:
        """A name for the files of each chart and stored figure, which no other has."""
        names: dict[str, Chart | Picture] = {}
        for item, title in self._titled():
            name, number = slug(title), 1
            while name in names:
                number += 1
                name = f"{slug(title)}-{number}"
            names[name] = item
        return {item: name for name, item in names.items()}

    def _titled(self) -> Iterator[tuple[Chart | Picture, str]]:
        for charts in self.charts.values():
            yield from ((chart, f"{chart.title} {chart.subject}") for chart in charts)
        for view in self.views:
            job = view.run.job
            yield from ((chart, f"{job} {chart.title} {view.title}") for chart in view.charts)
            yield from ((each, f"{job} {each.name} {view.title}") for each in view.pictures)
