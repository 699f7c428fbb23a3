"""What every analysis is, and what it is given."""

from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import TYPE_CHECKING, Any, ClassVar, Literal

from lightning import LightningModule, Trainer

from mutatis.corpus.pairs import Feature
from mutatis.data.corpora import CorpusSpec
from mutatis.data.splits import Splits, load_splits
from mutatis.encoding.encoder import FrozenEncoder
from mutatis.encoding.trainers import make_trainer
from mutatis.errors import MutatisError
from mutatis.models.loading import LanguageModel, ModelSpec, is_decoder
from mutatis.results.record import Result

if TYPE_CHECKING:
    from mutatis.corpus.prompts import PromptSpec

Layer = int | Literal["all"]


@dataclass
class Inputs:
    """The data and model of a run, each loaded only when an analysis asks for it.

    It notes what was loaded, so that the run's labels and provenance need no care from the
    analysis. Ask for data before the model: bad data is then reported without a wait.
    """

    model: ModelSpec
    corpus: CorpusSpec = field(default_factory=CorpusSpec)
    prompts: "PromptSpec | None" = None
    feature: Feature = "gender"
    max_pairs: int | None = None
    max_examples: int | None = None
    val_fraction: float = 0.0
    seed: int = 0
    trainer: Trainer = field(default_factory=make_trainer)
    notes: Result = field(default_factory=Result)

    def load_splits(self, corpus: CorpusSpec | None = None, **changes: Any) -> Splits:
        """The run's pairs, or for comparison those of another corpus, `feature` or `max_pairs`."""
        settings = ("feature", "max_pairs", "val_fraction", "seed")
        options = {name: getattr(self, name) for name in settings} | changes
        splits = load_splits(corpus or self.corpus, **options)
        self.notes.provenance.setdefault("data", {}).update(splits.checksums)
        if corpus is None and options["feature"] == self.feature:
            self.notes.labels |= {"corpus": splits.corpus, "feature": self.feature}
            self.notes.skipped |= splits.skipped
            self.notes.artifacts["pairs.jsonl"] = splits.artifact
        return splits

    def load_model(self, head: bool = False) -> LanguageModel:
        model = self.model.load(head)
        self._note_model(model.provenance)
        return model

    def load_masked_model(self) -> LanguageModel:
        if is_decoder(self.model.config()):
            raise MutatisError(
                f"{self.model.name} is a decoder, and this analysis needs a masked model: "
                "use model=xlmr, mbert, bert, distilbert or roberta"
            )
        return self.load_model(head=True)

    def load_encoder(self) -> FrozenEncoder:
        model, provenance = _shared_body(self.model, self.model.file_stamps())
        self._note_model(provenance)
        return FrozenEncoder(model, self.trainer, fingerprint=provenance["fingerprint"])

    def _note_model(self, provenance: dict[str, Any]) -> None:
        self.notes.labels["model"] = self.model.label
        self.notes.provenance["model"] = provenance


@lru_cache(maxsize=1)
def _shared_body(spec: ModelSpec, file_stamps: Hashable) -> tuple[LanguageModel, dict[str, Any]]:
    """The jobs of a grid load and hash their model once, unless its folder is saved over."""
    model = spec.load()
    return model, model.provenance


class Analysis(LightningModule):
    """An evaluator. Its constructor's arguments are its settings, checked by their annotations."""

    ignored: ClassVar[tuple[str, ...]] = ("max_examples", "prompts")
    """The shared settings that have no effect on it."""

    def evaluate(self, inputs: Inputs) -> Result:
        raise NotImplementedError

    def run(self, inputs: Inputs) -> Result:
        """The evaluation, with the labels, provenance and counts of what it loaded."""
        result, notes = self.evaluate(inputs), inputs.notes
        return replace(
            result,
            labels=notes.labels | result.labels,
            provenance=notes.provenance | result.provenance,
            skipped=notes.skipped | result.skipped,
            artifacts=notes.artifacts | result.artifacts,
        )
