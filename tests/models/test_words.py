"""Real tokenizers' tokens, as a reader sees them."""

from functools import cache

import pytest
import torch
from transformers import AutoTokenizer

import mutatis
from mutatis.models.likelihood import Scores, encode
from mutatis.models.words import readable_tokens, word_ends
from tests.tiny import tiny_model

GPT2, XLMR = "distilbert/distilgpt2", "FacebookAI/xlm-roberta-base"
tokenizer_of = cache(AutoTokenizer.from_pretrained)


def test_a_piece_of_a_character_shows_the_character():
    tokenizer = tokenizer_of(GPT2)
    ids = tokenizer("It’s 猫").input_ids
    assert [x.strip() for x in readable_tokens(tokenizer, ids)] == ["It", *"’’s猫猫猫"]
    assert "\ufffd" not in "".join(readable_tokens(tokenizer, ids[:2]))


def test_part_of_a_letter_goes_on_with_a_word_and_part_of_a_quote_does_not():
    tokenizer = tokenizer_of(GPT2)
    ends = set(word_ends(tokenizer))

    def ends_a_word(text):
        return tokenizer(text).input_ids[0] in ends

    assert not any(map(ends_a_word, ["s", "7", "é", "ж", "ψ", "한", "\u0301"]))
    assert all(map(ends_a_word, [" s", ".", "’", "”", "。", " ж", "😀", "<|endoftext|>"]))


def words_of(text):
    model = mutatis.LanguageModel(tiny_model("xlm-roberta").network, tokenizer_of(XLMR))
    (sentence,) = encode(model, [text])
    words = {}
    for word, (start, end) in zip(sentence.words, sentence.tokens.offsets, strict=True):
        if word is not None:
            words[word] = words.get(word, (start,))[0], end
    return [text[start:end].strip() for start, end in words.values()]


def test_xlm_r_masks_words_as_a_reader_counts_them():
    assert words_of("Los extraordinarios, dormían.") == [
        "Los",
        "extraordinarios",
        ",",
        "dormían",
        ".",
    ]
    assert words_of("किताबें पढ़ती है") == ["किताबें", "पढ़ती", "है"]
    chinese = words_of("我们今天在学校里读书。")
    assert "".join(chinese) == "我们今天在学校里读书。"
    assert len(chinese) > 4


def test_a_word_of_a_script_without_spaces_has_no_end_to_score():
    for text, expected in (("他读书", 0), ("abc", 1)):
        (sentence,) = encode(tiny_model("gpt2"), [text])
        scores = Scores(*(torch.full([len(sentence.words)], x).numpy() for x in (0.0, 1.0)))
        assert scores.of(sentence, [(0, 3)]) == expected


@pytest.mark.parametrize("name", [GPT2, "EleutherAI/pythia-70m", "HuggingFaceTB/SmolLM2-135M"])
def test_a_noun_that_opens_a_sentence_is_no_longer_than_a_later_one(name, tmp_path):
    encoder = mutatis.FrozenEncoder(mutatis.ModelSpec(name).load(), cache=tmp_path)
    words = mutatis.Word("Dogs bark at night.", (0, 4)), mutatis.Word("I like dogs.", (7, 11))
    first, later = encoder.vectors(words, "all").norm(dim=-1).T
    assert (first <= 2 * later).all()


def test_vectors_with_and_without_the_start_token_never_mix(tmp_path):
    model, word = tiny_model("gpt2"), mutatis.Word("La casa", (0, 2))
    bare = mutatis.LanguageModel(model.network, model.tokenizer, start_token=False)
    without, found = (
        mutatis.FrozenEncoder(x, cache=tmp_path).vectors([word]) for x in (bare, model)
    )
    typed = mutatis.FrozenEncoder(model, cache=tmp_path).vectors(
        [mutatis.Word("<s>La casa", (3, 5))]
    )
    assert not torch.allclose(without, found, atol=1e-2)
    torch.testing.assert_close(typed, found)
