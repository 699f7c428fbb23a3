"""A saved run's settings, and the check that a repeat of it has the same data and weights."""

from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

from mutatis.composition import resolve
from mutatis.console import notify
from mutatis.errors import MutatisError
from mutatis.files import sha256
from mutatis.jobs.settings import Settings, validated
from mutatis.models.families import FAMILIES
from mutatis.models.loading import ModelSpec
from mutatis.results.folder import reading
from mutatis.results.record import Result

_PATHS = (
    "corpus.path",
    "corpus.lexicon",
    "prompts.path",
    "analysis.checkpoint",
    "analysis.holdout",
    "analysis.adjectives",
)


@dataclass(frozen=True)
class SavedRun:
    folder: Path
    labels: dict[str, Any]
    config: dict[str, Any]
    provenance: dict[str, Any]

    @classmethod
    def read(cls, folder: Path) -> "SavedRun":
        with reading(folder) as run:
            validated(Settings, run.config)
            return cls(folder.absolute(), run.labels, run.config, run.provenance)

    @property
    def checksums(self) -> dict[str, str]:
        return self.provenance.get("data", {}) | self.provenance.get("inputs", {})

    def settings(self, changes: dict[str, Any]) -> Settings:
        """Older runs saved relative paths, `corpus=auto`, and no revision."""
        config, pinned = self.config, dict[str, Any]()
        if revision := self.provenance.get("model", {}).get("revision"):
            pinned["model.revision"] = revision if config["model"]["name"] else None
        if config["corpus"]["name"] == "auto" and not config["corpus"]["path"]:
            pinned["corpus.name"] = self.labels.get("corpus", "auto")
        for name in [*_PATHS, *["model.name"] * (not revision)]:
            section, key = name.split(".")
            given = (config.get(section) or {}).get(key)
            if isinstance(given, str) and (key != "holdout" or given not in ("dev", "test")):
                pinned[name] = self._located(given)
        if self._had_special_tokens(pinned.get("model.name", config["model"]["name"])):
            pinned["analysis.scheme"] = "prefix_special"
        # The saved analysis has its own copy of some shared settings.
        shared = changes.keys() & (config.get("analysis") or {}).keys()
        pinned |= {f"analysis.{key}": changes[key] for key in shared}
        return validated(Settings, resolve(config, pinned | changes))

    def _had_special_tokens(self, model: str) -> bool:
        """Before protocols, `scheme=auto` gave them to the families that have no row."""
        scheme = (self.config.get("analysis") or {}).get("scheme")
        if scheme != "auto" or "prompts" not in self.labels or "protocol" in self.labels:
            return False
        spec = ModelSpec(model, self.provenance["model"]["revision"])
        return spec.config(seq2seq=True).model_type not in FAMILIES

    def pairs(self, changes: dict[str, Any]) -> Path | None:
        """The run's own, unless one of the changes would choose others."""
        choosing = {"corpus", "feature", "max_pairs", "val_fraction", "seed"}
        changed = {name.partition(".")[0] for name in changes.keys() - set(_PATHS)}
        path = self.folder / "pairs.jsonl"
        return path if path.is_file() and not choosing & changed else None

    def check(self, notes: Result, is_complete: bool = False) -> None:
        """Refuse any file or model that the saved run did not have."""
        found = dict(notes.provenance.get("data", {}))
        found |= notes.provenance["inputs"] if "inputs" in self.provenance else {}
        names = {Path(path).name for path in self.checksums}
        for path, checksum in found.items():
            if checksum not in self.checksums.values():
                how = "has changed since" if Path(path).name in names else "was not part of"
                raise MutatisError(f"{path} {how} the run in {self.folder}")
        for path, checksum in self.checksums.items() if is_complete else ():
            if checksum not in found.values():
                raise MutatisError(f"the run in {self.folder} also read {path}, which is missing")
        now, then = notes.provenance.get("model"), self.provenance.get("model")
        is_same_revision = now and then and now["revision"] == then["revision"]
        if is_same_revision and (name := self.provenance.get("revision_name")):
            notes.provenance["revision_name"] = name  # the repeat asked for it by its hash
        if (
            now
            and then
            and (now["dtype"], now["fingerprint"]) != (then["dtype"], then["fingerprint"])
        ):
            # The fingerprint covers the config, whose fields change between releases.
            if self.provenance["packages"]["transformers"] == version("transformers"):
                raise MutatisError(f"{now['name']} does not have the weights of the saved run")
            if is_complete:
                notify("Note: transformers has changed, so the weights could not be compared.")

    def _located(self, given: str) -> str:
        """A file that has moved with the run, or whose path was relative, is found near the run."""
        path, near = Path(given).expanduser(), [self.folder, *self.folder.parents]
        places = [*(folder / path for folder in near), path.absolute()]
        places += [folder / path.name for folder in (self.folder / "inputs", *near[:2])]
        same = (p for p in places if p.is_file() and sha256(p) in self.checksums.values())
        if path.is_absolute() and path.exists():
            return given
        return str(next(same, None) or next(filter(Path.exists, places[:-3]), given))
