"""A job built from checked settings, and run."""

import inspect
import os
import platform
from collections.abc import Collection, Iterable
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, NamedTuple

from lightning import Trainer

from mutatis.analyses.base import Analysis, Inputs
from mutatis.console import collected_warnings
from mutatis.corpus.prompts import PromptSpec
from mutatis.data.corpora import CorpusSpec
from mutatis.encoding.trainers import is_spawning, make_trainer
from mutatis.errors import MutatisError
from mutatis.files import sha256
from mutatis.jobs.settings import Settings, build, unknown_setting
from mutatis.models.device_maps import DeviceMap
from mutatis.models.loading import Dtype, LanguageModel, LoadedSpec, ModelSpec
from mutatis.results.record import Result

# A frozen model needs no full-precision copy, so mixed precision is the same as true.
_DTYPES: dict[str, Dtype] = {"32": "float32", "16": "float16", "bf16": "bfloat16", "64": "float64"}
_PACKAGES = ("mutatis", "torch", "transformers", "lightning", "scikit-learn")


class Job(NamedTuple):
    analysis: Analysis
    inputs: Inputs

    def run(self, plain_warnings: bool = True) -> Result:
        with collected_warnings(plain_warnings) as warnings:
            result = self.analysis.run(self.inputs)
        result.warnings, result.metrics = warnings, result.flat_metrics()
        return result

    def expected_labels(self) -> dict[str, Any]:
        """The result's labels, as far as they are known before anything is loaded."""
        inputs = self.inputs
        labels = inputs.notes.labels | {"model": inputs.model.label} | self.analysis.labels()
        if inputs.prompts is not None:
            return labels | {"prompts": inputs.prompts.label}
        corpus = Path(inputs.corpus.path).name if inputs.corpus.path else inputs.corpus.name
        return labels | {"corpus": corpus, "feature": inputs.feature}

    def idle(self, given: Iterable[str]) -> str:
        """A message about those of the given settings that this job ignores, if there are any."""
        names = sorted({name.partition(".")[0] for name in given} & set(self.analysis.ignored))
        job = self.inputs.notes.labels["job"]
        return f"{' and '.join(names)} will have no effect on this job ({job})" if names else ""


def build_job(
    name: str,
    settings: Settings,
    command: str = "",
    model: LanguageModel | None = None,
    target: type[Analysis] | None = None,
    given: Collection[str] = ("feature",),
) -> Job:
    """Check the rest of the settings, but load nothing.

    `model` and `target` replace those named. `given` names the settings that the user chose.
    """
    config = settings.model_dump(exclude_unset=True)
    if settings.probe and not settings.probe.exact:
        config["probe"].pop("exact", None)  # so that it pools and groups with runs that lack it
    headline = (config.get("analysis") or {}).pop("headline", {})
    analysis = _analysis(settings, dict(config.get("analysis") or {}), target)
    options = dict(settings.trainer)
    precision = str(options.pop("precision"))
    dtype = _DTYPES.get(precision.removesuffix("-true").removesuffix("-mixed"))
    if dtype is None:
        raise MutatisError(f"trainer.precision={precision}: choose one of {', '.join(_DTYPES)}")
    known = [f"trainer.{each}" for each in inspect.signature(Trainer).parameters]
    for each in (f"trainer.{option}" for option in options):
        if each not in known:
            raise MutatisError(unknown_setting(each, known))
    trainer = make_trainer(**options)
    device = trainer.strategy.root_device.type
    if (device, dtype) == ("mps", "float64"):
        raise MutatisError(
            "Apple's MPS has no float64; with precision=64, set trainer.accelerator=cpu"
        )

    named = settings.model
    if model is not None and named.device_map is not None:
        raise MutatisError("model.device_map cannot change a model that is already loaded")
    spec = ModelSpec(
        named.name or "",
        named.revision,
        named.random,
        settings.seed,
        dtype,
        named.start_token,
        _device_map(named.device_map, trainer),
    )
    if model is not None:
        model = replace(model, half=dtype.endswith("16"), start_token=named.start_token)
    spec, feature = analysis.choose(LoadedSpec.of(model) if model else spec, settings.feature)
    if not spec.name:
        raise MutatisError("model.name must be set")
    corpus = CorpusSpec(**settings.corpus.model_dump())
    if feature == settings.feature == "gender" and "feature" not in given and corpus.is_pairs_file:
        feature = None  # the default is for treebanks, and a file of pairs names its own
    if settings.checkpoint is not None and "checkpoint" not in analysis.files():
        raise MutatisError("checkpoint applies only to analysis=probe")

    provenance = {
        "packages": {package: version(package) for package in _PACKAGES},
        "python": platform.python_version(),
        "device": device,
        "inputs": _pin_paths(config, analysis),
    }
    labels = {"job": name, "seed": settings.seed}
    inputs = Inputs(
        model=spec,
        corpus=corpus,
        prompts=(settings.prompts and build(PromptSpec, settings.prompts, "prompts")) or None,
        feature=feature,
        max_pairs=settings.max_pairs,
        max_examples=settings.max_examples,
        val_fraction=settings.val_fraction,
        seed=settings.seed,
        trainer=trainer,
        notes=Result(
            labels=labels, provenance=provenance, config=config, command=command, headline=headline
        ),
    )
    return Job(analysis, inputs)


