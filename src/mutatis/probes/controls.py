"""Does a probe read the feature, or learn it? A control task, and minimum description length."""

import math
from collections.abc import Callable
from itertools import pairwise

import numpy as np
import torch
import xxhash
from scipy.optimize import minimize_scalar
from torch import Tensor
from torch.nn.functional import softplus

from mutatis.data.features import PairFeatures
from mutatis.data.modules import Examples
from mutatis.probes.classifiers import Probe

# Each block ends at this share of the training sentences.
_BLOCK_ENDS = (0.004, 0.008, 0.016, 0.032, 0.0625, 0.125, 0.25, 0.5, 1.0)


def control_labels(features: PairFeatures, positive_share: float, seed: int = 0) -> Tensor:
    """[pair, side]: a random label for each word type, which only memorising can predict.

    The word is the one that is probed, or the focus noun for a sentence's vector.
    """
    position = "focus" if features.position == "cls" else features.position

    def label(word: str) -> int:
        draw = xxhash.xxh3_64_intdigest(f"{seed}:{word.casefold()}".encode()) / 2**64
        return int(draw < positive_share)

    return torch.tensor([[*map(label, pair.words(position))] for pair in features.pairs])


def online_code_bits(make_probe: Callable[[], Probe], examples: Examples, seed: int = 0) -> Tensor:
    """[example]: the bits to send each label, by a probe trained on the blocks before its own.

    A label costs one bit until both classes have been sent. An SVM's margin is not a log-odds,
    so it is scaled by the factor that would have coded the earlier blocks best.
    """
    vectors, labels, sentences = examples
    names, sentence_of = sentences.unique(return_inverse=True)
    place = torch.randperm(len(names), generator=torch.Generator().manual_seed(seed))[sentence_of]
    ends = sorted({math.ceil(share * len(names)) for share in _BLOCK_ENDS})
    margins = torch.zeros(len(labels), dtype=torch.float64)  # positive where the probe is right
    bits = torch.ones_like(margins)
    for start, end in pairwise(ends):
        sent, block = place < start, (place >= start) & (place < end)
        if len(labels[sent].unique()) < 2:
            continue
        probe = make_probe()
        probe.learn(vectors[sent], labels[sent])
        margins[block] = probe(vectors[block]) * (2 * labels[block] - 1)
        scale = 1.0 if probe.gives_log_odds else _best_scale(margins[sent].numpy())
        bits[block] = softplus(-scale * margins[block]) / math.log(2)
    return bits


def _best_scale(margins: np.ndarray) -> float:
    def cost(scale: float) -> float:
        # The prior keeps the scale finite while the probe has made no mistake.
        return np.logaddexp(0, -scale * margins).sum() + (scale - 1) ** 2 / 2

    return float(minimize_scalar(cost, bounds=(0, 100)).x)
