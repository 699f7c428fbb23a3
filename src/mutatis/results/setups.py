"""What a run measured: the one key that says whether two runs have the same setup."""

import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import xxhash
from omegaconf import OmegaConf

from mutatis.composition import choices_of, compose
from mutatis.results.folder import StoredRun
from mutatis.results.record import Result

Run = Result | StoredRun

TRAINING_DATA = ("kind", "data", "match_size", "exact", "controls", "checkpoint")
"""A causal probe and its correlational twin may differ in these, and in nothing else."""

DIGESTS = ("files", "weights", "pairs", "checkpoint", "training_set")
"""These say only that two runs differ, and not how."""

# They say where and how a run was made, and not what it measured.
_INCIDENTAL = (
    "output_dir",
    "wandb",
    "trainer",
    "analysis._target_",
    "analysis.headline",
    "analysis.memory_mb",
    "analysis.resume",
    "model.device_map",
)
# A label or a digest says what these turned out to be.
_RESOLVED = (
    "model",
    "probe.name",
    "data.name",
    "corpus.name",
    "corpus.path",
    "checkpoint",
    "prompts.name",
    "prompts.path",
)
# Their settings go by their last name, as the labels do.
_UNPREFIXED = ("analysis", "probe", "data")


@dataclass(frozen=True, eq=False)
class Setup:
    """A run's labels, settings and digests. A setting that it lacks has its default."""

    values: Mapping[str, Any]
    defaults: Mapping[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, run: Run) -> "Setup":
        defaults = _measured(_defaults(run))
        values = _measured(settings_of(run)) | run.labels | _resolved(run)
        return cls(values, defaults)

    def __getitem__(self, name: str) -> Any:
        return self.values.get(name)

    def without(self, *names: str) -> "Setup":
        return Setup({k: v for k, v in self.values.items() if k not in names}, self.defaults)

    def replaced(self, **changes: Any) -> "Setup":
        return Setup({**self.values, **changes}, self.defaults)

    @cached_property
    def key(self) -> str:
        """It leaves out what is at its default, so a release that adds a setting keeps it."""
        changed = {k: _plain(v) for k, v in self.values.items() if v != self.defaults.get(k)}
        return digest(json.dumps(changed, sort_keys=True, default=str).encode(), 16)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Setup) and self.key == other.key

    def __hash__(self) -> int:
        return hash(self.key)


def settings_of(run: Run) -> dict[str, Any]:
    """Its settings by dotted name, with the default of any that it lacks."""
    settings = _defaults(run) | dict(_flat(run.config))
    if revision := run.provenance.get("revision_name"):  # the config has that revision's hash
        settings["model.revision"] = revision
    copies = {f"analysis.{name}" for name in settings}  # such as analysis.layer
    return {k: v for k, v in settings.items() if k not in copies and not _is_in(k, _INCIDENTAL)}


def digest(content: bytes, length: int = 8) -> str:
    return xxhash.xxh3_64_hexdigest(content)[:length]


def _measured(settings: Mapping[str, Any]) -> dict[str, Any]:
    found = {}
    for name, value in settings.items():
        section, _, last = name.partition(".")
        if not _is_in(name, _RESOLVED + _INCIDENTAL):
            is_path = isinstance(value, str) and Path(value).is_absolute()
            found[last if section in _UNPREFIXED else name] = Path(value).name if is_path else value
    return found


def _resolved(run: Run) -> dict[str, Any]:
    """What its model and its files turned out to be."""
    model, inputs = run.provenance.get("model") or {}, dict(run.provenance.get("inputs") or {})
    checkpoint = inputs.pop((run.config.get("analysis") or {}).get("checkpoint"), None)
    checksums = {*(run.provenance.get("data") or {}).values(), *inputs.values()}
    # Another lexicon, or another release's rewriter, makes other pairs from the same files.
    pairs = run.file("pairs.jsonl")
    return {
        "dtype": model.get("dtype"),
        # Of what was read, since the setting means nothing to an encoder or to prompts.
        "start_token": ("prompts" not in run.labels and run.provenance.get("start_token")) or None,
        "files": digest(json.dumps(sorted(checksums)).encode()),
        "weights": digest(str(model.get("fingerprint")).encode()),
        "pairs": pairs and digest(pairs),
        "checkpoint": checkpoint and checkpoint[:8],
    }


def _defaults(run: Run) -> dict[str, Any]:
    job = run.labels.get("job")
    chosen = {"analysis": job}
    for group in ("probe", "data") if job == "train" else ("prompts",):
        chosen[group] = (run.config.get(group) or {}).get("name")
    return _composed("train" if job == "train" else "evaluate", tuple(chosen.items()))


@cache
def _composed(root: str, chosen: tuple[tuple[str, Any], ...]) -> dict[str, Any]:
    config = compose(root, {group: name for group, name in chosen if name in choices_of(group)})
    resolved: Any = OmegaConf.to_container(OmegaConf.create(config), resolve=True)
    return dict(_flat(resolved))


def _flat(config: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in config.items():
        if isinstance(value, Mapping):
            yield from _flat(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def _is_in(name: str, sections: Iterable[str]) -> bool:
    return f"{name}.".startswith(tuple(f"{each}." for each in sections))


def _plain(value: Any) -> Any:
    """C=10 and C=10.0 are one setting."""
    return int(value) if isinstance(value, float) and value.is_integer() else value
