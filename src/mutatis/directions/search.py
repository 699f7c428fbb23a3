"""Distributed alignment search: the subspaces whose exchange makes a model change its answer."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import TypeVar

import torch
from torch import Tensor

from mutatis.console import progress

Key = TypeVar("Key", bound=Hashable)
Batch = TypeVar("Batch")


def alignment_search(
    starts: Mapping[Key, Tensor],
    batches: Sequence[Batch],
    losses: Callable[[Batch, Mapping[Key, Tensor]], Iterable[Tensor]],
    rate: float,
    warm_up: int = 0,
    is_quiet: bool = False,
    is_rotation: bool = False,
) -> dict[Key, Tensor]:
    """One step of Adam a batch, at a rate that rises for `warm_up` steps and then falls to 0.

    `losses` yields the terms of a batch's loss. No term may couple two subspaces, so that all can
    be trained at once as if each were alone. Starts and results are [rank, width], and the
    results' rows are orthonormal. As a rotation they are so after every step, and a random start
    then leaves no trace.
    """
    if not starts:
        return {}
    spans = {key: start.float().clone().requires_grad_() for key, start in starts.items()}

    def share(step: int) -> float:
        if step < warm_up:
            return step / warm_up
        return (len(batches) - step) / max(1, len(batches) - warm_up)

    optimizer = torch.optim.Adam(spans.values(), lr=rate)
    schedule = torch.optim.lr_scheduler.LambdaLR(optimizer, share)
    for batch in progress(batches, description="DAS", disable=is_quiet):
        optimizer.zero_grad()
        with torch.enable_grad():
            for loss in losses(batch, spans):
                if loss.requires_grad:  # it has none if no subspace can reach what is read
                    loss.backward(inputs=list(spans.values()))
        optimizer.step()
        schedule.step()
        for span in spans.values() if is_rotation else ():
            span.data = _orthonormal(span.data)
    return {key: _orthonormal(span.detach()) for key, span in spans.items()}


def _orthonormal(rows: Tensor) -> Tensor:
    """With each row's sign kept, as the optimiser's momentum needs."""
    q, r = torch.linalg.qr(rows.T)
    return (q * torch.where(r.diagonal() < 0, -1, 1)).T.contiguous()
