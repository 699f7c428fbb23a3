"""The directions of an earlier interchange, to be tested on other data."""

from collections.abc import Sequence
from pathlib import Path

from mutatis.analyses.base import Inputs
from mutatis.directions.direction import Direction
from mutatis.errors import MutatisError
from mutatis.mediation.sweeps.interchange import Cell
from mutatis.mediation.sweeps.names import digest
from mutatis.models.loading import LanguageModel
from mutatis.results.folder import load_result


class EarlierDirections:
    def __init__(self, folder: Path) -> None:
        self.folder, self.result = folder, load_result(folder)
        if "training_texts" not in self.result.arrays:
            raise MutatisError(f"analysis.directions_from: {folder} fitted no interchange")
        self.training_texts = set(self.result.arrays["training_texts"].tolist())

    def at(
        self, cells: Sequence[Cell], region: str | None, model: LanguageModel, inputs: Inputs
    ) -> dict[str, dict[Cell, Direction]]:
        """By method. A cell takes those of `region`, or by default of the region of its name."""
        found: dict[str, dict[Cell, Direction]] = {}
        for name, by_layer in self.result.directions.items():
            method, _, its_region = name.partition("/")
            for cell in cells:
                each = by_layer.get(cell.site.layer)
                fits = (
                    each and each.site == cell.site.kind and its_region == (region or cell.region)
                )
                if each and fits and method != "leace":
                    found.setdefault(method, {})[cell] = each
        if not found:
            raise MutatisError(
                f"analysis.directions_from: {self.folder} has no direction for these regions at"
                f" {cells[0].site.kind}; set analysis.from_region to one of"
                f" {', '.join(self.result.arrays['regions'])}"
            )
        directions = [each for own in found.values() for each in own.values()]
        for each in {each.layer: each for each in directions}.values():
            each.require_fit(model.network)
        labels = self.result.labels
        inputs.notes.labels["directions_from"] = labels.get("prompts") or labels.get("corpus")
        inputs.note_files({"directions_from": digest([each.vectors for each in directions])})
        return found
