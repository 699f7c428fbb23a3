"""`mutatis.run` and `mutatis.prepare`: a job from keywords."""

import inspect
import os
from collections.abc import Mapping
from difflib import get_close_matches
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from lightning import LightningDataModule, LightningModule

from mutatis.analyses.base import Analysis
from mutatis.analyses.mediators.own_outcome import name_of
from mutatis.composition import choices_of, compose, resolve
from mutatis.console import quiet, warn
from mutatis.errors import MutatisError
from mutatis.files import write_bytes
from mutatis.jobs.held import as_file
from mutatis.jobs.job import Job, build_job
from mutatis.jobs.settings import Settings, unknown_setting, validated
from mutatis.mediation.dictionary import IN_MEMORY, Dictionary
from mutatis.models.loading import LanguageModel, ModelSpec, not_a_language_model
from mutatis.results.record import Artifact, Result

# Where a keyword is looked for, after the shared settings.
_SECTIONS = ("analysis", "prompts", "probe", "data", "corpus", "model", "trainer")
_OWN = {"corpus": "corpus.path", "prompts": "prompts.path", "model": "model.name"}
_ELSEWHERE = {
    "output_dir": "run writes no folder; call save(folder) on its result",
    "wandb": "run logs nothing to W&B; use the commands, or mutatis.prepare with your own logger",
}


def run(job: str | type[Analysis], /, *, verbose: bool = False, **settings: Any) -> Result:
    """Train a probe ("train") or run an analysis, with the commands' settings and defaults.

    An analysis's own settings come without their prefix. `corpus` and `prompts` take a name, a
    path or records, and `model` a name, a folder or a LanguageModel. Only the cache is written.
    With `verbose`, it prints the commands' notices.
    """
    with quiet(not verbose):
        return _job(job, settings).run(plain_warnings=False)


def prepare(
    job: str | type[Analysis], /, *, verbose: bool = False, **settings: Any
) -> tuple[LightningModule, LightningDataModule]:
    """The probe or evaluator of `run`, and its data, for a Trainer of your own."""
    with quiet(not verbose):
        analysis, inputs = _job(job, settings)
        return analysis.for_trainer(inputs)


def _job(job: Any, keywords: dict[str, Any]) -> Job:
    target = job if isinstance(job, type) and issubclass(job, Analysis) else None
    if not target and job not in (jobs := ["train", *choices_of("analysis")]):
        raise MutatisError(f"there is no job {job!r}; choose one of {', '.join(jobs)}")
    name, model = target.__name__.lower() if target else job, keywords.get("model")
    chosen = {} if target or job == "train" else {"analysis": job}
    values: dict[str, Any] = {}
    held: list[Path] = []
    for key, value in keywords.items():
        value = _plain(value)
        if advice := _ELSEWHERE.get(key.partition(".")[0]):
            raise MutatisError(f"{key}: {advice}")
        if key in _SECTIONS and isinstance(value, Mapping):
            values |= {f"{key}.{inner}": _plain(each) for inner, each in value.items()}
        elif key in _OWN and isinstance(value, str):
            is_named = not isinstance(keywords[key], os.PathLike) and _names_a_config(key, value)
            (chosen if is_named else values)[key if is_named else _OWN[key]] = value
        elif key == "model":
            continue  # below, where it can be set against the other keywords
        elif key in _OWN:
            held.append(as_file(key, value, keywords.get("columns")))
            values[_OWN[key]] = str(held[-1])
        elif key in ("probe", "data", "experiment"):
            if not isinstance(value, str):
                raise MutatisError(f"{key} takes a name; your own data goes in corpus or prompts")
            chosen[key] = value
        elif key == "trainer":
            raise MutatisError("trainer takes a dict; to use your own Trainer, see mutatis.prepare")
        elif key == "outcome" and callable(value):
            values[key] = name_of(value)
        elif key == "dictionary" and isinstance(value, Dictionary):
            values[key] = IN_MEMORY
        elif key == "checkpoint" and isinstance(value, Result):
            held.append(as_file(key, value))
            values[key] = str(held[-1])
        else:
            values[key] = value

    config = compose("train" if job == "train" else "evaluate", chosen)
    if target:
        config["analysis"] = _section_of(target)
    values = {_dotted(key, config): value for key, value in values.items()}
    if model is not None and not isinstance(model, str | os.PathLike | Mapping):
        values = _with_model(values, model)
    settings = validated(Settings, resolve(config, values))
    loaded = model if isinstance(model, LanguageModel) else None
    built = build_job(name, settings, _call(name, keywords), loaded, target, values)
    if callable(keywords.get("outcome")):
        built.analysis.outcome = keywords["outcome"]
    if isinstance(keywords.get("dictionary"), Dictionary):
        built.analysis.dictionary = keywords["dictionary"]
    for path in held:  # so that a saved run can be repeated without this cache
        write = partial(write_bytes, content=path.read_bytes())
        built.inputs.notes.artifacts[f"inputs/{path.name}"] = Artifact("input", write)
    if idle := built.idle([*values, *chosen]):
        warn(idle)
    return built


