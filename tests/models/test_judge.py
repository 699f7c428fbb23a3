"""The judge's score, against a sum done by hand."""

import pytest
import torch

from mutatis import Pair
from mutatis.errors import MutatisError
from mutatis.models.judge import Judge


def by_hand(model, text, start):
    """The tokens from `start` on, left to right, with the later ones masked."""
    encoded = model.tokenizer(text, return_offsets_mapping=True)
    places = [k for k, (_, b) in enumerate(encoded.offset_mapping) if b > start]
    total = 0.0
    for step, place in enumerate(places):
        ids = torch.tensor([encoded.input_ids])
        ids[0, places[step:]] = model.tokenizer.mask_token_id
        total += model.network(ids).logits[0, place].log_softmax(0)[encoded.input_ids[place]].item()
    return total


def test_the_gain_is_the_changed_words_together(tiny_bert):
    judge = Judge.named(str(tiny_bert))
    pair = Pair.from_texts("Vende tren", "Vende trenes", "number", ("Sing", "Plur"))
    expected = by_hand(judge.model, pair.counterfactual, 6) - by_hand(judge.model, pair.text, 6)
    assert judge.gain(pair) == pytest.approx(expected, abs=1e-3)
    assert [Judge(judge.model, -expected + d)(pair) for d in (0.1, -0.1)] == [True, False]


def test_a_decoder_is_refused(tiny_gpt2):
    with pytest.raises(MutatisError, match="must be a masked model"):
        Judge.named(str(tiny_gpt2))
