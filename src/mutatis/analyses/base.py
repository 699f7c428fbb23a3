"""What every analysis is, and what it is given."""

from collections.abc import Callable, Hashable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import Any, ClassVar, Literal

from lightning import LightningDataModule, LightningModule, Trainer

from mutatis.console import notify
from mutatis.corpus.pairs import Feature
from mutatis.corpus.prompts import PromptSpec
from mutatis.data.corpora import CorpusSpec
from mutatis.data.splits import Splits, load_splits
from mutatis.effects.few_groups import gathering_warnings
from mutatis.encoding.encoder import FrozenEncoder
from mutatis.encoding.steps import Stepwise
from mutatis.encoding.trainers import make_trainer
from mutatis.errors import MutatisError
from mutatis.models.architectures import is_decoder
from mutatis.models.loading import LanguageModel, LoadedSpec, ModelSpec
from mutatis.models.standing import standing_edits
from mutatis.results.record import Result

Layer = int | Literal["all"]


@dataclass
class Inputs:
    """The data and model of a run, each loaded only when an analysis asks for it.

    It notes what was loaded, so that the run's labels and provenance need no care from the
    analysis. Ask for data before the model: bad data is then reported without a wait.
    """

    model: ModelSpec
    corpus: CorpusSpec = field(default_factory=CorpusSpec)
    prompts: PromptSpec | None = None
    feature: Feature | None = "gender"  # with None, a file of pairs decides
    max_pairs: int | None = None
    max_examples: int | None = None
    val_fraction: float = 0.0
    seed: int = 0
    trainer: Trainer = field(default_factory=make_trainer)
    notes: Result = field(default_factory=Result)
    check: Callable[[Result], None] | None = None
    """Called on the notes whenever something has been loaded. A rerun compares it here."""
    stored_pairs: Path | None = None
    """A rerun takes these in place of a treebank's, since the rewriter may have changed."""
    _held: ExitStack | None = field(default=None, init=False, repr=False)
    _loaded: LanguageModel | None = field(default=None, init=False, repr=False)

    @contextmanager
    def holding(self) -> Iterator[None]:
        """For a whole run, during which no caller can edit a model, and it is kept `running`."""
        try:
            with ExitStack() as self._held:
                yield
        finally:
            self._held = None

    def load_splits(self, corpus: CorpusSpec | None = None, **changes: Any) -> Splits:
        """The run's pairs, or for comparison those of another corpus, `feature` or `max_pairs`."""
        settings = ("feature", "max_pairs", "val_fraction", "seed")
        options = {name: getattr(self, name) for name in settings} | changes
        splits = load_splits(corpus or self.corpus, **options)
        self.note_files(splits.checksums)
        if corpus is None and options["feature"] == self.feature:
            if self.stored_pairs and not self.corpus.is_pairs_file and "max_pairs" not in changes:
                splits = splits.as_stored(self.stored_pairs)
            self.notes.labels |= {"corpus": splits.corpus, "feature": splits.feature}
            if not splits.contrast.is_built_in:
                self.notes.labels["contrast"] = " − ".join(splits.contrast.values)
            if self.notes.config:
                self.notes.config["feature"] = splits.feature
            self.notes.skipped |= splits.skipped
            self.notes.artifacts["pairs.jsonl"] = splits.artifact
            if self.corpus.name == "auto" and self.corpus.path is None:
                self.notes.config.get("corpus", {})["name"] = splits.corpus
        return splits

    def load_model(
        self, head: bool = False, seq2seq: bool = False, classifier: bool = False
    ) -> LanguageModel:
        """With its `head` it must predict words, unless it may be a `classifier`."""
        if head and not classifier and self.model.is_classifier:
            raise MutatisError(
                f"{self.model.name} is a classifier, and this analysis needs a model that predicts"
                " words; use the language model that it was tuned from, or give it prompts in"
                " totals, heads, neurons, subsets, tokens, interchange, paths or circuit"
            )
        if self._held is None:
            model = self.model.load(head, seq2seq)
        else:
            model = self.model.load_sealed(head, seq2seq)
            self._held.enter_context(model.running())
        self._note_model(model)
        return model

    def load_masked_model(self) -> LanguageModel:
        if is_decoder(self.model.config()):
            raise MutatisError(
                f"{self.model.name} is a decoder, and this analysis needs a masked model: "
                "use model=xlmr, mbert, bert, distilbert or roberta"
            )
        return self.load_model(head=True)

    def load_encoder(self) -> FrozenEncoder:
        if isinstance(self.model, LoadedSpec):
            model = self.model.load().body.sealed()
        else:
            model = _shared_body(self.model, self.model.file_stamps())
        self._note_model(model)
        return FrozenEncoder(model, self.trainer)

    def fingerprint(self) -> str:
        """Of the loaded model. The first on a machine reads every weight, so it is put off."""
        model, record = self._loaded, self.notes.provenance["model"]
        assert model is not None
        if "fingerprint" not in record:
            if model.seal and not model.seal.holds(model.network):  # as RWKV rescales itself
                model = self.model.load(seq2seq=True)
            record["fingerprint"] = model.body.fingerprint
        return record["fingerprint"]

    def note_files(self, checksums: Mapping[str, str]) -> None:
        self.notes.provenance.setdefault("data", {}).update(checksums)
        if self.check:
            self.check(self.notes)

    def annotated(self, result: Result) -> Result:
        """With the labels, provenance and counts of what was loaded."""
        if self._loaded is not None:
            self.fingerprint()
        joined = ("labels", "provenance", "skipped", "artifacts", "config", "headline")
        notes = {name: getattr(self.notes, name) | getattr(result, name) for name in joined}
        notes["provenance"]["corpus"] = notes["labels"].get("corpus")
        return replace(result, command=self.notes.command, **notes)

    def _note_model(self, model: LanguageModel) -> None:
        self._loaded, provenance = model, model.provenance
        self.notes.provenance["device"] = device = model.device.type
        chosen = self.trainer.strategy.root_device.type
        if isinstance(self.model, LoadedSpec) and device == "cpu" != chosen:
            notify(f"Note: your model stays on the CPU; move it to {chosen} to compute there.")
        self.notes.provenance["start_token"] = model.is_decoder and model.start_token
        self.notes.labels["model"] = self.model.label
        if edits := standing_edits(model.network):
            self.notes.labels["model"] += f" ({'; '.join(edits)})"
        self.notes.provenance["model"] = provenance
        if self.model.revision not in (None, provenance["revision"]):
            self.notes.provenance["revision_name"] = self.model.revision
        if (settings := self.notes.config.get("model", {})).get("name"):
            settings["revision"] = provenance["revision"]
        if self.check:
            self.fingerprint()
            self.check(self.notes)