def _names_a_config(group: str, value: str) -> bool:
    """Or misspells one, which then gets the list of them. A hub id may be close to a model's."""
    choices = choices_of(group)
    is_near = group != "model" and bool(get_close_matches(value, choices, cutoff=0.8))
    return value in choices or (is_near and not os.path.exists(value) and "." not in value)


def _plain(value: Any) -> Any:
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    return value.tolist() if isinstance(value, np.generic | np.ndarray) else value


def _with_model(values: dict[str, Any], model: Any) -> dict[str, Any]:
    if isinstance(model, LanguageModel):
        spec, dtype = model.spec or ModelSpec(model.name), str(model.dtype)
    elif isinstance(model, ModelSpec):
        spec, dtype = model, model.dtype
    else:
        raise not_a_language_model(model, "model takes a name, a folder or")
    found = {f"model.{key}": getattr(spec, key) for key in ("name", "revision", "random")}
    found["trainer.precision"] = _precision(dtype)
    values = {"model.start_token": model.start_token} | values
    if isinstance(model, ModelSpec):
        found["model.device_map"] = spec.device_map
        if spec.random and values.get("seed", spec.seed) != spec.seed:
            raise MutatisError(
                "seed also draws an untrained model; give the ModelSpec the same one"
            )
        return found | ({"seed": spec.seed} if spec.random else {}) | values
    if str(values.get("trainer.precision")) == (held := _precision(str(model.network.dtype))):
        found["trainer.precision"] = held  # its arithmetic may be that of its weights
    if clash := [key for key, own in found.items() if str(values.get(key, own)) != str(own)]:
        raise MutatisError(f"{clash[0]} cannot change a model that is already loaded")
    return values | found


def _precision(dtype: str) -> str:
    return "bf16" if "bfloat" in dtype else dtype[-2:]


def _section_of(target: type[Analysis]) -> dict[str, Any]:
    """What the YAML file of an analysis would hold, if it had one."""
    section: dict[str, Any] = {"_target_": f"{target.__module__}.{target.__qualname__}"}
    for name, parameter in inspect.signature(target).parameters.items():
        if name in ("layer", "position"):
            section[name] = f"${{{name}}}"
        else:
            section[name] = None if parameter.default is parameter.empty else parameter.default
    return section


def _dotted(key: str, config: Mapping[str, Any]) -> str:
    if key in config or key.partition(".")[0] in config:
        return key
    if key.startswith("prompts."):
        raise MutatisError("prompts does not apply to this job")
    sections = [name for name in _SECTIONS if name in config]
    homes = [name for name in sections if key in config[name]]
    if key in ("name", "path") and homes:
        raise MutatisError(f"say whose {key} this is, as in {homes[-1]}={{{key!r}: …}}")
    if not homes:
        known = [*config, *(inner for name in sections for inner in config[name]), "verbose"]
        raise MutatisError(unknown_setting(key, known))
    return f"{homes[0]}.{key}"


def _call(name: str, keywords: Mapping[str, Any]) -> str:
    """The call as text, with a placeholder for each object."""
    is_object = {key: key in (*_OWN, "checkpoint", "outcome", "dictionary") for key in keywords}
    shown = (
        f"{key}=…" if is_object[key] and not isinstance(value, str | dict) else f"{key}={value!r}"
        for key, value in zip(keywords, map(_plain, keywords.values()), strict=True)
    )
    return f"mutatis.run({', '.join([repr(name), *shown])})"
