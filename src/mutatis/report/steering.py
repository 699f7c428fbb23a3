"""Which direction steers best."""

from mutatis.report.rankings import Ranking
from mutatis.report.runs import Run
from mutatis.results.steering import direction_ranking


def steering_rankings(run: Run) -> list[Ranking]:
    if not run.has("tables/reading_and_use.csv"):
        return []
    rows = [each[:4] for each in direction_ranking(run.quantities()).itertuples(index=False)]
    quantity = f"Share of right answers flipped, of {run.metrics.get('all/n_right')}"
    return [Ranking("Best direction", quantity, rows, len(rows))] if rows else []