@lru_cache(maxsize=1)
def _shared_body(spec: ModelSpec, file_stamps: Hashable) -> LanguageModel:
    """The jobs of a grid load their model once, unless its folder is saved over."""
    return spec.load_sealed()


class Analysis(Stepwise):
    """A job. Its constructor's arguments are its settings, checked by their annotations."""

    ignored: ClassVar[tuple[str, ...]] = ("max_examples", "prompts")
    """The shared settings that have no effect on it."""

    def evaluate(self, inputs: Inputs) -> Result:
        raise NotImplementedError

    def run(self, inputs: Inputs) -> Result:
        with gathering_warnings(), inputs.holding():
            return inputs.annotated(self.evaluate(inputs))

    def for_trainer(self, inputs: Inputs) -> tuple[LightningModule, LightningDataModule]:
        raise MutatisError(f"{type(self).__name__} has no steps for a Trainer; use mutatis.run")

    def files(self) -> dict[str, Path]:
        """The files that its own settings name, by setting."""
        return {}

    def labels(self) -> dict[str, Any]:
        """Those that are known before it runs."""
        return {}

    def choose(self, model: ModelSpec, feature: Any) -> tuple[ModelSpec, Any]:
        """The model and feature, where the settings may leave them empty for it to fill in."""
        return model, feature
