"""One job, from checked settings to a folder, a W&B run and a table in the terminal."""

import os
import platform
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

from hydra.utils import get_class

from mutatis.analyses.base import Analysis, Inputs
from mutatis.analyses.probe import ProbeEvaluation
from mutatis.analyses.training import ProbeTraining
from mutatis.cli.settings import Settings, build
from mutatis.cli.terminal import show_result
from mutatis.data.corpora import CorpusSpec
from mutatis.encoding.trainers import make_trainer
from mutatis.errors import MutatisError
from mutatis.models.loading import Dtype, ModelSpec
from mutatis.results.folder import write_result, write_status
from mutatis.tracking.runs import log_result, tracked_run, whereabouts

# A frozen model needs no full-precision copy, so mixed precision is the same as true.
_DTYPES: dict[str, Dtype] = {"32": "float32", "16": "float16", "bf16": "bfloat16", "64": "float64"}


def run_job(name: str, settings: Settings, command: str, is_grid: bool = False) -> None:
    analysis, inputs = prepare(settings)
    if inputs.trainer.world_size > 1 and is_grid:
        raise MutatisError("a grid (-m) gives each job one device; set trainer.devices=1")
    if not _is_first_process():
        analysis.run(inputs)  # its share of the work reaches the first process through the cache
        return

    folder, config = Path(settings.output_dir), settings.model_dump(exclude_unset=True)
    write_status(folder, "running", command)
    with tracked_run(folder, config, name, **settings.wandb.model_dump()) as run:
        try:
            result = analysis.run(inputs)
            result.labels = {"job": name, **result.labels, "seed": settings.seed}
            packages = ("mutatis", "torch", "transformers", "lightning", "scikit-learn")
            result.provenance |= {
                "corpus": result.labels.get("corpus"),
                "packages": {package: version(package) for package in packages},
                "python": platform.python_version(),
                "device": inputs.trainer.strategy.root_device.type,
            }
            if result.labels.get("corpus") == "sample":
                config["corpus"]["name"] = "sample"
            write_result(folder, result, config, command)
        except BaseException as error:
            write_status(folder, "failed", command, str(error) or type(error).__name__)
            raise
        write_status(folder, "finished", command)
        if run is not None:
            log_result(run, result, folder)
        show_result(result, folder, whereabouts(run) if run is not None else None)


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