def _device_map(given: DeviceMap | None, trainer: Trainer) -> DeviceMap:
    """By default a model goes whole onto this process's device."""
    device = trainer.strategy.root_device
    if trainer.world_size > 1 and given is not None:
        raise MutatisError(
            "model.device_map spreads one model over devices, and trainer.devices gives each device"
            " a copy of its own; set trainer.devices=1"
        )
    if trainer.world_size > 1 and device.type != "cpu" and is_spawning(trainer):
        raise MutatisError(
            "spawned processes would all share the first device's model; use trainer.strategy=ddp"
        )
    return str(device) if given is None else given


def _analysis(settings: Settings, options: dict[str, Any], target: Any) -> Analysis:
    if settings.probe and settings.data:
        from mutatis.analyses.probing.training import ProbeTraining  # only it needs scikit-learn

        options = settings.model_dump(include={"position", "layer", "controls", "folds"})
        options |= {
            "probe": settings.probe.name,
            "C": settings.probe.C,
            "exact": settings.probe.exact,
        }
        options |= {"data": settings.data.name, "match_size": settings.data.match_size}
        return build(ProbeTraining, options, "train")
    path = options.pop("_target_")
    try:
        target = target or resolve_name(path)
    except (ImportError, AttributeError, ValueError) as error:
        raise MutatisError(f"cannot import the analysis {path}: {error}") from error
    return build(target, options, "analysis")


def _pin_paths(config: dict[str, Any], analysis: Analysis) -> dict[str, str]:
    """Make the saved paths absolute. Returns the checksum of each of the user's files."""
    places = [("analysis", key, path) for key, path in analysis.files().items()]
    files: list[Path] = []
    for section, key in (("corpus", "path"), ("corpus", "lexicon"), ("prompts", "path")):
        if path := (config.get(section) or {}).get(key):
            places.append((section, key, path))
    if os.path.isfile(
        os.path.join(language := os.path.expanduser(config["corpus"]["language"]), "language.toml")
    ):
        config["corpus"]["language"] = os.path.abspath(language)
        files = [path for path in Path(language).absolute().glob("*.*") if path.is_file()]
    if (name := config["model"]["name"]) and os.path.isdir(os.path.expanduser(name)):
        places.append(("model", "name", name))
    for section, key, given in places:
        config[section][key] = str(path := Path(os.path.abspath(os.path.expanduser(given))))
        files += path.glob("[!.]*.conllu*") if section == "corpus" and path.is_dir() else [path]
    return {str(file): sha256(file) for file in sorted(files) if file.is_file()}
