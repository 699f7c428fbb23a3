"""A masked model's opinion of a number counterfactual."""

from dataclasses import dataclass

import torch

from mutatis.corpus.pairs import Pair
from mutatis.errors import MutatisError
from mutatis.models.architectures import is_decoder
from mutatis.models.likelihood import MaskedScorer, encode
from mutatis.models.loading import LanguageModel, ModelSpec


@dataclass(frozen=True)
class Judge:
    """Called on a pair, it says whether to keep it."""

    model: LanguageModel
    tolerance: float = 5.0  # in nats

    @classmethod
    def named(cls, name: str) -> "Judge":
        if is_decoder((spec := ModelSpec(name)).config()) or spec.is_classifier:
            raise MutatisError(
                f"{name} is a decoder or a classifier, and a judge must be a masked model"
            )
        return cls(spec.load(head=True))

    def __call__(self, pair: Pair) -> bool:
        return self.gain(pair) > -self.tolerance

    @torch.inference_mode()
    def gain(self, pair: Pair) -> float:
        """The changed words' log-probability, together: counterfactual minus original."""
        spans = [c.before for c in pair.changes], [c.after for c in pair.changes]
        scores = []
        for sentence, changed in zip(encode(self.model, pair.texts), spans, strict=True):
            if len(sentence.words) > self.model.max_tokens:
                return float("-inf")
            places = {place for span in changed for place in sentence.tokens.of(span)}
            words = [0 if place in places else None for place in range(len(sentence.words))]
            (found,) = MaskedScorer(self.model).score([sentence._replace(words=words)]).values()
            scores.append(found.tokens.sum())
        return float(scores[1] - scores[0])
