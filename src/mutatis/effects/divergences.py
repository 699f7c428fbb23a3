"""Distances between predictions, in nats. Both take log-probabilities [..., vocabulary]."""

import math

import torch
from torch import Tensor


def symmetric_kl(log_p: Tensor, log_q: Tensor) -> Tensor:
    """½ KL(p‖q) + ½ KL(q‖p). Table 2 of Amini et al. holds this, under the name Jensen–Shannon.

    >>> p, q = torch.tensor([0.9, 0.1]).log(), torch.tensor([0.1, 0.9]).log()
    >>> round(symmetric_kl(p, q).item(), 4)  # 0.8 ln 9
    1.7578
    """
    return ((log_p.exp() - log_q.exp()) * (log_p - log_q)).sum(dim=-1) / 2


def jensen_shannon(log_p: Tensor, log_q: Tensor) -> Tensor:
    """½ KL(p‖m) + ½ KL(q‖m) with m = (p + q) / 2. It is at most ln 2.

    >>> p, q = torch.tensor([0.0, -50.0]), torch.tensor([-50.0, 0.0])
    >>> round(jensen_shannon(p, q).item(), 4)
    0.6931
    """
    log_m = torch.logaddexp(log_p, log_q) - math.log(2)
    both = log_p.exp() * (log_p - log_m) + log_q.exp() * (log_q - log_m)
    return both.sum(dim=-1).clamp(min=0) / 2
