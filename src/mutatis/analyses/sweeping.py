"""What the mediation analyses share: devices, saved results, and the way in from prompts."""

from collections.abc import Callable, Sequence
from typing import Annotated, Any, TypeVar

import xxhash
from pydantic import Field

from mutatis.analyses.base import Analysis, Inputs
from mutatis.analyses.professions import against_preference
from mutatis.console import notify
from mutatis.corpus.prompts import PromptSpec
from mutatis.corpus.prompts_files import Prompts
from mutatis.data.prompts import Encoded, encode_prompts, load_prompts
from mutatis.errors import MutatisError
from mutatis.files import sha256
from mutatis.locations import cache_folder
from mutatis.mediation.examples import Example
from mutatis.mediation.fast import EngineName, choose_engine
from mutatis.mediation.metrics import Metric
from mutatis.mediation.runner import Runner
from mutatis.mediation.sites import Kind, Patches
from mutatis.models.families import family_of
from mutatis.models.loading import LanguageModel
from mutatis.results.record import Result

Found = TypeVar("Found")
Scheme = Annotated[int, Field(ge=1, le=6)]
_FEW_GROUPS = 10


def noise_floor(runner: Runner, examples: Sequence[Example], site: Kind) -> float:
    """The largest change in log-odds from patching a layer with its own values."""
    model, itself = runner.engine.model, [each.against_itself() for each in examples[:2]]
    if model.network.dtype.itemsize < 4:
        notify(
            "Note: half precision can round a single head's or neuron's effect by far more than"
            " noise_floor; check a few examples with trainer.precision=32."
        )
    return float(abs(runner.sweep(itself, Patches.layers(model, site), "Noise floor")).max())


class SweepAnalysis(Analysis):
    """An analysis that patches a model, on whatever devices and precision the Trainer has."""

    def __init__(
        self, engine: EngineName = "auto", memory_mb: float = 256, resume: bool = True
    ) -> None:
        super().__init__()
        self.engine, self.memory_mb, self.resume = engine, memory_mb, resume

    def on_devices(
        self, inputs: Inputs, model: LanguageModel, job: Callable[[Runner], Found]
    ) -> Found:
        """Run `job` as the one step of Lightning's predict loop. Under DDP every process runs it,
        and its Runner shares out the examples."""
        engine, found = choose_engine(model, self.engine, self.memory_mb), []
        inputs.notes.provenance["engine"] = engine.name
        if getattr(inputs.trainer.strategy, "_start_method", "popen") != "popen":
            raise MutatisError("results cannot come back from spawned processes; use strategy=ddp")

        def step() -> None:
            # Only now has the Trainer given the weights their final dtype.
            key = repr((model.fingerprint, family_of(model.network), self.trainer.precision))
            folder = cache_folder() / "mediation" / xxhash.xxh3_128_hexdigest(key.encode())
            runner = Runner(engine, folder if self.resume else None, self.trainer.world_size > 1)
            found.append(job(runner))

        self.network, self._step = model.network, step
        try:
            inputs.trainer.predict(self, iter([0]), return_predictions=False)
        finally:
            del self.network, self._step
        return found[0]

    def predict_step(self, batch: Any, batch_idx: int = 0) -> int:
        self._step()
        return batch_idx


class PromptAnalysis(SweepAnalysis):
    """A sweep over prompts. A subclass gives `site` and `measure`."""

    ignored = ("corpus", "feature", "position", "layer", "max_pairs", "val_fraction")

    def __init__(self, site: Kind, metric: Metric, scheme: int, *sweep_settings: Any) -> None:
        super().__init__(*sweep_settings)
        self.site, self.metric, self.scheme = site, metric, scheme

    def measure(self, runner: Runner, data: Encoded, inputs: Inputs) -> Result:
        raise NotImplementedError

    def evaluate(self, inputs: Inputs) -> Result:
        spec = inputs.prompts or PromptSpec()
        prompts = self.read(inputs, spec)
        model = inputs.load_model(head=True)
        self._warn_of_missing_bos(model)

        def job(runner: Runner) -> Result:
            data = self.encode(runner, inputs, spec, prompts)
            if (groups := len(set(data.groups))) < _FEW_GROUPS:
                notify(f"Note: the prompts form {groups} group(s), too few for reliable intervals.")
            result = self.measure(runner, data, inputs)
            result.metrics["noise_floor"] = noise_floor(runner, data.examples, self.site)
            result.labels |= {"prompts": spec.label, "site": self.site, "metric": self.metric}
            return result

        return self.on_devices(inputs, model, job)

    def read(self, inputs: Inputs, spec: PromptSpec, stage: str = "prompts") -> Prompts:
        prompts = load_prompts(spec, inputs.max_examples, inputs.seed)
        checksums = {path.name: sha256(path) for path in prompts.files}
        inputs.notes.provenance.setdefault("data", {}).update(checksums)
        inputs.notes.skipped[f"{stage}_source"] = prompts.skipped
        return prompts

    def encode(
        self,
        runner: Runner,
        inputs: Inputs,
        spec: PromptSpec,
        prompts: Prompts,
        stage: str = "prompts",
    ) -> Encoded:
        rows = prompts.prompts
        if spec.is_professions and spec.edit == "preference":
            rows = against_preference(runner, rows, self.scheme)
        data = encode_prompts(runner.engine.model, rows, self.site, self.scheme)
        inputs.notes.skipped[stage] = data.skipped
        return data

    def _warn_of_missing_bos(self, model: LanguageModel) -> None:
        tokenizer, causal = model.tokenizer, family_of(model.network).objective == "causal"
        if causal and self.scheme <= 3 and tokenizer("a")["input_ids"][0] == tokenizer.bos_token_id:
            notify("Note: prompts get no BOS token, as in the paper; analysis.scheme=4 adds it.")
