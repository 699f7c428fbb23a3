"""The W&B client, imported only when it is needed, and kept from prompting or failing a job."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Literal

from mutatis.console import notify

Mode = Literal["auto", "online", "offline", "disabled"]


@dataclass(frozen=True)
class Destination:
    """The `wandb.*` settings. W&B's own variables stand in for those left at their defaults."""

    mode: Mode = "auto"
    project: str = "mutatis"
    entity: str | None = None
    name: str | None = None
    group: str | None = None
    tags: Sequence[str] = ()

    def with_environment(self) -> "Destination":
        def variable(name: str) -> Any:
            return os.environ.get(f"WANDB_{name}") or None

        is_default_project = self.project == Destination.project
        return Destination(
            mode=(self.mode == "auto" and variable("MODE")) or self.mode,
            project=(is_default_project and variable("PROJECT")) or self.project,
            entity=self.entity or variable("ENTITY"),
            name=self.name or variable("NAME"),
            group=self.group or variable("RUN_GROUP"),
            tags=self.tags,
        )


def credentialed_client() -> Any:
    """The wandb module if it may go online, else None. It never asks for a key."""
    import wandb

    if os.environ.get("WANDB_MODE") in ("offline", "dryrun", "disabled"):
        return None
    return wandb if wandb.login(prompt=False, verify=False) else None


@contextmanager
def surviving(action: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        notify(f"W&B could not {action}: {one_line(error)}")


def one_line(error: BaseException) -> str:
    return " ".join(str(error).split())[:200] or type(error).__name__
