"""One job, from checked settings to a folder, a W&B run and a table in the terminal."""

import os
import platform
import re
import shlex
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

from hydra.utils import get_class

from mutatis.analyses.base import Analysis, Inputs
from mutatis.analyses.probe import ProbeEvaluation
from mutatis.analyses.probe_scores import KINDS
from mutatis.analyses.training import ProbeTraining
from mutatis.cli.settings import Settings, build
from mutatis.cli.terminal import show_result
from mutatis.console import notify
from mutatis.data.corpora import CorpusSpec
from mutatis.encoding.trainers import make_trainer
from mutatis.errors import MutatisError
from mutatis.models.loading import Dtype, ModelSpec
from mutatis.probes.checkpoint import FILE_NAME
from mutatis.results.folder import write_result, write_status
from mutatis.results.record import Result
from mutatis.tracking.artifacts import find_checkpoint
from mutatis.tracking.client import Destination
from mutatis.tracking.runs import Tracker

# A frozen model needs no full-precision copy, so mixed precision is the same as true.
_DTYPES: dict[str, Dtype] = {"32": "float32", "16": "float16", "bf16": "bfloat16", "64": "float64"}


def run_job(name: str, settings: Settings, command: str, is_grid: bool = False) -> None:
    folder, config = Path(settings.output_dir), settings.model_dump(exclude_unset=True)
    destination = Destination(**settings.wandb.model_dump()).with_environment()
    checkpoint = _checkpoint_file(settings, destination)
    if checkpoint is not None:
        located = (settings.analysis or {}) | {"checkpoint": str(checkpoint)}
        settings = settings.model_copy(update={"analysis": located})
    analysis, inputs = prepare(settings)
    if inputs.trainer.world_size > 1 and is_grid:
        raise MutatisError("a grid (-m) gives each job one device; set trainer.devices=1")
    if inputs.trainer.world_size > 1 and not _is_first_process():
        analysis.run(inputs)  # its share of the work reaches the first process through the cache
        return

    given = {re.split(r"[.=]", argument.lstrip("+"))[0] for argument in shlex.split(command)[2:]}
    if idle := sorted(given.intersection(analysis.ignored)):
        notify(f"Note: {' and '.join(idle)} will have no effect on this job ({name}).")
    write_status(folder, "running", command)
    labels = {"job": name, **_expected_labels(analysis, inputs), "seed": settings.seed}
    with Tracker(destination, folder, config, labels, is_grid) as tracker:
        try:
            result = analysis.run(inputs)
            result.labels = {"job": name, **result.labels, "seed": settings.seed}
            _add_provenance(result, analysis, inputs)
            if result.labels.get("corpus") == "sample":
                config["corpus"]["name"] = "sample"
            write_result(folder, result, config, command)
        except BaseException as error:
            write_status(folder, "failed", command, str(error) or type(error).__name__)
            raise
        write_status(folder, "finished", command)
        tracker.log(result, checkpoint)
        show_result(result, folder, tracker.whereabouts)


def prepare(settings: Settings) -> tuple[Analysis, Inputs]:
    """Build the job, which checks the rest of its settings, but load nothing."""
    analysis = _analysis(settings)
    options = dict(settings.trainer)
    precision = str(options.pop("precision"))
    dtype = _DTYPES.get(precision.removesuffix("-true").removesuffix("-mixed"))
    if dtype is None:
        raise MutatisError(f"trainer.precision={precision}: choose one of {', '.join(_DTYPES)}")

    model, feature = settings.model, settings.feature
    if isinstance(analysis, ProbeEvaluation):
        feature = feature or analysis.stored.feature
        spec = replace(analysis.stored.model, dtype=dtype)
        if model.name is not None:
            spec = replace(spec, name=model.name, revision=model.revision)
        spec = replace(spec, random=spec.random or model.random)
    elif model.name is None or feature is None:
        raise MutatisError("model.name and feature must be set")
    elif settings.checkpoint is not None:
        raise MutatisError("checkpoint applies only to analysis=probe")
    else:
        spec = ModelSpec(model.name, model.revision, model.random, settings.seed, dtype)
    inputs = Inputs(
        model=spec,
        corpus=CorpusSpec(**settings.corpus.model_dump()),
        prompts=_prompts(settings.prompts),
        feature=feature,
        max_pairs=settings.max_pairs,
        max_examples=settings.max_examples,
        val_fraction=settings.val_fraction,
        seed=settings.seed,
        trainer=make_trainer(**options),
    )
    return analysis, inputs


def _checkpoint_file(settings: Settings, destination: Destination) -> Path | None:
    given = (settings.analysis or {}).get("checkpoint")
    if given is None:
        return None
    path = Path(find_checkpoint(str(given), destination.entity, destination.project)).expanduser()
    return path / FILE_NAME if path.is_dir() else path


def _expected_labels(analysis: Analysis, inputs: Inputs) -> dict[str, Any]:
    """The result's labels, as far as they are known before anything is loaded."""
    labels: dict[str, Any] = {"model": inputs.model.label}
    if inputs.prompts is not None:
        return labels | {"prompts": inputs.prompts.label}
    corpus = Path(inputs.corpus.path).name if inputs.corpus.path else inputs.corpus.name
    labels |= {"corpus": corpus, "feature": inputs.feature}
    if isinstance(analysis, ProbeTraining):
        labels |= {key: getattr(analysis, key) for key in ("probe", "data", "position", "layer")}
        labels["kind"] = KINDS[analysis.data]
    return labels


def _add_provenance(result: Result, analysis: Analysis, inputs: Inputs) -> None:
    packages = ("mutatis", "torch", "transformers", "lightning", "scikit-learn")
    result.provenance |= {
        "corpus": result.labels.get("corpus"),
        "packages": {package: version(package) for package in packages},
        "python": platform.python_version(),
        "device": inputs.trainer.strategy.root_device.type,
    }
    if isinstance(analysis, ProbeEvaluation):  # its config does not say how the probe was trained
        result.labels["C"] = analysis.stored.probe.C


def _analysis(settings: Settings) -> Analysis:
    if settings.probe and settings.data:
        options = settings.model_dump(include={"position", "layer", "controls"})
        options |= {"probe": settings.probe.name, "C": settings.probe.C}
        options |= {"data": settings.data.name, "match_size": settings.data.match_size}
        return build(ProbeTraining, options, "train")
    options = dict(settings.analysis or {})
    target = get_class(options.pop("_target_"))
    if target is ProbeEvaluation and settings.checkpoint is None:
        raise MutatisError("analysis=probe needs checkpoint=, a probe file or its run's folder")
    return build(target, options, "analysis")


def _prompts(options: dict[str, Any] | None) -> Any:
    if options is None:
        return None
    from mutatis.corpus.prompts import PromptSpec

    return build(PromptSpec, options, "prompts")


def _is_first_process() -> bool:
    """Known from the environment, since the Trainer learns its rank only once it has work."""
    names = ("RANK", "LOCAL_RANK", "NODE_RANK", "SLURM_PROCID")
    return all(os.environ.get(name, "0") == "0" for name in names)
