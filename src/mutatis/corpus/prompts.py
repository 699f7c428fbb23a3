"""Which prompts a run uses."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from mutatis.corpus.prompts_causalgym import causalgym
from mutatis.corpus.prompts_files import Prompts, read_prompts
from mutatis.corpus.prompts_greater_than import greater_than
from mutatis.corpus.prompts_ioi import ioi
from mutatis.corpus.prompts_professions import professions
from mutatis.corpus.prompts_subject_verb import subject_verb
from mutatis.corpus.prompts_winograd import winobias, winogender
from mutatis.errors import MutatisError

_PLAIN = {"ioi": ioi, "greater_than": greater_than, "subject_verb": subject_verb}
_OF_VIG = ("winobias", "winogender", "professions")


@dataclass(frozen=True)
class PromptSpec:
    """One of the bundled sets, or with `path` a file of one's own."""

    name: Literal[
        "winobias", "winogender", "professions", "ioi", "greater_than", "subject_verb", "causalgym"
    ] = "winobias"
    path: str | None = None
    split: Literal["dev", "test"] = "dev"
    """Of WinoBias."""
    statistics: Literal["bergsma", "bls"] = "bergsma"
    """What makes a Winogender occupation female."""
    edit: Literal["ratings", "preference", "man", "woman", "person"] = "ratings"
    """What replaces a profession. The first two go against the stereotype: that of the ratings,
    or that of the model."""
    join: str | None = None
    """What stands between a prompt and a candidate, in place of the joining rule."""
    task: str = "agr_sv_num_pp"
    """Of CausalGym."""

    def is_set(self, *names: str) -> bool:
        """Whether it is one of these bundled sets."""
        return self.name in names and not self.path

    @property
    def protocol(self) -> Literal["plain", "vig"]:
        return "vig" if self.is_set(*_OF_VIG) else "plain"

    @property
    def spelling(self) -> dict[str, Any]:
        """Where its authors' conventions, or the user's `join`, differ from its protocol's."""
        own: dict[str, Any] = {}
        if self.is_set("greater_than", "causalgym"):
            own = {"start": True, "apart": True, "join": "", "first": self.is_set("causalgym")}
        return own if self.join is None else own | {"join": self.join}

    @property
    def answers(self) -> tuple[int | None, int | None]:
        """Which candidate is right after the prompt, and which after the counterfactual."""
        if self.is_set(*_OF_VIG):
            return None, None  # a stereotype is no right answer
        return (1, None) if self.is_set("greater_than") else (0, 1)

    @property
    def is_professions(self) -> bool:
        return self.is_set("professions")

    @property
    def label(self) -> str:
        if self.path:
            return Path(self.path).name
        variant: dict[str, str] = {
            "winobias": self.split,
            "winogender": self.statistics,
            "professions": self.edit,
        }
        variant["causalgym"] = self.task
        return f"{self.name}-{variant[self.name]}" if self.name in variant else self.name

    def load(self, need_candidates: bool = True) -> Prompts:
        if self.path == "":
            raise MutatisError("prompts.path is empty; name a file, or leave it out")
        if self.path:
            return read_prompts(Path(self.path).expanduser(), need_candidates)
        if self.name in _PLAIN:
            return _PLAIN[self.name]()
        if self.name == "causalgym":
            return causalgym(self.task)
        if self.name == "winobias":
            return winobias(self.split)
        return winogender(self.statistics) if self.name == "winogender" else professions(self.edit)
